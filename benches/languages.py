"""The built-in model by language, on mixed-language songs, and as the base of a model with ten songs per genre."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import songs
from accuracy import SAMPLE_COUNT, sample_split
from songs import CORPUS_DIRECTORY, WORLD_DIRECTORY, Song
from timing import print_table, time_once

WRITE_THRESHOLD = 0.56
FEW_SONG_COUNT = 10
# The built-in model was trained on every fourth gospel song; see models/genre_songs.py.
GOSPEL_STRIDE = 4


def classify_songs(binary: str, queries: list[Song], model: str = "builtin") -> list[Any]:
    path = songs.write_songs(Path("queries.jsonl"), queries)
    output = time_once([binary, "classify", str(path), "--model", model, "--format", "json"])[1]
    return [json.loads(line) for line in output.rstrip("\n").split("\n")]


def summarise_predictions(pairs: list[tuple[Song, Any]]) -> list[str]:
    """Return the accuracy and mean confidence, then the count, accuracy and confidence above the threshold."""
    outcomes = [(song["genre"] == record["genre"], record["confidence"] or 0) for song, record in pairs]
    confident = [outcome for outcome in outcomes if outcome[1] >= WRITE_THRESHOLD]
    means = [[f"{statistics.mean(column):.2f}" for column in zip(*rows, strict=True)] for rows in (outcomes, confident)]
    return [*means[0], str(len(confident)), *(means[1] or ["", ""])]


def print_world_metrics(binary: str) -> None:
    training, test = songs.load_songs("train", WORLD_DIRECTORY), songs.load_songs("test", WORLD_DIRECTORY)
    records = classify_songs(binary, test)
    predictions_path = songs.write_songs(Path("predictions.jsonl"), records)
    subprocess.run(
        [sys.executable, WORLD_DIRECTORY / "score.py", WORLD_DIRECTORY / "test.jsonl.gz", predictions_path], check=True
    )
    pairs = list(zip(test, records, strict=True))
    native = [pair for pair in pairs if pair[0]["language"] != "en" and not pair[0]["language"].endswith("-Latn")]
    language_accuracy = statistics.mean(song["language"] == record["language"] for song, record in native)
    print(f"The language of {language_accuracy:.3f} of the non-English songs in their own script is correct.\n")

    rows = []
    labelled = [song for song in training if "shares" in song]
    for language, song_count in Counter(song["language"] for song in labelled).most_common():
        members = [song for song in labelled if song["language"] == language]
        scored = [pair for pair in pairs if pair[0]["language"] == language]
        if song_count >= 100 and scored:
            artist_counts = Counter(genre for genre, _ in {(song.get("genre"), song.get("artist")) for song in members})
            genres = sorted(genre for genre, count in artist_counts.items() if genre and count >= 5)
            artist_count = len({song.get("artist") for song in members})
            rows.append(
                [language, song_count, artist_count, ", ".join(genres), len(scored), *summarise_predictions(scored)]
            )
    header = ["Language", "Songs", "Artists", "Genres with 5 artists", "Test songs", "Accuracy", "Confidence"]
    print_table([*header, "At 0.56", "Their accuracy", "Their confidence"], rows)


def print_mixed_language_metrics(binary: str) -> None:
    """Append half of a French song of the same genre to each English song."""
    french = [song for song in songs.load_songs("test", WORLD_DIRECTORY) if song["language"] == "fr"]
    by_genre = {song["genre"]: [other for other in french if other["genre"] == song["genre"]] for song in french}
    english = [song for song in songs.load_songs("test", CORPUS_DIRECTORY) if song["genre"] in by_genre]
    generator, mixed = random.Random(1), []
    for song in english:
        lines = generator.choice(by_genre[song["genre"]])["lyrics"].split("\n")
        mixed.append(song | {"lyrics": "\n".join([song["lyrics"], *lines[: len(lines) // 2]])})
    rows = []
    for name, queries in [("English", english), ("English and French", mixed)]:
        records = classify_songs(binary, queries)
        pop_count = sum(record["genre"] == "pop" for record in records)
        rows.append([name, len(queries), pop_count, *summarise_predictions(list(zip(queries, records, strict=True)))])
    print_table(
        ["Songs", "Count", "Pop", "Accuracy", "Confidence", "At 0.56", "Their accuracy", "Their confidence"], rows
    )


def load_transfer_tasks() -> dict[str, list[Song]]:
    """Return songs that the built-in model was not trained on, in genres with enough of them."""
    portuguese = songs.load_songs("portuguese")
    gospel = [song for song in portuguese if song["genre"].lower() == "gospel"]
    trained_on = {song["lyrics"] for song in gospel[::GOSPEL_STRIDE]}
    tasks = {
        "`three-genres`": songs.load_songs("three-genres"),
        "`portuguese`": [song for song in portuguese if song["lyrics"] not in trained_on],
    }
    test = songs.load_songs("test", WORLD_DIRECTORY)
    for language in sorted({song["language"] for song in test}):
        members = [song for song in test if song["language"] == language]
        groups = {(song["genre"], song.get("artist", index)) for index, song in enumerate(members)}
        artist_counts, song_counts = Counter(genre for genre, _ in groups), Counter(song["genre"] for song in members)
        genres = {
            genre for genre, count in song_counts.items() if count >= 2 * FEW_SONG_COUNT and artist_counts[genre] >= 4
        }
        if len(genres) >= 2:
            tasks[f"`world/test`, {language}"] = [song for song in members if song["genre"] in genres]
    return tasks


def measure_few_shot_f1(binary: str, task: list[Song], *flags: str) -> float:
    f1_scores = []
    for seed in range(SAMPLE_COUNT):
        training, test = sample_split(task, FEW_SONG_COUNT, seed)
        rows = ({key: text for key, text in song.items() if key in ("genre", "artist", "lyrics")} for song in training)
        time_once(
            [binary, "train", str(songs.write_songs(Path("few.jsonl"), rows)), "-o", "few.model", "--no-fold", *flags]
        )
        predicted = [record["genre"] for record in classify_songs(binary, test, "few.model")]
        f1_scores.append(songs.compute_macro_f1([song["genre"] for song in test], predicted))
    return statistics.mean(f1_scores)


def print_transfer_metrics(binary: str) -> None:
    rows = []
    for name, task in load_transfer_tasks().items():
        f1_scores = [measure_few_shot_f1(binary, task, *flags) for flags in ([], ["--from-scratch"])]
        rows.append([name, len({song["genre"] for song in task}), *(f"{f1:.3f}" for f1 in f1_scores)])
    print_table(["Macro-F1, 10 songs per genre", "Genres", "Default", "`--from-scratch`"], rows)


if __name__ == "__main__":
    binary_path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        print_world_metrics(binary_path)
        print_mixed_language_metrics(binary_path)
        print_transfer_metrics(binary_path)
