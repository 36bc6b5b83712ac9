"""Feature export."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _settings
from ._calls import unwrap_scalar_result
from ._columns import Column, Songs, Text
from ._model import Model, ModelSource
from ._results import FloatMatrix, Results


@dataclass(init=False)
class Features:
    """The features of a song.

    Attributes:
        word_count: The number of words in the cleaned lyrics; None if the song has no features.
        values: The style features, genre probabilities and embedding, by name. Undefined features are omitted.
    """

    word_count: int | None

    def __init__(self, word_count: int | None, values: dict[str, float]) -> None:
        self.word_count = word_count
        self.values = values

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, Features) else NotImplemented


@unwrap_scalar_result
def features(songs: Text | Column, *, model: ModelSource = None, n_jobs: int | None = None) -> Results[Features]:
    """Extracts the features of one text, or of each text in a column, with one result column per feature.

    Args:
        model: A fitted `Classifier`, or the path of a model file. By default, the built-in model.
        n_jobs: The number of threads; by default, one per core.
    """
    batch, native = Songs.from_input(songs), Model.from_source(model).native
    extracted = native.extract_features(batch.texts, _settings.resolve_thread_count(n_jobs))
    matrix = FloatMatrix(native.feature_names, extracted["values"])
    columns: dict[str, Sequence[Any]] = {"word_count": extracted["word_counts"], "values": matrix}
    feature_columns = {name: matrix.get_column(index) for index, name in enumerate(matrix.column_keys)}
    return Results(Features, columns, batch.index, feature_columns)
