"""Compares `lyricknn vectors train` with gensim: words a second, and how well the vectors classify.

Usage: word2vec.py BINARY [--threads N] [--repeats N] [--every N] [--modes cbow,skip-gram]
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import SHARED_DIRECTORY, print_table, time_command

EPOCH_COUNT = 5
Song = tuple[list[str], str, str]


def train_peer(mode: str, threads: int, text: str, output: str) -> None:
    """Trains from a file, gensim's fastest way, and prints the seconds of training alone."""
    from gensim.models import Word2Vec

    model = Word2Vec(
        vector_size=100, window=5, negative=5, sample=1e-3, min_count=5, sg=mode == "skip-gram", workers=threads
    )
    model.build_vocab(corpus_file=text)
    start = time.perf_counter()
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=EPOCH_COUNT)
    print(time.perf_counter() - start)
    model.wv.save_word2vec_format(output)


def read_songs(binary: str, stride: int, directory: Path) -> list[Song]:
    """The words, genre and artist of each training song, in a form that both programs split alike."""
    with gzip.open(SHARED_DIRECTORY / "data/genres/train.jsonl.gz") as file:
        lines = file.readlines()[::stride]
    path = directory / "raw.jsonl"
    path.write_bytes(b"".join(lines))
    cleaned = subprocess.run([binary, "words", path, "--format", "json"], capture_output=True, check=True).stdout
    return [
        (re.findall(r"[a-z0-9]+(?:'[a-z0-9]+)*", cleaned_song["words"]), song["genre"], song["artist"])
        for cleaned_song, song in zip(map(json.loads, cleaned.splitlines()), map(json.loads, lines), strict=True)
        if cleaned_song["words"]
    ]


def evaluate_vectors(path: Path, songs: list[Song]) -> tuple[float, float]:
    """Accuracy and macro-F1 of logistic regression on each song's mean vector, in five folds by artist."""
    import numpy as np
    from gensim.models import KeyedVectors
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import accuracy_score, f1_score
    from sklearn.model_selection import GroupKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    vectors = KeyedVectors.load_word2vec_format(path)
    index = vectors.key_to_index
    texts, genres, artists = zip(*songs, strict=True)
    means = np.array([vectors.vectors[[index[w] for w in text if w in index] or [0]].mean(axis=0) for text in texts])
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500, tol=1e-3))
    # On matrices this small, more threads only wait for each other.
    with threadpool_limits(1):
        predictions = cross_val_predict(model, means, genres, groups=artists, cv=GroupKFold(5))
    return accuracy_score(genres, predictions), f1_score(genres, predictions, average="macro")


def compare_trainers(args: argparse.Namespace, directory: Path) -> None:
    binary, threads, repeat_count = args.binary, args.threads, args.repeats
    songs = read_songs(binary, args.every, directory)
    text, table, output = directory / "songs.txt", directory / "songs.jsonl", directory / "songs.vec"
    text.write_text("".join(" ".join(words) + "\n" for words, _, _ in songs))
    table.write_text("".join(json.dumps({"lyrics": " ".join(words)}) + "\n" for words, _, _ in songs))
    millions = EPOCH_COUNT * sum(len(words) for words, _, _ in songs) / 1e6
    rows = []
    for mode in args.modes.split(","):
        peer = time_command([sys.executable, __file__, "peer", mode, threads, text, output], repeat_count=1)
        peer_seconds, peer_scores = float(peer.stdout), evaluate_vectors(output, songs)
        lyricknn_result = time_command(
            [binary, "vectors", "train", table, "-o", output, "--mode", mode, "--threads", threads], repeat_count
        )
        for name, seconds, scores in [
            ("gensim, training alone", peer_seconds, peer_scores),
            ("lyricknn, whole process", lyricknn_result.seconds, evaluate_vectors(output, songs)),
        ]:
            speed = [f"{millions / seconds:.2f}M", f"{peer_seconds / seconds:.1f}x"]
            rows.append([mode, name, *speed, *(f"{score:.3f}" for score in scores)])
    print_table(["Mode", "Program", "Words per second", "Speed", "Accuracy", "Macro-F1"], rows)


def main() -> None:
    if sys.argv[1:2] == ["peer"]:
        mode, threads, text, output = sys.argv[2:]
        return train_peer(mode, int(threads), text, output)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, help="use one song in N")
    parser.add_argument("--modes", default="cbow,skip-gram")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        compare_trainers(args, Path(directory))


if __name__ == "__main__":
    main()
