"""lyricknn beside fastText and scikit-learn: accuracy, training, classifying, start-up and memory."""

import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import songs
from timing import Timing, print_table, time_command, time_interleaved, time_once

SKLEARN = [sys.executable, str(Path(__file__).with_name("sklearn_peer.py"))]
FASTTEXT = {"words": "-dim 16 -epoch 15 -lr 1", "pairs": "-dim 16 -epoch 25 -lr 1 -wordNgrams 2"}
CORE_COUNT = os.cpu_count() or 1


@dataclass(frozen=True)
class Tool:
    name: str
    train: list[str]
    # Takes the songs' path as its last argument, and uses one thread.
    classify: list[str]
    suffix: str


@dataclass(frozen=True)
class ToolResult:
    predictions: list[str]
    train: Timing
    classify: Timing
    one_song: float


def list_tools(binary: str, data: str) -> list[Tool]:
    """Each tool, configured to train on the songs in `data`.jsonl or `data`.txt."""
    lyricknn_result = [binary, "classify", "--threads", "1", "--model", "knn.model"]
    results = [Tool("lyricknn", [binary, "train", f"{data}.jsonl", "-o", "knn.model"], lyricknn_result, "jsonl")]
    for name, flags in FASTTEXT.items():
        train = f"fasttext supervised -input {data}.txt -output {name} {flags} -thread {CORE_COUNT} -verbose 0"
        results.append(Tool(f"fastText, {name}", train.split(), ["fasttext", "predict", f"{name}.bin"], "txt"))
    predict = [*SKLEARN, "predict", "svm.pickle"]
    return [*results, Tool("scikit-learn", [*SKLEARN, "train", f"{data}.txt", "svm.pickle"], predict, "txt")]


def predict_test_set(tool: Tool) -> list[str]:
    output = time_once([*tool.classify, f"test.{tool.suffix}"])[1]
    return songs.get_column(output.replace("__label__", ""), 1 if tool.name == "lyricknn" else 0)


def measure_startup(command: list[str]) -> float:
    first_seconds = time_once(command)[0]
    return statistics.median(time_once(command)[0] for _ in range(3 if first_seconds > 0.3 else 41))


def measure_tool(tool: Tool) -> ToolResult:
    is_slow = tool.name in ("fastText, pairs", "scikit-learn")
    train = time_command(tool.train, 1 if is_slow else 3)
    classify = time_command([*tool.classify, f"extra.{tool.suffix}"], 1 if tool.name == "scikit-learn" else 5)
    return ToolResult(predict_test_set(tool), train, classify, measure_startup([*tool.classify, f"one.{tool.suffix}"]))


def print_ratios(binary: str, results: dict[str, ToolResult]) -> None:
    lyricknn_result, words, _, sklearn = results.values()
    builtin = [binary, "classify", "--model", "builtin"]
    time_once(["split", "-n", "l/2", "extra.txt", "half-"])
    commands = [[*builtin, "extra.jsonl", "--threads", str(count)] for count in (1, CORE_COUNT)]
    commands += [["fasttext", "predict", f"{name}.bin", "extra.txt"] for name in FASTTEXT]
    parallel_command = "fasttext predict words.bin half-aa > /dev/null & fasttext predict words.bin half-ab; wait"
    one_thread, all_cores, with_words, with_pairs, two_processes = time_interleaved(
        [*commands, ["sh", "-c", parallel_command]], 11
    )
    rows = [
        ("`classify`, one thread", one_thread, "fastText, pairs", with_pairs, "3x"),
        ("`classify`, one thread", one_thread, "fastText, words", with_words, "1.2x"),
        ("`classify`, all cores", all_cores, "fastText, words", with_words, "2.2x"),
        ("`classify`, all cores", all_cores, "two fastText processes, words", two_processes, ""),
        ("One song, start to exit", measure_startup([*builtin, "song.txt"]), "fastText, words", words.one_song, "5x"),
        ("`train`", lyricknn_result.train.seconds, "fastText, words", words.train.seconds, "3x"),
        ("`train`", lyricknn_result.train.seconds, "scikit-learn", sklearn.train.seconds, "4x"),
    ]
    other_languages = time_interleaved(
        [[*builtin, "world.jsonl", "--threads", "1"], ["fasttext", "predict", "words.bin", "world.txt"]], 5
    )
    rows.append(
        ("`classify`, other languages, one thread", other_languages[0], "fastText, words", other_languages[1], "")
    )
    evaluate_seconds = time_command([binary, "evaluate", "train.jsonl", "--k", "1-25"]).seconds
    peer = time_command([*SKLEARN, "evaluate", "train.txt"], 1).seconds
    rows.append(("`evaluate`, 5 folds, k from 1 to 25", evaluate_seconds, "`cross_val_score`, all cores", peer, "5x"))
    for method, metric in [("classic", "euclidean"), ("cosine", "cosine")]:
        seconds = time_command([binary, "evaluate", "train.jsonl", "--test", "test.jsonl", "--method", method]).seconds
        peer = time_command([*SKLEARN, metric, "train.txt", "test.txt"], 1).seconds
        rows.append((f"`{method}`, `train` to `test`", seconds, f"brute-force kNN, {metric}", peer, "5x"))
    print_table(
        ["Job", "lyricknn", "Peer", "Peer's time", "Ratio", "Target"],
        [[job, f"{a:.3g} s", peer, f"{b:.3g} s", f"{b / a:.1f}x", target] for job, a, peer, b, target in rows],
    )


def write_inputs(binary: str) -> tuple[list[str], int]:
    """Writes the songs into the current directory. Returns the test labels and the number of songs timed."""
    sets = {name: songs.load_songs(name) for name in ("train", "test", "extra")}
    sets["one"] = sets["extra"][:1]
    sets["world"] = [song for song in songs.load_songs("train", songs.WORLD_DIRECTORY) if song["language"] != "en"]
    for name, song_list in sets.items():
        songs.write_peer_input(binary, songs.write_songs(Path(f"{name}.jsonl"), song_list))
    Path("song.txt").write_text(sets["one"][0]["lyrics"])
    return [song["genre"] for song in sets["test"]], len(sets["extra"])


def main(binary: str) -> None:
    true_labels, timed_song_count = write_inputs(binary)
    results = {tool.name: measure_tool(tool) for tool in list_tools(binary, "train")}
    header = ["Trained on `train`", "Accuracy", "Macro-F1", "Training", "Songs per second", "One song", "Peak memory"]
    rows = [
        [
            name,
            f"{songs.compute_accuracy(true_labels, result.predictions):.3f}",
            f"{songs.compute_macro_f1(true_labels, result.predictions):.3f}",
            f"{result.train.seconds:.2f} s",
            f"{timed_song_count / result.classify.seconds:,.0f}",
            f"{result.one_song * 1000:.1f} ms",
            f"{result.classify.peak_mb:.0f} MB",
        ]
        for name, result in results.items()
    ]
    print_table(header, rows)
    print_ratios(binary, results)


if __name__ == "__main__":
    binary_path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        main(binary_path)
