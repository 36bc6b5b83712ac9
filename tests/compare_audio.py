"""Checks with mutagen and FFmpeg that each audio file in AFTER differs from the one in BEFORE only in its genre.

Usage: compare_audio.py BEFORE AFTER. Prints each file's name, genre and provenance tag.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import mutagen

PROVENANCE_KEY = "lyricknn_genre"
GENRE_KEYS = {"tcon", "genre", "\xa9gen"}

COPIED_FRAME_IDS = {"tit2", "tpe1", "tpe2", "talb", "tdrc", "trck", "tpos", "tcom", "tcop", "comm", "tsse"}


def read_fields(path: Path) -> dict[str, Any]:
    file = mutagen.File(path)
    fields = {key.lower(): value for key, value in (file.tags or {}).items()}
    fields["pictures"] = [picture.write() for picture in getattr(file, "pictures", [])]
    # A file with no ID3v2 tag gets version 2.3.
    version = getattr(file.tags, "version", (0,))
    fields["version"] = version if version[0] == 2 else (2, 3, 0)
    fields["unknown frames"] = getattr(file.tags, "unknown_frames", [])
    fields["format"] = (file.info.channels, getattr(file.info, "sample_rate", None))
    return fields


def hash_audio(path: Path) -> list[bytes]:
    """Hashes of the encoded packets and of the decoded samples."""
    command = ["ffmpeg", "-v", "error", "-xerror", "-err_detect", "crccheck", "-i", str(path), "-map", "0:a"]
    return [subprocess.check_output([*command, *codec, "-f", "md5", "-"]) for codec in (["-c", "copy"], [])]


def pop_text(fields: dict[str, Any], keys: list[str]) -> str:
    values = [value for key in keys for value in fields.pop(key)]
    return "|".join(value.decode() if isinstance(value, bytes) else value for value in values)


def pop_genre(fields: dict[str, Any]) -> tuple[str, str]:
    genre_keys, provenance_keys = (
        [key for key in fields if key in GENRE_KEYS],
        [key for key in fields if key.endswith(PROVENANCE_KEY)],
    )
    return pop_text(fields, genre_keys), pop_text(fields, provenance_keys)


def main() -> None:
    before, after = map(Path, sys.argv[1:])
    for old in sorted(before.iterdir()):
        new = after / old.name
        if old.read_bytes() == new.read_bytes():
            continue
        old_fields, new_fields = read_fields(old), read_fields(new)
        pop_genre(old_fields)
        print(old.name, *pop_genre(new_fields), sep="\t")
        if mutagen.File(old).tags is None:
            # A new ID3 tag repeats the fields of tags that mutagen does not read.
            new_fields = {key: value for key, value in new_fields.items() if key.split(":")[0] not in COPIED_FRAME_IDS}
        assert old_fields == new_fields, (old.name, old_fields, new_fields)
        assert hash_audio(old) == hash_audio(new), old.name


if __name__ == "__main__":
    main()
