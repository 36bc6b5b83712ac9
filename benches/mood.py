"""Compares `lyricknn mood` with VADER and TF-IDF logistic regression. Usage: mood.py BINARY [accuracy|speed]"""

import gzip
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from timing import SHARED_DIRECTORY, print_table, time_command, time_once

Song = dict[str, str]
MOOD = SHARED_DIRECTORY / "data" / "mood"
TRAINING = [MOOD / "musicmood-train.jsonl", MOOD / "nju-train.jsonl"]
TEST = MOOD / "musicmood-test.jsonl"
FOLD_COUNT = 5
REPEAT_COUNT = 3
VADER_TIMED_SONGS = 300


def read_songs(*paths: Path) -> list[Song]:
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def write_songs(path: Path, songs: Sequence[Song]) -> Path:
    path.write_text("".join(json.dumps(song) + "\n" for song in songs))
    return path


def to_binary_labels(songs: Sequence[Song]) -> list[Song]:
    return [song | {"mood": "positive" if song["mood"] in ("happy", "relaxed") else "negative"} for song in songs]


def evaluate_lyricknn(binary: str, *arguments: object) -> float:
    _, output = time_once([binary, "mood", "evaluate", *map(str, arguments), "--format", "json"])
    return float(json.loads(output)["accuracy"])


def evaluate_regression(training: Sequence[Song], test: Sequence[Song]) -> float:
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000))
    model.fit([song["lyrics"] for song in training], [song["mood"] for song in training])
    return float(model.score([song["lyrics"] for song in test], [song["mood"] for song in test]))


def evaluate_vader(songs: Sequence[Song]) -> float:
    scores = SentimentIntensityAnalyzer().polarity_scores
    correctness = [(scores(song["lyrics"])["compound"] > 0) == (song["mood"] == "positive") for song in songs]
    return statistics.fmean(correctness)


def cross_validate(binary: str, songs: Sequence[Song], temporary_directory: Path, *flags: str) -> tuple[float, float]:
    """Our accuracy and the regression's, on the same folds by artist."""
    lyricknn_sum = peer_sum = 0.0
    for seed in range(REPEAT_COUNT):
        artists = sorted({song["artist"].lower() for song in songs})
        random.Random(seed).shuffle(artists)
        for fold in range(FOLD_COUNT):
            held_out = set(artists[fold::FOLD_COUNT])
            training = [song for song in songs if song["artist"].lower() not in held_out]
            test = [song for song in songs if song["artist"].lower() in held_out]
            files = (
                write_songs(temporary_directory / "training.jsonl", training),
                "--test",
                write_songs(temporary_directory / "test.jsonl", test),
            )
            lyricknn_sum += len(test) * evaluate_lyricknn(binary, *files, *flags)
            peer_sum += len(test) * evaluate_regression(training, test)
    return lyricknn_sum / (REPEAT_COUNT * len(songs)), peer_sum / (REPEAT_COUNT * len(songs))


def benchmark_accuracy(binary: str, temporary_directory: Path) -> None:
    training, test = to_binary_labels(read_songs(*TRAINING)), to_binary_labels(read_songs(TEST))
    binary_accuracy, binary_peer_accuracy = cross_validate(binary, training, temporary_directory)
    four_class_accuracy, four_class_peer_accuracy = cross_validate(
        binary, read_songs(TRAINING[1]), temporary_directory, "--four"
    )
    vader_training, vader_test = evaluate_vader(training), evaluate_vader(test)
    rows = [
        ("Default, 5 folds by artist, both training files", binary_accuracy, binary_peer_accuracy, vader_training),
        ("Default, musicmood-test", evaluate_lyricknn(binary, TEST), evaluate_regression(training, test), vader_test),
        ("anchors, training files", evaluate_lyricknn(binary, *TRAINING, "--method", "anchors"), None, vader_training),
        ("anchors, musicmood-test", evaluate_lyricknn(binary, TEST, "--method", "anchors"), None, vader_test),
        (
            "clusters, training files",
            evaluate_lyricknn(binary, *TRAINING, "--method", "clusters"),
            None,
            vader_training,
        ),
        ("clusters, musicmood-test", evaluate_lyricknn(binary, TEST, "--method", "clusters"), None, vader_test),
        ("Four moods, 5 folds by artist, nju-train", four_class_accuracy, four_class_peer_accuracy, None),
    ]
    print_table(
        ["Accuracy", "lyricknn", "TF-IDF logistic regression", "VADER"],
        [[name, *("" if metric is None else f"{metric:.3f}" for metric in metrics)] for name, *metrics in rows],
    )


def benchmark_speed(binary: str, temporary_directory: Path) -> None:
    """VADER is timed without its start-up and its reading, and on a sample."""
    table = temporary_directory / "extra.jsonl"
    table.write_bytes(gzip.decompress((SHARED_DIRECTORY / "data" / "genres" / "extra.jsonl.gz").read_bytes()))
    lines = table.read_bytes().splitlines()
    sample = [json.loads(line)["lyrics"] for line in random.Random(0).sample(lines, VADER_TIMED_SONGS)]
    analyser = SentimentIntensityAnalyzer()
    start = time.perf_counter()
    for lyrics in sample:
        analyser.polarity_scores(lyrics)
    peer = len(sample) / (time.perf_counter() - start)
    rates = [("VADER, one thread", peer)]
    for command in ["mood --threads 1", "mood", "mood --method anchors", "mood --four", "classify --model builtin"]:
        rates.append(
            (
                f"lyricknn {command}",
                len(lines) / time_command([binary, *command.split(), table], repeat_count=5).seconds,
            )
        )
    print_table(
        [f"{len(lines):,} songs", "Songs per second", "Times VADER"],
        [[name, f"{rate:,.0f}", f"{rate / peer:.0f}"] for name, rate in rates],
    )


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    parts = {"accuracy": benchmark_accuracy, "speed": benchmark_speed}
    with tempfile.TemporaryDirectory() as temporary_directory:
        for part in sys.argv[2:] or parts:
            parts[part](sys.argv[1], Path(temporary_directory))


if __name__ == "__main__":
    main()
