"""Checks the JSON report of `lyricknn evaluate` against scikit-learn, from the predictions file of the same run.

Usage: compare_metrics.py REPORT.jsonl PREDICTIONS.csv
"""

import csv
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

Record = dict[str, str]
Report = dict[str, Any]
BOOTSTRAP_REPLICATE_COUNT = 2000
# The report's intervals are analytic, so they agree with a percentile bootstrap only approximately.
INTERVAL_TOLERANCE = 0.025
MIN_ARTISTS_FOR_BOOTSTRAP = 40


def read_label_sets(records: list[Record], column: str) -> list[list[str]]:
    return [record[column].split("; ") if record[column] else [] for record in records]


def binarise_labels(records: list[Record], column: str) -> tuple[list[str], NDArray[Any], NDArray[Any]]:
    """Returns the labels that are true or predicted, and the true and predicted indicator matrices."""
    true_sets, predicted_sets = read_label_sets(records, "label"), read_label_sets(records, column)
    binariser = MultiLabelBinarizer().fit(true_sets + predicted_sets)
    return list(binariser.classes_), binariser.transform(true_sets), binariser.transform(predicted_sets)


def read_probabilities(records: list[Record], prefix: str) -> tuple[list[str], NDArray[Any]]:
    """Returns the model's labels and all true labels, with each record's score for them (0 if there is none)."""
    labels = {column.removeprefix(f"{prefix}p_") for column in records[0] if column.startswith(f"{prefix}p_")}
    names = sorted(labels.union(*read_label_sets(records, "label")))
    return names, np.array([[float(record.get(f"{prefix}p_{name}") or 0) for name in names] for record in records])


def bootstrap_f1(records: list[Record], true: NDArray[Any], predicted: NDArray[Any]) -> NDArray[Any]:
    """Resamples artists with a fixed seed, and returns each replicate's F1 for each label."""
    artists = np.unique([record["artist"] for record in records], return_inverse=True)[1]
    artist_count = artists.max() + 1
    draws = np.random.default_rng(1).multinomial(
        artist_count, np.full(artist_count, 1 / artist_count), BOOTSTRAP_REPLICATE_COUNT
    )
    weights = draws[:, artists].astype(float)
    scores: NDArray[Any] = 2 * (weights @ (true & predicted)) / np.maximum(weights @ (true + predicted), 1)
    return scores


def check_interval(actual: list[float], replicates: NDArray[Any]) -> None:
    assert_allclose(actual, np.percentile(replicates, [2.5, 97.5]), atol=INTERVAL_TOLERANCE)


def check_label_metrics(report: Report, records: list[Record], column: str) -> None:
    names, true, predicted = binarise_labels(records, column)
    for average in ["micro", "macro"]:
        assert_allclose(report[f"{average}_f1"], metrics.f1_score(true, predicted, average=average, zero_division=0))
    rows = sorted(report["labels"], key=lambda row: row["label"])
    assert [row["label"] for row in rows] == names
    expected = metrics.precision_recall_fscore_support(true, predicted, zero_division=0)
    assert_allclose([[row[key] for row in rows] for key in ["precision", "recall", "f1", "support"]], expected)
    replicates = bootstrap_f1(records, true, predicted)
    check_interval(report["macro_f1_interval"], replicates.mean(axis=1))
    for index, row in enumerate(rows):
        artists = {
            record["artist"] for record, is_hit in zip(records, (true & predicted)[:, index], strict=True) if is_hit
        }
        if len(artists) >= MIN_ARTISTS_FOR_BOOTSTRAP:
            check_interval(row["f1_interval"], replicates[:, index])


def check_summary(report: Report, records: list[Record], prefix: str) -> None:
    _, true, predicted = binarise_labels(records, f"{prefix}answer")
    assert report["scored"] == len(records)
    assert_allclose(report["accuracy"], metrics.accuracy_score(true, predicted))
    assert_allclose(
        report["any_label_accuracy"], metrics.precision_score(true, predicted, average="samples", zero_division=0)
    )
    assert_allclose(report["macro_f1"], metrics.f1_score(true, predicted, average="macro", zero_division=0))


