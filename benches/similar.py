"""Compares `similar` with scikit-learn's TF-IDF neighbours, and times one query in a million songs and `explain`."""

import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import songs
from scale import generate_remixed_songs
from songs import Song
from timing import print_table, time_command

PEER_SCRIPT = Path(__file__).resolve().with_name("similar_peer.py")
MIN_SONGS_PER_ARTIST = 5


def load_indexed_songs(split_name: str) -> list[Song]:
    """Loads a split of the corpus, with each song's index as its id."""
    return [
        song | {"id": str(index)} for index, song in enumerate(songs.load_songs(split_name, songs.CORPUS_DIRECTORY))
    ]


def format_quality_metrics(collection: list[Song], neighbour_indices: list[list[int]]) -> list[str]:
    """Returns the fraction of queries with a neighbour by the same artist, and of neighbours in the same genre."""
    song_counts = Counter(song["artist"] for song in collection)
    results = [
        (query, [collection[index] for index in indices])
        for query, indices in zip(collection, neighbour_indices, strict=True)
    ]
    artist_hits = [
        any(neighbour["artist"] == query["artist"] for neighbour in neighbours)
        for query, neighbours in results
        if song_counts[query["artist"]] >= MIN_SONGS_PER_ARTIST
    ]
    genre_hits = [
        neighbour["genre"] == query["genre"]
        for query, neighbours in results
        if query.get("genre")
        for neighbour in neighbours
    ]
    return [f"{sum(hits) / len(hits):.3f}" for hits in (artist_hits, genre_hits)]


def benchmark_all_pairs(binary: str, split_name: str, collection: list[Song]) -> None:
    path = songs.write_songs(Path("songs.jsonl"), collection)
    # The cache is disabled, so that every run builds its index.
    timing = time_command(
        ["env", "XDG_CACHE_HOME=/dev/null", binary, "similar", path, "--in", path, "--format", "json"]
    )
    peer_timing = time_command([sys.executable, PEER_SCRIPT, path])
    indices = [[int(match["id"]) for match in json.loads(line)["similar"]] for line in timing.stdout.split("\n")[:-1]]
    peer_indices = [[int(index) for index in line.split()] for line in peer_timing.stdout.splitlines()]
    rows = [
        [program, *format_quality_metrics(collection, neighbours), f"{usage.seconds:.2f} s", f"{usage.peak_mb:.0f} MB"]
        for program, neighbours, usage in [("lyricknn", indices, timing), ("scikit-learn", peer_indices, peer_timing)]
    ]
    print_table([f"{split_name}, {len(collection):,} songs", "Same artist", "Same genre", "Time", "Peak memory"], rows)


def benchmark_single_query(binary: str, training_songs: list[Song], query: Song, song_count: int) -> None:
    path = songs.write_songs(Path("collection.jsonl"), generate_remixed_songs(training_songs, song_count))
    Path("song.txt").write_text(query["lyrics"])
    command: list[object] = [binary, "similar", "song.txt", "--in", path]
    cold_timing, cached_timing = time_command(command, 1), time_command(command, 5)
    index_size_mb = max(file.stat().st_size for file in Path("cache").rglob("*.index")) / 2**20
    row = [
        f"{song_count:,}",
        f"{cold_timing.seconds:.1f} s",
        f"{cold_timing.peak_mb:.0f} MB",
        f"{index_size_mb:.0f} MB",
        f"{cached_timing.seconds:.3f} s",
    ]
    print_table(["Songs", "First query", "Peak memory", "Index size", "Cached query"], [row])


def benchmark_explain(binary: str, collection: list[Song]) -> None:
    path = songs.write_songs(Path("songs.jsonl"), collection)
    command: list[object] = [binary, "explain", path, "--model", "builtin", "--threads", 1]
    rows = [
        [output_format, f"{len(collection) / time_command([*command, '--format', output_format]).seconds:,.0f}"]
        for output_format in ("text", "json", "tsv")
    ]
    print_table(["`explain --format`", "Songs per second, one thread"], rows)


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as working_directory:
        os.chdir(working_directory)
        os.environ["XDG_CACHE_HOME"] = str(Path(working_directory) / "cache")
        test_songs = load_indexed_songs("test")
        training_songs = [song for song in load_indexed_songs("train") if song.get("genre")]
        benchmark_all_pairs(binary, "test", test_songs)
        benchmark_all_pairs(binary, "French", load_indexed_songs("french"))
        benchmark_explain(binary, test_songs)
        benchmark_single_query(binary, training_songs, test_songs[0], 1_000_000)


if __name__ == "__main__":
    main()
