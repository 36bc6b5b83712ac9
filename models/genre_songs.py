#!/usr/bin/env python3
"""Print the built-in genre model's training songs as JSON lines: genre_songs.py DATA_DIRECTORY [--oversample]."""

import argparse
import gzip
import json
import random
from pathlib import Path
from typing import Any

Song = dict[str, Any]
# The world corpus has almost no Christian music outside English. The gospel songs that are skipped stay a test set.
GOSPEL_STRIDE = 4
# word2vec needs more epochs on a language with few songs.
NON_ENGLISH_COPY_COUNT = 3


def read_songs(path: Path) -> list[Song]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def load_training_songs(data_directory: Path) -> list[Song]:
    portuguese = read_songs(data_directory / "genres/portuguese.jsonl.gz")
    gospel = [song for song in portuguese if song["genre"].lower() == "gospel"][::GOSPEL_STRIDE]
    return read_songs(data_directory / "world/train.jsonl.gz") + [
        {**song, "genre": "christian", "shares": {"christian": 1}, "language": "pt"} for song in gospel
    ]


def oversample_songs(songs: list[Song]) -> list[Song]:
    copies = [song for song in songs for _ in range(1 if song["language"] == "en" else NON_ENGLISH_COPY_COUNT)]
    # Unlike `shuffle`, `random` gives the same sequence in every Python version.
    generator = random.Random(1)
    return sorted(copies, key=lambda _: generator.random())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--oversample", action="store_true", help="repeat the non-English songs, and shuffle")
    arguments = parser.parse_args()
    songs = load_training_songs(arguments.data_directory)
    for song in oversample_songs(songs) if arguments.oversample else songs:
        print(json.dumps(song))


if __name__ == "__main__":
    main()
