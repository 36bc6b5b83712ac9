"""The scikit-learn script that a user would write: sklearn_peer.py JOB FILE FILE, on fastText lines."""

import pickle
import sys
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def read_examples(path: str) -> tuple[list[str], list[str]]:
    """Texts and labels."""
    rows = [line.partition(" ") for line in Path(path).read_text().rstrip("\n").split("\n")]
    return [row[2] for row in rows], [row[0].removeprefix("__label__") for row in rows]


def build_pipeline() -> Any:
    vectorizer = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
    return make_pipeline(vectorizer, LinearSVC(C=0.3, class_weight="balanced"))


def main(job: str, first_path: str, second_path: str = "") -> None:
    if job == "train":
        Path(second_path).write_bytes(pickle.dumps(build_pipeline().fit(*read_examples(first_path))))
    elif job == "predict":
        print(*pickle.loads(Path(first_path).read_bytes()).predict(read_examples(second_path)[0]), sep="\n")
    elif job == "evaluate":
        print(cross_val_score(build_pipeline(), *read_examples(first_path), cv=5, n_jobs=-1).mean())
    else:
        vectorizer = CountVectorizer(stop_words="english") if job == "euclidean" else TfidfVectorizer(sublinear_tf=True)
        classifier = KNeighborsClassifier(5, algorithm="brute", metric=job, n_jobs=-1)
        print(
            *make_pipeline(vectorizer, classifier)
            .fit(*read_examples(first_path))
            .predict(read_examples(second_path)[0]),
            sep="\n",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
