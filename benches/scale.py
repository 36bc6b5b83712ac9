"""How time and memory grow: directories, long streams, ten times the songs, many genres, and each reader."""

import bz2
import csv
import gzip
import json
import lzma
import os
import random
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pandas

import genres
import songs
from songs import Song
from timing import print_table, time_command


def generate_remixed_songs(song_list: list[Song], count: int) -> Iterator[Song]:
    """Songs that do not repeat: each takes the lines of three songs of one genre in turn."""
    rng = random.Random(count)
    lines: dict[str, list[list[str]]] = {}
    for song in song_list:
        lines.setdefault(song["genre"], []).append(song["lyrics"].split("\n"))
    for index in range(count):
        song = song_list[index % len(song_list)]
        parts = [part[offset::3] for offset, part in enumerate(rng.choices(lines[song["genre"]], k=3))]
        artist = f"{song['artist']} {index // len(song_list)}"
        yield song | {"artist": artist, "lyrics": "\n".join(line for part in parts for line in part)}


def benchmark_directory(classify: list[str], song_list: list[Song]) -> None:
    for index, song in enumerate(song_list):
        path = Path(f"songs/{index // 100}/{index}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(song["lyrics"])
    cat = time_command(["sh", "-c", "find songs -type f -exec cat {} + > /dev/null"], 5).seconds
    lines = time_command([*classify, songs.write_songs(Path("songs.jsonl"), song_list)], 5).seconds
    files = time_command([*classify, "songs"], 5).seconds
    header = [f"{len(song_list):,} files", "`find -exec cat`", "As JSON Lines", "Share of twice both"]
    print_table(header, [[f"{files:.3f} s", f"{cat:.3f} s", f"{lines:.3f} s", f"{files / (2 * cat + lines):.2f}"]])


def benchmark_readers(binary: str, classify: list[str], song_list: list[Song]) -> None:
    with Path("songs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["title", "lyrics"], *([song["title"], song["lyrics"]] for song in song_list)])
    Path("songs.json").write_text(json.dumps(song_list))
    Path("songs.jsonl.gz").write_bytes(gzip.compress(Path("songs.jsonl").read_bytes(), 6))
    Path("songs.jsonl.xz").write_bytes(lzma.compress(Path("songs.jsonl").read_bytes(), preset=1))
    Path("songs.jsonl.bz2").write_bytes(bz2.compress(Path("songs.jsonl").read_bytes()))
    frame = pandas.read_csv("songs.csv")
    frame.to_parquet("songs.parquet")
    frame.to_excel("songs.xlsx", engine="xlsxwriter")
    frame.to_json("songs.columns.json")
    shutil.make_archive("songs", "zip", "songs")
    extensions = ("csv", "json", "columns.json", "jsonl.gz", "jsonl.xz", "jsonl.bz2", "parquet", "xlsx", "zip")
    commands = {f"`classify songs.{extension}`": [*classify, f"songs.{extension}"] for extension in extensions}
    commands["`classify` on a pipe"] = ["sh", "-c", f"cat songs.jsonl | {' '.join(classify)}"]
    for flags in ("--format json", "--by artist"):
        commands[f"`classify {flags}`"] = [*classify, "songs.jsonl", *flags.split()]
    commands |= {f"`{name}`": [binary, name, "songs.jsonl"] for name in ("words", "mood", "stats", "genres")}
    timings = {name: time_command(command) for name, command in commands.items()}
    rows = [[name, f"{timing.seconds:.2f} s", f"{timing.peak_mb:.0f} MB"] for name, timing in timings.items()]
    print_table([f"{len(song_list):,} songs", "Time", "Peak memory"], rows)


def benchmark_scaling(binary: str, classify: list[str], train: list[Song]) -> None:
    rows = []

    def measure_job(job: str, command: list[str], song_list: Iterator[Song]) -> None:
        timing = time_command([*command, songs.write_songs(Path("made.jsonl"), song_list)])
        rows.append([job, f"{timing.seconds:.2f} s", f"{timing.peak_mb:.0f} MB"])

    for count in (100_000, 1_000_000):
        measure_job(f"`classify`, {count:,} songs", classify, generate_remixed_songs(train, count))
    train_command = [binary, "train", "-o", "made.model"]
    for count in (20_000, 200_000):
        measure_job(f"`train`, {count:,} songs", train_command, generate_remixed_songs(train, count))
    for count in (100, 500):
        relabelled = (song | {"genre": f"g{zlib.crc32(song['artist'].encode()) % count}"} for song in train)
        measure_job(f"`train`, {len(train):,} songs in {count} genres", train_command, relabelled)
        measure_job(f"`classify` them, {count} genres", [binary, "classify", "--model", "made.model"], iter(train))
    print_table(["Job", "Time", "Peak memory"], rows)


def benchmark_many_genres(binary: str, train: list[Song]) -> None:
    song_list = [song | {"genre": f"g{index // 4}"} for index, song in enumerate(train[:8000])]
    table = songs.write_songs(Path("many.jsonl"), song_list)
    commands = {
        "lyricknn": [binary, "train", table, "-o", "many.model"],
        "scikit-learn": [*genres.SKLEARN, "train", songs.write_peer_input(binary, table), "many.pickle"],
    }
    timings = {name: time_command(command, 1) for name, command in commands.items()}
    rows = [[name, f"{timing.seconds:.1f} s", f"{timing.peak_mb:.0f} MB"] for name, timing in timings.items()]
    print_table(["`train`, 8,000 songs in 2,000 genres", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    binary_path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        builtin_command, extra = [binary_path, "classify", "--model", "builtin"], songs.load_songs("extra")[:35_000]
        benchmark_directory(builtin_command, extra)
        benchmark_readers(binary_path, builtin_command, extra)
        benchmark_scaling(binary_path, builtin_command, songs.load_songs("train"))
        benchmark_many_genres(binary_path, songs.load_songs("train"))
