"""Accuracy with default settings: the built-in model, its peers on the same songs, few songs, and confidence."""

import json
import os
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import genres
import songs
from songs import CORPUS_DIRECTORY, GENRES_DIRECTORY, Song
from timing import print_table, time_once

SAMPLE_COUNT = 10
CONFIDENCE_THRESHOLD = 0.6


def group_by_artist(song_list: list[Song]) -> list[list[Song]]:
    """A song with no artist is its own group."""
    artists: dict[str | int, list[Song]] = defaultdict(list)
    for index, song in enumerate(song_list):
        artists[song.get("artist", index)].append(song)
    return list(artists.values())


def classify_songs(binary: str, song_list: list[Song], *flags: str) -> tuple[list[str], list[float]]:
    output = time_once([binary, "classify", str(songs.write_songs(Path("asked.jsonl"), song_list)), *flags])[1]
    return songs.get_column(output, 1), [float(value or 0) for value in songs.get_column(output, 2)]


def compute_calibration_error(correctness: list[bool], confidences: list[float]) -> float:
    gaps = [0.0] * 10
    for is_correct, confidence in zip(correctness, confidences, strict=True):
        gaps[min(int(confidence * 10), 9)] += is_correct - confidence
    return sum(map(abs, gaps)) / len(correctness)


def summarise_calibration(true_labels: list[str], predictions: list[str], confidences: list[float]) -> list[str]:
    correctness = [true_label == prediction for true_label, prediction in zip(true_labels, predictions, strict=True)]
    confident = [
        (confidence, is_correct)
        for is_correct, confidence in zip(correctness, confidences, strict=True)
        if confidence >= CONFIDENCE_THRESHOLD
    ]
    metrics = [
        statistics.mean(correctness),
        compute_calibration_error(correctness, confidences),
        len(confident) / len(correctness),
    ]
    metrics += map(statistics.mean, zip(*confident or [(0.0, False)], strict=True))
    return [str(len(correctness)), *(f"{metric:.3f}" for metric in metrics), str(predictions.count(""))]


def run_evaluate(binary: str, *arguments: object) -> Any:
    return json.loads(time_once([binary, "evaluate", *map(str, arguments), "--format", "json"])[1])


def benchmark_builtin_model(binary: str) -> None:
    test = songs.load_songs("test", CORPUS_DIRECTORY)
    true_labels = [song["genre"] for song in test]
    for name, song_list in [
        ("train", [song for song in songs.load_songs("train", CORPUS_DIRECTORY) if "genre" in song]),
        ("test", test),
    ]:
        songs.write_peer_input(binary, songs.write_songs(Path(f"{name}.jsonl"), song_list))
    predictions, confidences = classify_songs(binary, test, "--model", "builtin")
    test_songs = {"The built-in model": predictions}
    for tool in genres.list_tools(binary, "train")[1:]:
        time_once(tool.train)
        test_songs[tool.name] = genres.predict_test_set(tool)
    print_table(
        ["`corpus/train` to `corpus/test`", "Accuracy", "Macro-F1"],
        [
            [name, f"{songs.compute_accuracy(true_labels, a):.3f}", f"{songs.compute_macro_f1(true_labels, a):.3f}"]
            for name, a in test_songs.items()
        ],
    )

    def build_row(name: str, groups: list[list[Song]], *flags: str) -> list[str]:
        results = classify_songs(binary, [song for group in groups for song in group], "--model", "builtin", *flags)
        return [name, *summarise_calibration([group[0]["genre"] for group in groups], *results)]

    albums = [song_list[:10] for song_list in group_by_artist(test) if len(song_list) >= 8]
    short_texts = [[song | {"lyrics": " ".join(song["lyrics"].split()[20:28])} for song in album] for album in albums]
    pooled = {
        "Albums": albums,
        "Three songs, six times each": [album[:3] * 6 for album in albums],
        "Short texts": short_texts,
    }
    rows = [["Songs", *summarise_calibration(true_labels, predictions, confidences)]]
    rows += [build_row(name, groups, "--by", "artist") for name, groups in pooled.items()]
    rows.append(build_row("Songs of `genres/test`", [[song] for song in songs.load_songs("test")]))
    print_table(
        ["Built-in", "Predictions", "Accuracy", "ECE", "Share at 0.6", "Confidence", "Correct", "Abstained"], rows
    )


