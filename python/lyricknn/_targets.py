"""Encodes the estimator's `y` as class indexes, and computes the training weight of each song."""

import math
import numbers
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ._columns import Column, Songs, is_missing
from .errors import SettingError, SongsError

TargetType: TypeAlias = Literal["single", "label_sets", "indicator"]
ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
# A tuple is hashable, so it is one label.
_LABEL_SET_TYPES = (list, set, frozenset, np.ndarray)


@dataclass(frozen=True)
class Targets:
    target_type: TargetType
    classes: NDArray[Any]
    # The element of `classes` as the caller gave it, for each class.
    labels: list[Any]
    # For each song, its indexes into `classes`.
    class_indexes: list[list[int]]


def encode_targets(y: Any, songs: Songs) -> Targets:
    """Accepts one label per song, one list or set of labels per song, or a binary indicator matrix."""
    if y is None:
        raise SongsError("Classifier requires y to be passed, but the target y is None")
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        y = (y.toarray() if issparse(y) else np.asarray(y)).tolist()
        if not _is_indicator_matrix(y):
            raise SongsError(f"`y` has the shape {shape} but is not binary; pass an indicator matrix or label lists")
    values = songs.to_aligned_list(y, "y")
    if _is_indicator_matrix(values):
        classes = np.arange(len(values[0]))
        return Targets("indicator", classes, classes.tolist(), [np.flatnonzero(row).tolist() for row in values])

    is_multi_label = any(isinstance(value, _LABEL_SET_TYPES) for value in values)
    label_lists = [_to_label_list(value) if is_multi_label else [value] for value in values]
    first_rows: dict[Any, int] = {}
    for row, label_list in enumerate(label_lists):
        for label in label_list:
            if not isinstance(label, Hashable):
                raise SongsError(f"item {row} of `y` has the unhashable type {type(label).__name__}; pass labels")
            first_rows.setdefault(label, row)
    for label, row in first_rows.items():
        if is_missing(label):
            raise SongsError(f"item {row} of `y` is missing; drop the songs that have no label")
    labels = list(first_rows)
    with suppress(TypeError):
        labels = sorted(labels)
    index_by_label = {label: index for index, label in enumerate(labels)}
    class_indexes = [sorted({index_by_label[label] for label in label_list}) for label_list in label_lists]
    if isinstance(y, np.ndarray) and not is_multi_label:
        classes = y.reshape(-1)[[first_rows[label] for label in labels]]
    else:
        classes = _to_array(labels)
    return Targets("label_sets" if is_multi_label else "single", classes, labels, class_indexes)


def _is_indicator_matrix(rows: list[Any]) -> bool:
    def is_binary_row(row: Any) -> bool:
        has_shape = isinstance(row, list | np.ndarray) and len(row) == len(rows[0]) > 1
        return has_shape and all(isinstance(value, numbers.Real | np.bool_) and value in (0, 1) for value in row)

    return bool(rows) and all(map(is_binary_row, rows))


def _to_label_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, _LABEL_SET_TYPES) else [value]


def _to_array(labels: list[Any]) -> NDArray[Any]:
    # `np.array` would convert mixed labels to strings, and tuples to columns.
    types = {type(label) for label in labels}
    is_homogeneous = len(types) == 1 and (types <= {int, float, bool} or isinstance(labels[0], np.generic))
    return np.array(labels) if is_homogeneous else np.fromiter(labels, dtype=object)


def compute_weights(
    targets: Targets, songs: Songs, sample_weight: Column | float | None, class_weight: ClassWeight
) -> list[float]:
    """Returns each song's sample weight, multiplied by the mean weight of its classes."""
    if sample_weight is None or isinstance(sample_weight, numbers.Real):
        sample_weight = [1.0 if sample_weight is None else sample_weight] * len(songs.texts)
    weights = songs.to_aligned_list(sample_weight, "sample_weight")
    for row, weight in enumerate(weights):
        if not _is_valid_weight(weight):
            hint = "; pass artists by keyword, as `groups=`" if isinstance(weight, str) else ""
            raise SongsError(f"item {row} of `sample_weight` is {weight!r}; expected a non-negative number{hint}")
    if weights and not any(weights):
        raise SongsError("every `sample_weight` is zero; pass at least one positive weight")
    class_weights = _compute_class_weights(targets, weights, class_weight)
    return [
        float(weight) * sum(class_weights[index] for index in indexes) / max(len(indexes), 1)
        for weight, indexes in zip(weights, targets.class_indexes, strict=True)
    ]


def _compute_class_weights(targets: Targets, sample_weights: list[float], class_weight: ClassWeight) -> list[float]:
    if class_weight is None:
        return [1.0] * len(targets.labels)
    if isinstance(class_weight, Mapping) and all(map(_is_valid_weight, class_weight.values())):
        # As in scikit-learn, extra keys are allowed if no class is omitted, because a fold may lack a rare class.
        if (unknown_labels := class_weight.keys() - targets.labels) and set(targets.labels) - class_weight.keys():
            raise SettingError(f"`class_weight` has the keys {unknown_labels}, which are not labels in `y`")
        return [float(class_weight.get(label, 1.0)) for label in targets.labels]
    if class_weight != "balanced":
        raise SettingError(f"`class_weight` is {class_weight!r}; expected 'balanced' or a dict of non-negative numbers")
    class_sizes = np.zeros(len(targets.labels))
    for weight, indexes in zip(sample_weights, targets.class_indexes, strict=True):
        class_sizes[indexes] += weight
    return [float(class_sizes.mean() / size) if size else 0.0 for size in class_sizes]


def _is_valid_weight(weight: object) -> bool:
    return isinstance(weight, numbers.Real) and 0 <= float(weight) < math.inf
