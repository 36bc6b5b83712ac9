"""The shared songs in the forms that lyricknn and its peers read, and classification metrics."""

import gzip
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from timing import SHARED_DIRECTORY, time_once

GENRES_DIRECTORY = SHARED_DIRECTORY / "data" / "genres"
CORPUS_DIRECTORY = SHARED_DIRECTORY / "data" / "corpus"
WORLD_DIRECTORY = SHARED_DIRECTORY / "data" / "world"
WORD_PATTERN = re.compile(r"[\w']+")

Song = dict[str, str]


def load_songs(name: str, directory: Path = GENRES_DIRECTORY) -> list[Song]:
    with gzip.open(directory / f"{name}.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in lines]


def write_songs(path: Path, songs: Iterable[Song]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(song, ensure_ascii=False) + "\n" for song in songs)
    return path


def write_peer_input(binary: str, raw_path: Path) -> Path:
    """Writes the cleaned words in fastText's format, so that the peers' times exclude cleaning."""
    records = map(
        json.loads, time_once([binary, "words", str(raw_path), "--format", "json"])[1].rstrip("\n").split("\n")
    )
    path = raw_path.with_suffix(".txt")
    with path.open("w") as file:
        for record in records:
            label = (record["label"] or "none").replace(" ", "_")
            print(f"__label__{label}", *WORD_PATTERN.findall(record["words"] or ""), file=file)
    return path


def get_column(tsv: str, index: int) -> list[str]:
    return [line.split("\t")[index] for line in tsv.splitlines()]


def compute_accuracy(true_labels: Sequence[str], predictions: Sequence[str]) -> float:
    return sum(true_label == prediction for true_label, prediction in zip(true_labels, predictions, strict=True)) / len(
        true_labels
    )


def compute_macro_f1(true_labels: Sequence[str], predictions: Sequence[str]) -> float:
    pairs = list(zip(true_labels, predictions, strict=True))
    genres = sorted(set(true_labels))
    scores = [
        2 * pairs.count((genre, genre)) / (true_labels.count(genre) + predictions.count(genre)) for genre in genres
    ]
    return sum(scores) / len(scores)
