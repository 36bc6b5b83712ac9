"""A batch in the Python package beside the command, and beside fastText's Python `predict` with pairs.

Usage: python.py BINARY [SONGS]   With SONGS, only that many are trained on and timed, for a quick check.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import fasttext
import lyricknn
import pandas
import polars

import songs
from timing import print_table, time_once

CORE_COUNT = os.cpu_count() or 1
ROUND_COUNT = 5


def time_call(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_interfaces(binary: str, max_song_count: int | None) -> tuple[dict[str, float], int]:
    """The median seconds of each way to classify `extra`, in interleaved runs, and the number of songs."""
    timed_songs = [{"lyrics": song["lyrics"]} for song in songs.load_songs("extra")[:max_song_count]]
    table = songs.write_songs(Path("extra.jsonl"), timed_songs)
    cleaned = [line.partition(" ")[2] for line in songs.write_peer_input(binary, table).read_text().splitlines()]
    training = songs.write_peer_input(
        binary, songs.write_songs(Path("train.jsonl"), songs.load_songs("train")[:max_song_count])
    )
    peer = fasttext.train_supervised(str(training), dim=16, epoch=25, lr=1, wordNgrams=2, thread=CORE_COUNT, verbose=0)
    command = [binary, "classify", "--model", "builtin", str(table)]
    texts = [song["lyrics"] for song in timed_songs]
    predictions = [genre or "" for genre in lyricknn.classify(texts)["genre"]]
    if predictions != songs.get_column(time_once(command)[1], 1):
        raise SystemExit("the package and the command disagree; build both from one commit")

    pandas_column, polars_column = pandas.Series(texts), polars.Series(texts)
    rounds = []
    for _ in range(ROUND_COUNT):
        # A Python string caches its UTF-8 encoding, which would make later rounds faster.
        uncached_lists = [polars_column.to_list() for _ in range(2)]
        rounds.append(
            {
                "The command": time_once(command)[0],
                "fastText's `predict`, pairs": time_call(partial(peer.predict, cleaned)),
                "A list": time_call(partial(lyricknn.classify, uncached_lists[0])),
                "A list, one thread": time_call(partial(lyricknn.classify, uncached_lists[1], n_jobs=1)),
                "A pandas column, to a frame": time_call(lambda: lyricknn.classify(pandas_column).to_pandas()),
                "A polars column, to a frame": time_call(lambda: lyricknn.classify(polars_column).to_polars()),
            }
        )
    return {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}, len(texts)


def main(binary: str, max_song_count: int | None) -> None:
    seconds, count = measure_interfaces(binary, max_song_count)
    command, peer, *_ = seconds.values()
    print_table(
        [f"{count:,} songs", "Songs per second", "Of the command (target 80%)", "Against fastText (target 2x)"],
        [
            [
                name,
                f"{count / interface_seconds:,.0f}",
                f"{command / interface_seconds:.0%}",
                f"{peer / interface_seconds:.1f}x",
            ]
            for name, interface_seconds in seconds.items()
        ],
    )


if __name__ == "__main__":
    binary_path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        main(binary_path, int(sys.argv[2]) if len(sys.argv) > 2 else None)
