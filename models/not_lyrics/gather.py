"""Samples text that is not lyrics from installed packages, and prints it as JSON Lines.

Usage: gather.py [DIRECTORY...]. Each subdirectory of a DIRECTORY is a package, in addition to the installed Debian
packages.
"""

import gzip
import html
import json
import random
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# The first pattern that matches a path determines its kind.
KIND_PATTERNS = {
    "licence": r"/(copyright|licen[cs]e|copying)[^/]*$|/common-licenses/",
    "log": r"/(changelog|changes|news|history)(\.\w+)*$|\.log$",
    "list": r"/(authors|thanks|contributors|record)[^/]*$|\.(csv|tsv|tab|list|lst)$|/share/(dict|misc)/",
    "prose": r"/(anarchism|jargon|debian-history|faq)\b.*\.html$|/help/.*\.page$",
    "manual": r"/man\d/|/readme[^/]*$|\.(md|rst|txt|pod|html)(\.gz)?$",
    "configuration": r"^/etc/|\.(conf|cfg|ini|toml|ya?ml|json|xml|svg|desktop|service|rules|pc|tex|css)$",
    "source": r"\.(py|rs|c|h|hpp|cc|pl|pm|js|ts|sh|java|go|rb|tcl|m4|cmake|sql|el|vim|lua)$",
}
MAX_FILES_PER_KIND = 3
MAX_PROSE_FILES = 1200
RENDER_PROBABILITY = 0.5
MAX_FILE_BYTES = 40_000
HELD_OUT_MODULUS = 5
HELD_OUT_REMAINDER = 3


def iter_packages(directories: list[Path]) -> Iterator[tuple[str, list[Path]]]:
    for listing in sorted(Path("/var/lib/dpkg/info").glob("*.list")):
        yield listing.stem, [Path(line) for line in listing.read_text().splitlines()]
    for directory in directories:
        for package in sorted(directory.iterdir()):
            yield package.name, sorted(package.rglob("*"))


def get_source_name(package: str) -> str:
    """Return the name of the upstream project. Its packages share text, so they are held out together."""
    return re.split(r"[-_.:\d]", re.sub(r"^(lib|python3?-|debian-)", "", package))[0]


def classify_path(path: Path) -> str | None:
    return next((kind for kind, pattern in KIND_PATTERNS.items() if re.search(pattern, str(path).lower())), None)


def extract_paragraphs(markup: str) -> str:
    paragraphs = (
        " ".join(re.sub(r"<[^>]*>", "", text).split()) for text in re.findall(r"(?s)<p\b[^>]*>(.*?)</p>", markup)
    )
    return html.unescape("\n\n".join(paragraphs))


def read_text(path: Path, kind: str, rng: random.Random) -> str:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES).decode(errors="ignore")
    except OSError:
        return ""
    if kind == "prose":
        return extract_paragraphs(text)
    if re.search(r"/man\d/", str(path)) and rng.random() < RENDER_PROBABILITY:
        groff_command = ["groff", "-k", "-mandoc", "-Tutf8", "-P-cbou"]
        return subprocess.run(
            groff_command, check=False, input=text, capture_output=True, text=True, errors="ignore"
        ).stdout
    return "" if "\0" in text else text


def sample_excerpt(text: str, rng: random.Random) -> str:
    """Return consecutive lines of `text`, with a log-uniform length of 150 to 2,400 characters."""
    lines = text.splitlines(keepends=True)
    rest = "".join(lines[rng.randrange(max(1, len(lines) - 4)) :])
    length = int(150 * 16 ** rng.random())
    return rest[: max(rest.find("\n", length), length)]


def main() -> None:
    seen_samples = set()
    for package, paths in iter_packages([Path(directory) for directory in sys.argv[1:]]):
        rng = random.Random(package)
        paths_by_kind = defaultdict(list)
        for path in paths:
            paths_by_kind[classify_path(path)].append(path)
        is_held_out = zlib.crc32(get_source_name(package).encode()) % HELD_OUT_MODULUS == HELD_OUT_REMAINDER
        for kind in KIND_PATTERNS:
            files = paths_by_kind[kind]
            for path in rng.sample(files, min(len(files), MAX_PROSE_FILES if kind == "prose" else MAX_FILES_PER_KIND)):
                text = read_text(path, kind, rng)
                parts = [("whole", text)] + [
                    ("excerpt", sample_excerpt(text, rng)) for _ in range(2 if kind == "prose" else 1)
                ]
                for part, sample in parts:
                    if len(sample.split()) >= 10 and sample not in seen_samples:
                        seen_samples.add(sample)
                        record = {"package": package, "kind": kind, "part": part, "held_out": is_held_out}
                        print(json.dumps(record | {"lyrics": sample}))


if __name__ == "__main__":
    main()
