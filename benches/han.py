"""Compares the network with the same one in PyTorch: equal outputs from equal weights, and speed.

Usage: han.py BINARY [--songs N] [--threads N] [--repeats N] [--variants lines,lstm]

Run it with a Python that has torch. lyricknn is timed as a whole process: reading, cleaning, one
epoch, scoring the held-out songs and saving. The peer is timed on its epoch or its predictions alone.
"""

import argparse
import gzip
import json
import math
import os
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from timing import SHARED_DIRECTORY, print_table, time_command

PEER = Path(__file__).with_name("han_peer.py")
# `classify` prints three decimals.
TOLERANCE = 0.00055


def load_plain_songs(binary: str, count: int, directory: Path) -> list[str]:
    """JSON lines of training songs, as plain words that both programs split alike."""
    with gzip.open(SHARED_DIRECTORY / "data/genres/train.jsonl.gz") as lines:
        songs = [json.loads(line) for line in lines]
    songs = songs[:: max(1, len(songs) // count)][:count]
    for song in songs:
        sections = re.split(r"\n\s*\n", re.sub(r"\[.*?\]|'", "", song["lyrics"].lower()))
        rows = [[" ".join(re.findall("[a-z]+", line)) for line in section.split("\n")] for section in sections]
        song["lyrics"] = "\n\n".join("\n".join(filter(None, lines)) for lines in rows if any(lines))
    table = directory / "raw.jsonl"
    table.write_text("".join(json.dumps(song) + "\n" for song in songs))
    cleaned = subprocess.run([binary, "words", table, "--format", "json"], capture_output=True, check=True).stdout
    pairs = zip(songs, map(json.loads, cleaned.splitlines()), strict=True)
    unchanged_songs = [
        song for song, cleaned_song in pairs if cleaned_song["words"] == song["lyrics"].replace("\n\n", "\n")
    ]
    return [json.dumps(song) + "\n" for song in unchanged_songs]


def remove_calibration(model: Path) -> None:
    """Makes `classify` print the network's own softmax."""
    data = model.read_bytes()
    start = struct.unpack_from("<Q", data, 16)[0]
    metadata = json.loads(data[start:])
    metadata["calibration"].update(inverse_temperature=1.0, full_evidence_words=1)
    metadata["calibration"]["song"]["genre"] = [1.0, 0.0, 0.0]
    changed = bytearray(data[:start] + json.dumps(metadata).encode())
    struct.pack_into("<Q", changed, 24, len(changed))
    struct.pack_into("<I", changed, 12, zlib.crc32(changed[16:]))
    model.write_bytes(changed)


def compute_max_difference(predictions: str, genres: list[str], scores: list[list[float]]) -> float:
    differences: list[float] = []
    for prediction, row in zip(map(json.loads, predictions.splitlines()), scores, strict=True):
        odds = dict(zip(genres, map(math.exp, row), strict=True))
        for ranked in prediction.get("top") or []:
            differences.append(abs(ranked["confidence"] - odds[ranked["genre"]] / sum(odds.values())))
    assert len(differences) > 0.95 * len(scores) * len(genres), "too many songs have no prediction"
    return max(differences)


def compare_networks(args: argparse.Namespace, directory: Path) -> None:
    binary, threads = args.binary, ["--threads", args.threads]
    table, training_table, vectors, model = (
        directory / name for name in ["all.jsonl", "learned.jsonl", "v.vec", "han.model"]
    )
    songs = load_plain_songs(binary, args.songs, directory)
    table.write_text("".join(songs))
    time_command([binary, "vectors", "train", table, "-o", vectors], repeat_count=1)
    rows, max_difference = [], 0.0
    for variant in args.variants.split(","):
        flags = ["--method", "han", "--variant", variant, "--epochs", 1, "--vectors", vectors, *threads]
        training_timing = time_command([binary, "train", table, "-o", model, *flags], args.repeats)
        info = json.loads(time_command([binary, "info", model, "--format", "json"], repeat_count=1).stdout)
        training_table.write_text("".join(songs[info["cross_validated"]["songs"] :]))
        prediction_timing = time_command([binary, "classify", table, "--model", model, *threads], args.repeats)
        remove_calibration(model)
        predictions = time_command(
            [binary, "classify", table, "--model", model, "--top", len(info["genres"]), "--format", "json"], 1
        )

        peer_training = json.loads(
            time_command([sys.executable, PEER, "train", model, training_table, args.threads], 1).stdout
        )
        peer = json.loads(time_command([sys.executable, PEER, "predict", model, table, args.threads], 1).stdout)
        difference = compute_max_difference(predictions.stdout, peer["genres"], peer["scores"])
        max_difference = max(max_difference, difference)
        row = [variant, f"{difference:.5f}"]
        for lyricknn_result, peer_result in [
            (training_timing.seconds, peer_training["seconds"]),
            (prediction_timing.seconds, peer["seconds"]),
        ]:
            row += [f"{lyricknn_result:.2f} s", f"{peer_result:.2f} s", f"{peer_result / lyricknn_result:.1f}x"]
        rows.append(row)
    print(f"{len(songs)} songs, {args.threads} threads\n")
    print_table(["Variant", "Largest difference", "One epoch", "PyTorch", "Speed", "Predict", "PyTorch", "Speed"], rows)
    if max_difference > TOLERANCE:
        raise SystemExit("the two networks disagree")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--songs", type=int, default=3000)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--variants", default="lines,sections,average,lstm")
    with tempfile.TemporaryDirectory() as directory:
        compare_networks(parser.parse_args(), Path(directory))


if __name__ == "__main__":
    main()
