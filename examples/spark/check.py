"""Runs classify.py on Spark, bound to loopback, and compares its output with that of a single process.

Usage: python3 examples/spark/check.py target/release/lyricknn [SONG_COUNT [MASTER...]]

Requires Java 17 and `pip install pyspark`. The songs are random lines of the sample songs.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyspark

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
GENRES_DIRECTORY = SCRIPT_DIRECTORY.parents[1] / "genres"
SPARK_HOME = Path(pyspark.__file__).parent
DEFAULT_MASTERS = ["local[2]", "local-cluster[2,1,1024]"]
SPARK_CONFIG = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
    "spark.task.maxFailures": "1",
    "spark.log.level": "INFO",
}


def write_songs(directory: Path, song_count: int) -> list[Path]:
    """Writes `song_count` songs to four files in `directory`, and returns their paths. Also writes an empty file."""
    lines = [line for path in sorted(GENRES_DIRECTORY.glob("*/*.txt")) for line in path.read_text().splitlines()]
    generator = random.Random(1)
    directory.mkdir()
    paths = [directory / f"{index}.jsonl" for index in range(4)]
    for first_index, path in enumerate(paths):
        with path.open("w") as file:
            for index in range(first_index, song_count, len(paths)):
                lyrics = "\n".join(generator.choices(lines, k=45))
                print(json.dumps({"id": f"song-{index}", "lyrics": lyrics}), file=file)
    (directory / "empty.jsonl").touch()
    return paths


def submit_job(master: str, directory: Path, input_path: Path, output_path: Path) -> subprocess.CompletedProcess[str]:
    scala_version = next(SPARK_HOME.glob("jars/scala-library-*.jar")).name.split("-")[2].rsplit(".", 2)[0]
    environment = os.environ | {
        "SPARK_HOME": str(SPARK_HOME),
        "SPARK_SCALA_VERSION": scala_version,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_LOCAL_DIRS": str(directory),
        "PYSPARK_PYTHON": sys.executable,
    }
    # The files are outside the working directory, so that a task can find only the copies that Spark ships.
    shipped_files = ",".join(str(directory / "bin" / name) for name in ["lyricknn", "my.model"])
    command = [str(SPARK_HOME / "bin/spark-submit"), "--master", master, "--files", shipped_files]
    command += [f"--conf={name}={value}" for name, value in SPARK_CONFIG.items()]
    command += [str(SCRIPT_DIRECTORY / "classify.py"), "my.model", str(input_path), str(output_path)]
    return subprocess.run(
        command,
        cwd=directory,
        env=environment,
        check=False,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def assert_job(condition: bool, message: str, job: subprocess.CompletedProcess[str]) -> None:
    if not condition:
        sys.exit(f"{job.stdout[-6000:]}\nFAILED: {message}")


def check_master(master: str, directory: Path, expected_records: list[bytes]) -> None:
    output_directory = Path(tempfile.mkdtemp(dir=directory))
    job = submit_job(master, directory, directory / "songs", output_directory / "valid")
    assert_job(job.returncode == 0, f"the job exited with status {job.returncode}", job)
    if master.startswith("local-cluster"):
        executor_ids = set(re.findall(r"Finished task .*\(executor (\d+)\)", job.stdout))
        assert_job(len(executor_ids) > 1, f"only executors {executor_ids} ran tasks", job)
    records = [line for path in output_directory.glob("valid/part-*") for line in path.read_bytes().splitlines()]
    assert_job(sorted(records) == sorted(expected_records), "the records differ from those of a single process", job)
    print(f"{master}: the {len(records):,} records equal those of a single process.")

    job = submit_job(master, directory, directory / "malformed.jsonl", output_directory / "malformed")
    has_failed = job.returncode != 0 and "PIPE_FUNCTION_EXITED" in job.stdout
    has_success_marker = (output_directory / "malformed/_SUCCESS").exists()
    assert_job(has_failed and not has_success_marker, "a malformed line did not fail the job", job)
    print(f"{master}: a malformed line failed the job.")


def run_checks(binary_path: str, song_count: int, masters: list[str], directory: Path) -> None:
    binary, model = directory / "bin/lyricknn", directory / "bin/my.model"
    binary.parent.mkdir()
    shutil.copy(binary_path, binary)
    subprocess.run([binary, "train", GENRES_DIRECTORY, "-o", model], check=True)
    paths = write_songs(directory / "songs", song_count)
    (directory / "malformed.jsonl").write_text('{"id": "a", "lyrics": "rain on the road"}\n{"id": "b", "lyr\n')
    arguments = ["classify", *map(str, paths), "--model", model.name, "--format", "json"]
    expected_output = subprocess.check_output([binary, *arguments], cwd=model.parent)
    for master in masters:
        check_master(master, directory, expected_output.splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        requested_count = int(sys.argv[2]) if sys.argv[2:] else 20_000
        run_checks(sys.argv[1], requested_count, sys.argv[3:] or DEFAULT_MASTERS, Path(temporary_directory))