def benchmark_unnamed_artists(binary: str) -> None:
    """Trains on four genres of four unnamed artists each, and evaluates on their other artists."""
    artists = [song_list for song_list in group_by_artist(songs.load_songs("train")) if len(song_list) >= 10]
    outcomes: list[tuple[bool, float]] = []
    for seed in range(2 * SAMPLE_COUNT):
        rng = random.Random(seed)
        training_songs: list[Song] = []
        test_songs: list[Song] = []
        for genre in rng.sample(["country", "hip-hop", "metal", "pop", "r&b", "rock", "christian"], 4):
            genre_artists = [song_list for song_list in artists if song_list[0]["genre"] == genre]
            sampled_artists = rng.sample(genre_artists, min(len(genre_artists), 16))
            training_songs += [
                {"genre": genre, "lyrics": song["lyrics"]}
                for song_list in sampled_artists[:4]
                for song in song_list[:15]
            ]
            test_songs += [song for song_list in sampled_artists[4:] for song in song_list[:10]]
        # The built-in model was trained on these artists, so transfer learning would leak.
        time_once(
            [
                binary,
                "train",
                str(songs.write_songs(Path("few.jsonl"), training_songs)),
                "--from-scratch",
                "-o",
                "few.model",
            ]
        )
        predictions = zip(test_songs, *classify_songs(binary, test_songs, "--model", "few.model"), strict=True)
        outcomes += [
            (song["genre"] == prediction, confidence)
            for song, prediction, confidence in predictions
            if confidence >= CONFIDENCE_THRESHOLD
        ]
    is_correct, confidence = map(statistics.mean, zip(*outcomes, strict=True))
    print(
        f"From 16 unnamed artists, {len(outcomes)} predictions have confidence {confidence:.3f} and accuracy {is_correct:.3f}.\n"
    )


def sample_split(song_list: list[Song], size: int, seed: int) -> tuple[list[Song], list[Song]]:
    """Splits each genre's artists in two: `size` songs a genre from one half, and all of the other."""
    rng = random.Random(seed)
    training_songs: list[Song] = []
    test_songs: list[Song] = []
    for genre in sorted({song["genre"] for song in song_list}):
        halves: list[list[Song]] = [[], []]
        artists = group_by_artist([song for song in song_list if song["genre"] == genre])
        for index, artist in enumerate(rng.sample(artists, len(artists))):
            halves[index % 2] += artist
        training_songs += rng.sample(halves[0], min(size, len(halves[0])))
        test_songs += halves[1]
    return training_songs, test_songs


def benchmark_few_songs(binary: str, name: str, size: int) -> list[object]:
    song_list, results = songs.load_songs(name), []
    for seed in range(SAMPLE_COUNT):
        training_songs, test_songs = sample_split(song_list, size, seed)
        true_labels = [song["genre"] for song in test_songs]
        time_once([binary, "train", str(songs.write_songs(Path("few.jsonl"), training_songs)), "-o", "few.model"])
        predictions, confidences = classify_songs(binary, test_songs, "--model", "few.model")
        peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(C=0.3, class_weight="balanced"))
        peer.fit([song["lyrics"] for song in training_songs], [song["genre"] for song in training_songs])
        peer_result = list(peer.predict([song["lyrics"] for song in test_songs]))
        correctness = [
            true_label == prediction for true_label, prediction in zip(true_labels, predictions, strict=True)
        ]
        results.append(
            [songs.compute_macro_f1(true_labels, a) for a in (predictions, peer_result)]
            + [compute_calibration_error(correctness, confidences)]
        )
    return [f"`{name}`", size, *(f"{statistics.mean(metrics):.3f}" for metrics in zip(*results, strict=True))]


def benchmark_other_sets(binary: str) -> None:
    sample = Path(__file__).resolve().parents[1] / "genres"
    time_once([binary, "train", str(sample), "-o", "sample.model"])
    predictions = songs.get_column(
        time_once([binary, "classify", str(GENRES_DIRECTORY / "forty/testing"), "-m", "sample.model"])[1], 1
    )
    true_labels = songs.get_column(
        (GENRES_DIRECTORY / "forty/expected.tsv").read_text().lower().replace("hip_hop", "hip-hop"), 1
    )[1:]
    portuguese = run_evaluate(binary, GENRES_DIRECTORY / "portuguese.jsonl.gz")
    french = run_evaluate(binary, CORPUS_DIRECTORY / "french.jsonl.gz", "--folds", 3, "--no-fold")
    rows = [
        [
            "Trained on the sample `genres/`, scored on `forty/testing`",
            f"{songs.compute_accuracy(true_labels, predictions):.3f}",
        ],
        ["`portuguese`, 5 folds", f"{portuguese['accuracy']:.3f}"],
        ["`french`, 3 folds: macro-F1", f"{french['macro_f1']:.3f}"],
    ]
    print_table(["Test", "Accuracy"], rows)


if __name__ == "__main__":
    binary_path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        benchmark_other_sets(binary_path)
        few_song_rows = [benchmark_few_songs(binary_path, "three-genres", size) for size in (10, 30, 100)]
        print_table(["Set", "Songs per genre", "Macro-F1", "scikit-learn", "ECE"], few_song_rows)
        benchmark_unnamed_artists(binary_path)
        benchmark_builtin_model(binary_path)
