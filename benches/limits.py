"""Input past each limit, under a memory cap; and what ten times the size of one input costs."""

import gzip
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from timing import print_table, time_command

MEMORY_LIMIT_MB = 256
ABC = "X:1\nK:C\n"


def generate_song(size: int) -> str:
    """Lines that do not repeat, from the words of the sample song."""
    words = (Path(__file__).resolve().parents[1] / "examples/song.txt").read_text().replace("[", "").split()
    rng = random.Random(size)
    return "".join(" ".join(rng.choices(words, k=8)) + "\n" for _ in range(size // 45))


def benchmark_oversized_inputs(binary: str) -> None:
    spaces = gzip.compress(b" " * (100 << 20))
    cases = [
        ("A song of 200 MB", "big.txt", b"la di da\n" * (22 << 20)),
        ("A row of 200 MB", "row.jsonl", b'{"lyrics": "' + b"la " * (66 << 20) + b'"}\n'),
        ("JSON nested a million deep", "deep.jsonl", b'{"lyrics": ' + b"[" * 10**6 + b"]" * 10**6 + b"}\n"),
        ("TTML nested 100,000 deep", "deep.ttml", b'<tt xmlns="http://www.w3.org/ns/ttml">' + b"<span>" * 10**5),
        ("10 GB of gzipped spaces", "bomb.jsonl.gz", spaces * 100),
        ("Repeat counts on 50,000 lines (capped)", "repeats.txt", b"roll the river down (x99)\n" * 50_000),
        ("A melody of ten million notes", "long.abc", (ABC + "CDEFGABc|\n" * 1_250_000).encode()),
        ("ABC parts repeated 9⁶ times", "parts.abc", b"X:1\nP:(((((A9)9)9)9)9)9\nK:C\nP:A\nCDEF|\n"),
    ]
    rows = []
    for name, path, content in cases:
        Path(path).write_bytes(content)
        command = "melody notes" if path.endswith(".abc") else "classify"
        timing = time_command(
            ["bash", "-c", f"ulimit -d {MEMORY_LIMIT_MB << 10}; '{binary}' {command} {path} > /dev/null; echo $?"], 1
        )
        rows.append([name, timing.stdout.strip(), f"{timing.seconds:.2f} s", f"{timing.peak_mb:.0f} MB"])
        Path(path).unlink()
    print_table([f"Under a cap of {MEMORY_LIMIT_MB} MB", "Exit status", "Time", "Peak memory"], rows)


def benchmark_input_sizes(binary: str) -> None:
    def measure_cost(command: str, path: str, text: str) -> str:
        Path(path).write_text(text)
        timing = time_command([binary, *command.split(), path], 5)
        return f"{timing.seconds * 1000:.0f} ms, {timing.peak_mb:.0f} MB"

    sizes = (20_000, 200_000, 2_000_000)
    rows = [
        [f"`{name}`, one song", *(measure_cost(name, "song.txt", generate_song(size)) for size in sizes)]
        for name in ("classify", "mood")
    ]
    streams = ((json.dumps({"lyrics": generate_song(size)}) + "\n") * 50 for size in sizes)
    rows.append(["`classify`, 50 rows", *(measure_cost("classify", "rows.jsonl", text) for text in streams)])
    books = ((ABC + "CDEFGABc|\n" * 100 + "\n") * (size // 1000) for size in sizes)
    rows.append(["`melody notes`, a tune book", *(measure_cost("melody notes", "book.abc", text) for text in books)])
    print_table(["Each of", "20 KB", "200 KB", "2 MB"], rows)


if __name__ == "__main__":
    binary_path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        benchmark_oversized_inputs(binary_path)
        benchmark_input_sizes(binary_path)