def check_label_sets(report: Report, records: list[Record], prefix: str) -> None:
    check_label_metrics(report, records, f"{prefix}label_set")
    _, true, predicted = binarise_labels(records, f"{prefix}label_set")
    assert_allclose(report["sample_f1"], metrics.f1_score(true, predicted, average="samples", zero_division=0))
    assert_allclose(report["hamming_loss"], metrics.hamming_loss(true, predicted))
    assert_allclose(report["subset_accuracy"], metrics.accuracy_score(true, predicted))
    assert_allclose(
        [report["true_cardinality"], report["predicted_cardinality"]], np.sum([true, predicted], axis=2).mean(axis=1)
    )
    names, scores = read_probabilities(records, prefix)
    true = MultiLabelBinarizer(classes=names).fit_transform(read_label_sets(records, "label"))
    # The file rounds probabilities, which creates ties.
    assert_allclose(
        report["ranking_average_precision"], metrics.label_ranking_average_precision_score(true, scores), atol=2e-3
    )


def check_single_labels(report: Report, records: list[Record], prefix: str) -> None:
    answered = [record for record in records if record[f"{prefix}answer"]]
    true, predicted = ([record[column] for record in answered] for column in ["label", f"{prefix}answer"])
    names = list(report["confusion"])
    actual = [[report["confusion"][row].get(column, 0) for column in names] for row in names]
    assert_allclose(actual, metrics.confusion_matrix(true, predicted, labels=names))
    names, scores = read_probabilities(answered, prefix)
    # lyricknn ranks the first of several tied labels highest, and scikit-learn the last.
    scores -= 1e-9 * np.arange(len(names))
    hit_count = metrics.top_k_accuracy_score(true, scores, k=3, labels=names, normalize=False)
    assert_allclose(report["top3_accuracy"], hit_count / len(records), atol=5e-3)


def check_run(report: Report, records: list[Record], prefix: str) -> None:
    check_summary(report, records, prefix)
    check_label_metrics(report, records, f"{prefix}answer")
    _, true, predicted = binarise_labels(records, f"{prefix}answer")
    assert_allclose(report["weighted_f1"], metrics.f1_score(true, predicted, average="weighted", zero_division=0))
    supported = np.flatnonzero(true.any(axis=0))
    assert_allclose(report["supported_macro_f1"], metrics.f1_score(true, predicted, labels=supported, average="macro"))
    assert_allclose(report["baseline"], true.mean(axis=0).max())
    if true.sum(axis=1).max() > 1:
        check_label_sets(report["multi_label"], records, prefix)
    else:
        check_single_labels(report, records, prefix)
    for fold in report["fold_metrics"]:
        split = (fold["name"] or str(fold["fold"]), str(fold["repeat"]))
        check_summary(
            fold, [record for record in records if (record["fold"], record.get("repeat", "1")) == split], prefix
        )
    if repeat_metrics := report["repeat_metrics"]:
        for repeat, summary in enumerate(repeat_metrics["repeats"], 1):
            check_summary(summary, [record for record in records if record["repeat"] == str(repeat)], prefix)
        for key in ["accuracy", "macro_f1"]:
            expected = np.std([summary[key] for summary in repeat_metrics["repeats"]], ddof=1)
            assert_allclose(repeat_metrics[f"{key}_std"], expected, atol=1e-12)
    if difference := report["against_best"]:
        own, best = (
            bootstrap_f1(records, *binarise_labels(records, name)[1:]) for name in [f"{prefix}answer", "answer"]
        )
        check_interval(difference["macro_f1_interval"], own.mean(axis=1) - best.mean(axis=1))


def main(report_path: str, predictions_path: str) -> None:
    reports = [json.loads(line) for line in Path(report_path).read_text().splitlines()]
    with open(predictions_path, newline="") as file:
        records = list(csv.DictReader(file))
    for report in reports:
        parts = [report["method"].replace("-", "_"), report["variant"], report["k"] and f"k{report['k']}"]
        check_run(report, records, "".join(f"{part}_" for part in parts if part) if len(reports) > 1 else "")
    print(f"{len(reports)} runs match")


if __name__ == "__main__":
    main(*sys.argv[1:])
