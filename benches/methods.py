"""The methods side by side, and what each feature group adds in cross-validation."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from songs import GENRES_DIRECTORY
from timing import print_table, time_once

TRAIN, TEST, EXTRA = (str(GENRES_DIRECTORY / f"{name}.jsonl.gz") for name in ("train", "test", "extra"))
FEATURE_GROUPS = ["stems", "pairs", "voice", "structure", "rhyme", "bayes-weights"]


def run_evaluate(binary: str, *flags: str) -> list[Any]:
    output = time_once([binary, "evaluate", TRAIN, "--format", "json", *flags])[1]
    return [json.loads(line) for line in output.splitlines()]


def format_row(name: str, result: Any) -> list[str]:
    return [name, f"{result['accuracy']:.3f}", f"{result['macro_f1']:.3f}"]


def main(binary: str, temporary_directory: Path) -> None:
    runs = run_evaluate(binary, "--test", TEST, "--method", "all")
    print_table(
        ["Trained on `train`", "Accuracy", "Macro-F1"], [format_row(f"`{result['method']}`", result) for result in runs]
    )

    rows = [format_row("Words alone", *run_evaluate(binary, "--without", ",".join(FEATURE_GROUPS)))]
    for count, feature_group in enumerate(FEATURE_GROUPS, 1):
        flags = ["--without", ",".join(FEATURE_GROUPS[count:])] if FEATURE_GROUPS[count:] else ["--from-scratch"]
        rows.append(format_row(f"+ `{feature_group}`", *run_evaluate(binary, *flags)))
    vectors = str(temporary_directory / "words.vec")
    settings = ["--mode=skip-gram", "--dimension=96", "--window=8", "--min-count=8", "--sample=0.0001"]
    time_once([binary, "vectors", "train", TRAIN, EXTRA, "-o", vectors, *settings])
    rows.append(format_row("+ word vectors", *run_evaluate(binary, "--from-scratch", "--vectors", vectors)))
    print_table(["`knn`, 5 folds of `train`", "Accuracy", "Macro-F1"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(sys.argv[1], Path(directory))
