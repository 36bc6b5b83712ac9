"""Times whole processes and prints Markdown tables, for every benchmark here."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

SHARED_DIRECTORY = Path(__file__).resolve().parents[1] / ".." / "shared"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    stdout: str


def time_command(command: Sequence[object], repeat_count: int = 3) -> Timing:
    """The median wall time and the peak memory of a command, which must succeed."""
    arguments = [str(argument) for argument in command]
    with tempfile.NamedTemporaryFile("r") as memory_file:
        # GNU time, because a child of this process would inherit its peak memory.
        seconds, stdout = time_once(["/usr/bin/time", "-f", "%M", "-o", memory_file.name, *arguments])
        peak_mb = int(memory_file.read()) / 1024
    later_times = [time_once(arguments)[0] for _ in range(repeat_count - 1)]
    return Timing(statistics.median([seconds, *later_times]), peak_mb, stdout)


def time_interleaved(commands: Sequence[Sequence[str]], round_count: int) -> list[float]:
    """Returns each command's median wall time. The runs are interleaved, so that background load affects all equally."""
    times = [[time_once(command)[0] for command in commands] for _ in range(round_count)]
    return [statistics.median(command_times) for command_times in zip(*times, strict=True)]


def time_once(arguments: Sequence[str]) -> tuple[float, str]:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.run(arguments, stdout=output, stderr=subprocess.PIPE, text=True, check=False)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise SystemExit(f"{' '.join(arguments)} failed:\n{process.stderr}")
        output.seek(0)
        return seconds, output.read()


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print(flush=True)
