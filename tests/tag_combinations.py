"""Checks that TagLib, mutagen and ffprobe show every field after `lyricknn tag --write` that they showed before.

Usage: tag_combinations.py LYRICKNN FIXTURES. Creates each combination of tags in the working directory, with seeded
random subsets of the fields. Also checks that undo restores every byte. Prints the number of files.
"""

import itertools
import json
import random
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import mutagen
import taglib

# The value, and its ID3v2 frame id, APE key, Vorbis comment name and RIFF INFO id.
FIELDS = [
    ("Café Luna", "TIT2", "Title", "TITLE", "INAM"),
    ("Renée Marsh", "TPE1", "Artist", "ARTIST", "IART"),
    ("Low Tide", "TALB", "Album", "ALBUM", "IPRD"),
    ("1999", "TYER", "Year", "DATE", "ICRD"),
    ("7", "TRCK", "Track", "TRACKNUMBER", "IPRT"),
    ("First take", "COMM", "Comment", "COMMENT", "ICMT"),
    ("Various", "TPE2", "Album Artist", "ALBUMARTIST", "IKEY"),
    ("2", "TPOS", "Disc", "DISCNUMBER", "PRT1"),
    ("Bo Reed", "TCOM", "Composer", "COMPOSER", "IMUS"),
    ("Ada Vale", "TEXT", "Lyricist", "LYRICIST", "IWRI"),
    ("120", "TBPM", "BPM", "BPM", "IBPM"),
    ("GBAAA9900001", "TSRC", "ISRC", "ISRC", "ISRC"),
    ("Tin Records", "TPUB", "Label", "LABEL", "IPUB"),
    ("Odile Fen", "TPE4", "MixArtist", "REMIXER", "IEDT"),
    ("Mixer 2", "TSSE", "Encoder", "ENCODER", "ISFT"),
    ("Marsh, Renée", "TSOP", "ArtistSort", "ARTISTSORT", "IENG"),
    ("-6.50 dB", "TXXX:replaygain_track_gain", "replaygain_track_gain", "REPLAYGAIN_TRACK_GAIN", "ISTR"),
    ("0f1e2d3c", "TXXX:MusicBrainz Album Id", "MUSICBRAINZ_ALBUMID", "MUSICBRAINZ_ALBUMID", "ICNT"),
    ("calm", "TMOO", "Mood", "MOOD", "IMED"),
    ("https://example.org/a", "WOAR", "ArtistWebpage", "WEBSITE", "IBSU"),
]
ID3_KINDS = ["none", "padding 2", "padding 3", "padding 4", "picture", "empty genre", "fields"]
LYRICS = "Gravel road and a pickup truck\nWhiskey on the porch at the county line\n"
RNG = random.Random(1)


def sample_fields(name_index: int) -> list[tuple[str, str]]:
    return [(field[name_index], field[0]) for field in FIELDS if RNG.random() < 0.7]


def encode_frame(name: str, value: str) -> bytes:
    frame_id, _, description = name.partition(":")
    prefix = {"COMM": "\0eng\0", "TXXX": f"\0{description}\0", "WOAR": ""}.get(frame_id, "\0")
    content = (prefix + value).encode("latin-1")
    return frame_id.encode() + struct.pack(">IH", len(content), 0) + content


def build_id3v2(kind: str) -> bytes:
    if kind == "none":
        return b""
    frames = {
        "picture": [("APIC", "image/png\0\3\0\x89PNG")],
        "empty genre": [("TCON", "")],
        "fields": sample_fields(1),
    }.get(kind, [])
    body = b"".join(encode_frame(*frame) for frame in frames) + bytes(32)
    version = int(kind[-1]) if kind.startswith("padding") else 3
    return b"ID3" + bytes([version, 0, 0, *(len(body) >> shift & 0x7F for shift in (21, 14, 7, 0))]) + body


def build_id3v1(encoding: str) -> bytes:
    if encoding == "none":
        return b""
    title, artist, album, year, comment = (field[0].encode(encoding) for field in [*FIELDS[:4], FIELDS[5]])
    return struct.pack("3s30s30s30s4s29sBB", b"TAG", title, artist, album, year, comment, 7, 255)


def build_ape() -> bytes:
    fields = [(key, value.encode()) for key, value in sample_fields(2)] + [("Performer", b"Ann\0Cy")]
    body = b"".join(struct.pack("<II", len(value), 0) + key.encode() + b"\0" + value for key, value in fields)
    header, footer = (
        struct.pack("<8s4I8x", b"APETAGEX", 2000, len(body) + 32, len(fields), flags)
        for flags in (0xA000_0000, 0x8000_0000)
    )
    return header + body + footer


