"""Explanations of genre predictions."""

import html
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native, _settings
from ._calls import unwrap_scalar_result
from ._columns import Column, Songs, Text
from ._model import Model, ModelSource
from ._results import Results

if TYPE_CHECKING:
    from ._native import ExplanationDetails


@dataclass(frozen=True)
class Word:
    """A distinct word. `weight` covers all its occurrences, and is positive if it supports the prediction."""

    word: str
    count: int
    weight: float
    stop_word: bool


@dataclass(frozen=True)
class Line:
    """A line of the cleaned lyrics. An empty line separates sections."""

    text: str
    weight: float


@dataclass(frozen=True)
class Neighbour:
    """A training song that voted. `penalty` is the word-count penalty's part of the distance."""

    genre: Any
    artist: str | None
    title: str | None
    distance: float
    penalty: float


@dataclass(frozen=True)
class _ExplanationData:
    model: Model
    text: str
    details: "ExplanationDetails | None"


@dataclass(init=False)
class Explanation:
    """A song's predicted genre with its evidence, or the reason for abstaining. A notebook renders it as HTML.

    Attributes:
        words_for, words_against: The words with the highest and the lowest weights, excluding stop words.
        words, lines, neighbours: Lists of `Word`, `Line` and `Neighbour`, each convertible to a data frame.
        probabilities: The probability of each genre, with the predicted genre first.
        against: The contrast genre, if any.
        basis: The attribution method: `contribution`, `removal` or `attention`.
        lead: The margin of the predicted genre, in the unit of the weights.
        parts: For `contribution`, the named parts that sum to `lead`; otherwise empty.
        cautions: Warnings needed to interpret the weights.
    """

    genre: Any
    confidence: float | None
    reason: str | None
    words_for: list[str]
    words_against: list[str]

    def __init__(
        self,
        genre: Any,
        confidence: float | None,
        reason: str | None,
        words_for: list[str],
        words_against: list[str],
        data: _ExplanationData,
    ) -> None:
        self.genre = genre
        self.confidence = confidence
        self.reason = reason
        self.words_for = words_for
        self.words_against = words_against
        self._data = data

    @property
    def words(self) -> list[Word]:
        return [Word(*word) for word in self._get_detail("words") or []]

    @property
    def lines(self) -> list[Line]:
        return [Line(*line) for line in self._get_detail("lines") or []]

    @property
    def neighbours(self) -> list[Neighbour]:
        return [
            Neighbour(self._data.model.get_label(genre), *fields)
            for genre, *fields in self._get_detail("neighbours") or []
        ]

    @property
    def probabilities(self) -> dict[Any, float]:
        return {self._data.model.get_label(genre): value for genre, value in self._get_detail("ranking") or []}

    @property
    def against(self) -> Any:
        return self._data.model.get_label(self._get_detail("against"))

    @property
    def basis(self) -> str | None:
        return self._data.details["basis"] if self._data.details else None

    @property
    def lead(self) -> float | None:
        return self._data.details["lead"] if self._data.details else None

    @property
    def parts(self) -> dict[str, float]:
        return dict(self._get_detail("parts") or [])

    @property
    def cautions(self) -> list[str]:
        return list(self._get_detail("cautions") or [])

    def to_html(self, *, show_slurs: bool = False) -> str:
        """Returns the page of `lyricknn explain --html` in an iframe, with no scripts or external references."""
        model, text = self._data.model.native, self._data.text
        page = _native.render_explanation_html(model, text, self._get_detail("against"), show_slurs)
        return page or f"<p>No genre: {html.escape(str(self.reason))}</p>"

    def _repr_html_(self) -> str:
        return self.to_html()

    def _get_detail(self, name: str) -> Any:
        return self._data.details and self._data.details.get(name)


@unwrap_scalar_result
def explain(
    songs: Text | Column,
    *,
    model: ModelSource = None,
    against: object = None,
    words: int = 8,
    n_jobs: int | None = None,
) -> Results[Explanation]:
    """Explains the predicted genre of one text, or of each text in a column.

    Args:
        model: A fitted `Classifier`, or the path of a model file. By default, the built-in model.
        against: Compare the prediction with this genre only.
        words: The maximum length of `words_for` and `words_against`.
        n_jobs: The number of threads; by default, one per core.
    """
    batch, genre_model = Songs.from_input(songs), Model.from_source(model)
    contrast_genre = None if against is None else genre_model.get_genre_name(against)
    top_word_count, thread_count = _settings.validate_count(words, "words"), _settings.resolve_thread_count(n_jobs)
    results = _native.explain_songs(genre_model.native, batch.texts, contrast_genre, top_word_count, thread_count)
    details = [None if isinstance(result, str) else result for result in results]
    columns: dict[str, list[Any]] = {
        "genre": [genre_model.get_label(song["genre"]) if song else None for song in details],
        "confidence": [song["confidence"] if song else None for song in details],
        "reason": [result if isinstance(result, str) else None for result in results],
        "words_for": [song["words_for"] if song else [] for song in details],
        "words_against": [song["words_against"] if song else [] for song in details],
        "data": [_ExplanationData(genre_model, text, song) for text, song in zip(batch.texts, details, strict=True)],
    }
    return Results(Explanation, columns, batch.index)
