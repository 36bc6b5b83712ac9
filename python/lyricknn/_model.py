"""A genre model, and the mapping between its genre names and the caller's labels."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from .errors import SettingError

if TYPE_CHECKING:
    from ._estimator import Classifier

FilePath: TypeAlias = str | os.PathLike[str]
ModelSource: TypeAlias = "Classifier | FilePath | None"
BUILTIN_MODEL_NAME = "builtin"


# Pickles of `Classifier` refer to this class and its fields by name.
@dataclass(frozen=True)
class Model:
    native: _native.Model
    # Keyed by genre name, in the order of `Classifier.classes_`. A genre without an entry is its own label.
    labels: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def from_source(source: ModelSource) -> "Model":
        if source is not None and not isinstance(source, str | os.PathLike) and hasattr(source, "_get_fitted_model"):
            return source._get_fitted_model()
        path = resolve_model_path(source, "a fitted Classifier or the path of a model file")
        return Model(_native.Model.builtin() if path is None else _native.Model.open(path))

    def get_label(self, genre_name: str) -> Any:
        return self.labels.get(genre_name, genre_name)

    def get_genre_name(self, label: object) -> str:
        return next((name for name, candidate in self.labels.items() if candidate == label), str(label))


def resolve_model_path(source: object, expected: str) -> str | None:
    """Returns the path in `source`, or None for the built-in model. `expected` describes the valid values."""
    if not isinstance(source, str | os.PathLike | None):
        raise SettingError(f"`model` is of type {type(source).__name__}; expected {expected}")
    return None if source is None or source == BUILTIN_MODEL_NAME else os.path.expanduser(source)


def assign_genre_names(labels: Iterable[object]) -> list[str]:
    """Returns a name for each label, with a suffix where the library would merge aliases such as `rap` and `Hip-Hop`."""
    names, used_keys = [], {""}
    for label in labels:
        name = base_name = str(label).encode(errors="replace").decode()
        suffix = 1
        while _native.normalise_genre_name(name) in used_keys:
            suffix += 1
            name = f"{base_name} ({suffix})"
        used_keys.add(_native.normalise_genre_name(name))
        names.append(name)
    return names