def build_flac(silence: bytes, comment_kind: str) -> bytes:
    offset, is_last = 4, False
    while not is_last:
        is_last = silence[offset] >= 0x80
        offset += 4 + int.from_bytes(silence[offset + 1 : offset + 4], "big")
    if comment_kind == "none":
        return b"fLaC\x80" + silence[5:42] + silence[offset:]
    comments = [f"{name}={value}".encode() for name, value in sample_fields(3) if comment_kind == "fields"]
    block = struct.pack("<I4sI", 4, b"test", len(comments))
    block += b"".join(struct.pack("<I", len(comment)) + comment for comment in comments)
    return b"fLaC\0" + silence[5:42] + b"\x84" + len(block).to_bytes(3, "big") + block + silence[offset:]


def encode_chunk(chunk_id: str, content: bytes, byte_order: str = "<") -> bytes:
    return chunk_id.encode() + struct.pack(f"{byte_order}I", len(content)) + content + bytes(len(content) % 2)


def build_wave(silence: bytes, info_kind: str, id3_tag: bytes) -> bytes:
    chunks = silence[8:].replace(b"LIST", b"JUNK", 1)
    if info_kind != "none":
        fields = [] if info_kind == "empty" else sample_fields(4)
        items = b"".join(encode_chunk(name, value.encode(info_kind) + b"\0") for name, value in fields)
        chunks += encode_chunk("LIST", b"INFO" + items)
    return encode_chunk("RIFF", chunks + (id3_tag and encode_chunk("id3 ", id3_tag)))


def build_aiff(silence: bytes, encoding: str, id3_tag: bytes) -> bytes:
    name_chunk = b"" if encoding == "none" else encode_chunk("NAME", FIELDS[0][0].encode(encoding), ">")
    return encode_chunk("FORM", silence[8:] + name_chunk + (id3_tag and encode_chunk("ID3 ", id3_tag, ">")), ">")


def generate_files(fixtures: Path) -> Iterator[tuple[str, bytes]]:
    mp3, flac, wave, aiff = ((fixtures / f"silence.{name}").read_bytes() for name in ("mp3", "flac", "wav", "aiff"))
    encodings = ["none", "latin-1", "utf-8"]
    for id3v2, ape, id3v1 in itertools.product(ID3_KINDS, ["none", "ape"], encodings):
        ape_tag = build_ape() if ape == "ape" else b""
        yield f"{id3v2}, {ape}, {id3v1}.mp3", build_id3v2(id3v2) + mp3 + ape_tag + build_id3v1(id3v1)
    for id3v2, comments, id3v1 in itertools.product(["none", "fields"], ["none", "empty", "fields"], encodings):
        yield f"{id3v2}, {comments}, {id3v1}.flac", build_id3v2(id3v2) + build_flac(flac, comments) + build_id3v1(id3v1)
    for id3v2, info in itertools.product(ID3_KINDS, [*encodings, "empty"]):
        yield f"{id3v2}, {info}.wav", build_wave(wave, info, build_id3v2(id3v2))
    for id3v2, encoding in itertools.product(["none", "fields"], encodings):
        yield f"{id3v2}, {encoding}.aiff", build_aiff(aiff, encoding, build_id3v2(id3v2))


def repair_text(text: str) -> str:
    """A reader that takes UTF-8 in ID3v1 for Latin-1 shows the correct text after the write."""
    return text.replace("Ã©", "é").replace("\ufffd", "é")


def read_visible_fields(path: Path) -> set[tuple[str, str, str]]:
    """Returns (reader, name, value) triples. The names of ffprobe and mutagen depend on the tag format, so are omitted."""
    with taglib.File(path) as file:
        fields = {("taglib", name, value) for name, values in file.tags.items() for value in values}
    for value in (mutagen.File(path).tags or {}).values():
        fields |= {
            ("mutagen", "", str(text)) for text in (value if isinstance(value, list) else getattr(value, "text", []))
        }
    output = subprocess.check_output(["ffprobe", "-v", "quiet", "-of", "json", "-show_entries", "format_tags", path])
    fields |= {("ffprobe", "", value) for value in json.loads(output)["format"].get("tags", {}).values()}
    return {(reader, name, repair_text(value)) for reader, name, value in fields if value}


def main() -> None:
    lyricknn, fixtures = sys.argv[1:]
    files = {Path("music", name): content for name, content in generate_files(Path(fixtures))}
    Path("music").mkdir()
    for path, content in files.items():
        path.write_bytes(content)
        path.with_suffix(".txt").write_text(LYRICS)
    before = {path: read_visible_fields(path) for path in files}
    subprocess.run(
        [lyricknn, "tag", "music", "--write", "--by", "song", "--min-confidence", "0"],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    problems = []
    for path in files:
        after = read_visible_fields(path)
        if hidden_fields := before[path] - after:
            problems.append(f"{path} no longer shows {sorted(hidden_fields)}")
        if not any(field[:2] == ("taglib", "GENRE") for field in after):
            problems.append(f"{path} shows no genre")
    subprocess.run([lyricknn, "tag", "--undo", "last"], stdout=subprocess.DEVNULL, check=True)
    problems += [f"{path} differs after undo" for path, content in files.items() if path.read_bytes() != content]
    assert not problems, "\n".join(problems)
    print(len(files))


if __name__ == "__main__":
    main()
