"""Small tasks without artist names: the default method against naive Bayes and scikit-learn's linear SVM."""

import json
import os
import random
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import songs
from songs import CORPUS_DIRECTORY, Song
from timing import SHARED_DIRECTORY, print_table, time_once

SPLIT_COUNT = 1
# Returns a label and a confidence for each song of the second list, after training on the first.
Predictor = Callable[[list[Song], list[Song]], list[tuple[str, float]]]


def select_songs(candidates: list[Song], labels: Sequence[str], limit: int) -> list[Song]:
    """Keep at most `limit` songs per label and one per artist, and drop the artist names."""
    by_artist: dict[str | int, Song] = {}
    for index, song in enumerate(candidates):
        by_artist.setdefault(song.get("artist", index), song)
    by_label = ([song for song in by_artist.values() if song.get("genre") == label][:limit] for label in labels)
    return [{"genre": song["genre"], "lyrics": song["lyrics"]} for members in by_label for song in members]


def load_tasks() -> dict[str, list[Song]]:
    english, world = (
        songs.load_songs("train", CORPUS_DIRECTORY),
        songs.load_songs("train", SHARED_DIRECTORY / "data" / "world"),
    )
    decades = [song | {"genre": f"{int(song['year']) // 10}0s"} for song in english if "year" in song]
    mood_lines = (SHARED_DIRECTORY / "data" / "mood" / "nju-train.jsonl").read_text().rstrip("\n").split("\n")
    moods = [song | {"genre": song["mood"]} for song in map(json.loads, mood_lines)]
    portuguese = songs.load_songs("portuguese")
    tasks = {
        "English, 4 genres": select_songs(english, ["rock", "pop", "country", "r&b"], 150),
        "English, 5 decades": select_songs(decades, ["1970s", "1980s", "1990s", "2000s", "2010s"], 180),
        "English, 4 moods": select_songs(moods, sorted({song["genre"] for song in moods}), 100),
        "Portuguese, 4 genres": select_songs(portuguese, sorted({song["genre"] for song in portuguese}), 100),
    }
    for name, code, labels in [
        ("Spanish", "es", ["latin", "pop", "rock"]),
        ("French", "fr", ["hip-hop", "pop", "rock"]),
        ("Korean", "ko", ["hip-hop", "pop", "rock"]),
    ]:
        tasks[f"{name}, 3 genres"] = select_songs([song for song in world if song["language"] == code], labels, 80)
    return tasks


def make_predictor(binary: str, *flags: str, adds_artists: bool = False) -> Predictor:
    def predict(training: list[Song], test: list[Song]) -> list[tuple[str, float]]:
        if adds_artists:
            training = [song | {"artist": f"artist {index}"} for index, song in enumerate(training)]
        time_once([binary, "train", str(songs.write_songs(Path("train.jsonl"), training)), "-o", "task.model", *flags])
        output = time_once([binary, "classify", str(songs.write_songs(Path("test.jsonl"), test)), "-m", "task.model"])[
            1
        ]
        return list(
            zip(songs.get_column(output, 1), (float(cell or 0) for cell in songs.get_column(output, 2)), strict=True)
        )

    return predict


def predict_with_sklearn(training: list[Song], test: list[Song]) -> list[tuple[str, float]]:
    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(C=0.3, class_weight="balanced"))
    pipeline.fit([song["lyrics"] for song in training], [song["genre"] for song in training])
    return [(label, 0.0) for label in pipeline.predict([song["lyrics"] for song in test])]


def cross_validate(task: list[Song], predict: Predictor) -> tuple[float, float]:
    """Return the macro-F1 and the mean confidence minus the accuracy, in 2-fold cross-validation."""
    expected: list[str] = []
    predictions: list[tuple[str, float]] = []
    for seed in range(SPLIT_COUNT):
        shuffled = sorted(random.Random(seed).sample(task, len(task)), key=lambda song: song["genre"])
        for fold in range(2):
            expected += [song["genre"] for song in shuffled[fold::2]]
            predictions += predict(shuffled[1 - fold :: 2], shuffled[fold::2])
    labels, confidences = zip(*predictions, strict=True)
    return songs.compute_macro_f1(expected, labels), statistics.mean(confidences) - songs.compute_accuracy(
        expected, labels
    )


def main(binary: str) -> None:
    predictors = {
        "Default": make_predictor(binary),
        "Made-up artists": make_predictor(binary, adds_artists=True),
        "`--from-scratch`": make_predictor(binary, "--from-scratch"),
        "Both": make_predictor(binary, "--from-scratch", adds_artists=True),
        "`bayes`": make_predictor(binary, "--method", "bayes"),
        "scikit-learn": predict_with_sklearn,
    }
    rows = []
    for name, task in load_tasks().items():
        f1_scores, biases = zip(*(cross_validate(task, predict) for predict in predictors.values()), strict=True)
        rows.append([name, str(len(task)), *(f"{f1:.3f}" for f1 in f1_scores), f"{biases[2]:+.3f}"])
    print_table(["Macro-F1", "Songs", *predictors, "Overconfidence from scratch"], rows)


if __name__ == "__main__":
    binary_path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main(binary_path)
