"""Genre prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _settings
from ._calls import unwrap_scalar_result
from ._columns import Column, Songs, Text
from ._model import Model, ModelSource
from ._results import FloatMatrix, Results
from .errors import SettingError


@dataclass(init=False)
class Answer:
    """A song's predicted genre, or the reason for abstaining.

    Attributes:
        language: The BCP 47 code of the lyrics' language, if it was identified.
        probabilities: The probability of each genre; empty if the model could not score the song.
        genres: With `multi_label`, all predicted genres, starting with `genre`; otherwise None.
    """

    # A string, unless a `Classifier` was fitted on labels of another type.
    genre: Any
    confidence: float | None
    reason: str | None
    language: str | None

    def __init__(
        self,
        genre: Any,
        confidence: float | None,
        reason: str | None,
        language: str | None,
        probabilities: dict[Any, float],
        genres: list[Any] | None = None,
    ) -> None:
        self.genre = genre
        self.confidence = confidence
        self.reason = reason
        self.language = language
        self.probabilities = probabilities
        self.genres = genres


@unwrap_scalar_result
def classify(
    songs: Text | Column,
    *,
    model: ModelSource = None,
    min_confidence: float | None = None,
    probabilities: bool = False,
    multi_label: bool = False,
    n_jobs: int | None = None,
) -> Results[Answer]:
    """Predicts the genre of one text, or of each text in a column.

    Args:
        model: A fitted `Classifier`, or the path of a model file. By default, the built-in model.
        min_confidence: Below this confidence, predict a parent genre such as rock if that reaches it, or else abstain.
        probabilities: Add a column for each genre's probability, such as `p_rock`.
        multi_label: Add the column `genres`, with all genres that apply.
        n_jobs: The number of threads; by default, one per core.
    """
    batch, genre_model = Songs.from_input(songs), Model.from_source(model)
    if _settings.validate_probability(min_confidence, "min_confidence") is not None and multi_label:
        raise SettingError("`min_confidence` cannot be combined with `multi_label`; omit one")
    thread_count, genre_names = _settings.resolve_thread_count(n_jobs), genre_model.native.genres
    predictions = genre_model.native.classify(batch.texts, [], min_confidence or 0.0, multi_label, thread_count)
    labels = [genre_model.get_label(name) for name in predictions["names"]]
    matrix = FloatMatrix(labels[: len(genre_names)], predictions["probabilities"])
    columns: dict[str, Sequence[Any]] = {
        "genre": [None if index is None else labels[index] for index in predictions["genres"]],
        "confidence": predictions["confidences"],
        "reason": predictions["reasons"],
        "language": predictions["languages"],
        "probabilities": matrix,
    }
    extra_columns: dict[str, Sequence[Any]] = {}
    if multi_label:
        label_sets = [[labels[index] for index in label_set] for label_set in predictions["label_sets"]]
        columns["genres"] = extra_columns["genres"] = label_sets
    if probabilities:
        extra_columns |= {f"p_{name}": matrix.get_column(index) for index, name in enumerate(genre_names)}
    return Results(Answer, columns, batch.index, extra_columns)
