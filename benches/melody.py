"""Times clustering against RapidFuzz and SciPy, the prefiltered search against aligning with every tune, and long tunes.

Usage: python3 benches/melody.py target/release/lyricknn
"""

import json
import os
import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from timing import SHARED_DIRECTORY, print_table, time_command

DATA = SHARED_DIRECTORY / "data" / "melody"
NOTES = ["c", "c#", "d", "d#", "e", "f", "f#", "g", "g#", "a", "a#", "h"]
TUNE_COUNT = 100_000
QUERY_COUNT = 50
MAX_NOTE_COUNT = 10_000
PEER = """
import json, sys
import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

letters = {}
rows = [json.loads(line) for line in open(sys.argv[1])]
tunes = ["".join(letters.setdefault(n, chr(65 + len(letters))) for n in row["melody"].split("-")) for row in rows]
matrix = cdist(tunes, tunes, scorer=Levenshtein.distance, dtype=np.int32, workers=int(sys.argv[2]))
clusters = fcluster(linkage(squareform(matrix, checks=False), "ward"), 10, "maxclust")
print("\\n".join(f"{row['name']}\\t{cluster}" for row, cluster in zip(rows, clusters)))
"""

Tune = tuple[list[int], list[float]]


def benchmark_clustering(binary: str) -> None:
    rows = []
    ballads = DATA / "ballads.jsonl"
    for threads in sorted({1, os.cpu_count() or 1}):
        flags = f"--measure levenshtein --method ward-d2 --clusters 10 --format tsv --threads {threads}"
        lyricknn_result = time_command([binary, "melody", "cluster", ballads, *flags.split()], 5).seconds
        peer = time_command([sys.executable, "-c", PEER, ballads, threads]).seconds
        rows.append([threads, f"{lyricknn_result:.3f} s", f"{peer:.3f} s", f"{peer / lyricknn_result:.1f}x"])
    print("Reading 2,683 ballads, all Levenshtein distances, Ward's tree:\n")
    print_table(["Threads", "lyricknn", "RapidFuzz + SciPy", "Speed-up"], rows)


def load_real_tunes() -> list[Tune]:
    def parse_tune(row: dict[str, Any]) -> Tune:
        if "melody" in row:
            return [NOTES.index(note) for note in row["melody"].split("-")], []
        return row["pitches"], row["durations"]

    files = [DATA / f"{name}.jsonl" for name in ("ballads", "families", "nottingham-notes")]
    return [parse_tune(json.loads(line)) for file in files for line in file.read_text().splitlines()]


def mutate_tune(tune: Tune, rng: random.Random) -> Tune:
    """Changes, drops or adds 5% to 30% of the notes, in a new key and tempo."""
    pitches, durations = list(tune[0]), list(tune[1])
    for _ in range(round(len(pitches) * rng.uniform(0.05, 0.3))):
        index, kind, step = rng.randrange(len(pitches)), rng.randrange(3), rng.choice([-2, -1, 1, 2])
        if kind == 0:
            pitches[index] += step
        elif kind == 1:
            del pitches[index], durations[index : index + 1]
        else:
            pitches.insert(index, pitches[index] + step)
            durations[index:index] = durations[index : index + 1]
    key, tempo = rng.randrange(-5, 7), rng.choice([0.5, 1, 2])
    pitches = [pitch + key if durations else (pitch + key) % 12 for pitch in pitches]
    return pitches, [duration * tempo for duration in durations]


def write_tunes(path: Path, tunes: list[Tune]) -> Path:
    rows = ({"name": str(index), "pitches": tune[0], "durations": tune[1]} for index, tune in enumerate(tunes))
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
    return path


def parse_top_results(tsv: str) -> list[set[str]]:
    results = defaultdict(set)
    for line in tsv.splitlines():
        query, _, name = line.split("\t")[:3]
        results[query].add(name)
    return list(results.values())


def benchmark_search(binary: str, directory: Path) -> None:
    # The key estimate was tuned with the seed 1.
    rng = random.Random(2)
    real = load_real_tunes()
    rng.shuffle(real)
    unrelated_tunes, sources = real[:QUERY_COUNT], real[QUERY_COUNT:]
    collection = write_tunes(
        directory / "tunes.jsonl", [mutate_tune(rng.choice(sources), rng) for _ in range(TUNE_COUNT)]
    )
    variants = [mutate_tune(tune, rng) for tune in sources[:QUERY_COUNT]]
    cases = [
        ("Real tunes", sources[:QUERY_COUNT]),
        ("New edits of them", variants),
        ("Tunes with no edits in the collection", unrelated_tunes),
        ("Ten of those", unrelated_tunes[:10]),
        ("One real tune", sources[:1]),
    ]
    rows = []
    for name, tunes in cases:
        command = [binary, "melody", "search", write_tunes(directory / "queries.jsonl", tunes), collection, "--whole"]
        prefiltered, aligned = time_command(command, 1), time_command([*command, "--exhaustive"], 1)
        pairs = list(zip(parse_top_results(prefiltered.stdout), parse_top_results(aligned.stdout), strict=True))
        same, shared = sum(a == b for a, b in pairs), sum(len(a & b) for a, b in pairs)
        times = [
            f"{prefiltered.seconds:.2f} s",
            f"{aligned.seconds:.2f} s",
            f"{prefiltered.seconds / aligned.seconds:.3f}",
        ]
        rows.append([name, len(tunes), *times, f"{same / len(pairs):.0%}", f"{shared / len(pairs) / 10:.1%}"])
    print(f"Searching {TUNE_COUNT:,} edited tunes; both times include reading them:\n")
    print_table(["Queries", "Count", "Search", "Aligning with each", "Ratio", "Same top ten", "Hits in common"], rows)


def benchmark_long_tunes(binary: str, directory: Path) -> None:
    rng = random.Random(1)
    tunes = [
        (rng.choices(range(55, 80), k=MAX_NOTE_COUNT), rng.choices([0.125, 0.25, 0.5], k=MAX_NOTE_COUNT))
        for _ in range(2)
    ]
    path = write_tunes(directory / "long.jsonl", tunes)
    commands = {"distances": [str(path)], "search": ["0", str(path)]}
    rows = [
        [name, f"{time_command([binary, 'melody', name, *arguments]).seconds:.2f} s"]
        for name, arguments in commands.items()
    ]
    print_table([f"Two tunes of {MAX_NOTE_COUNT:,} notes", "Time"], rows)


if __name__ == "__main__":
    benchmark_clustering(sys.argv[1])
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark_search(sys.argv[1], Path(temporary_directory))
        benchmark_long_tunes(sys.argv[1], Path(temporary_directory))
