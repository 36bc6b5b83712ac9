"""Mood prediction."""

from dataclasses import dataclass

from . import _native, _settings
from ._calls import unwrap_scalar_result
from ._columns import Column, Songs, Text
from ._model import FilePath, resolve_model_path
from ._results import Results
from .errors import SettingError


@dataclass(frozen=True)
class Mood:
    """A song's predicted mood, or the reason for abstaining."""

    mood: str | None
    # The valence, from -1 to 1.
    score: float | None
    confidence: float | None
    reason: str | None
    # The words that support `mood`, by descending weight.
    words: list[str]


@unwrap_scalar_result
def mood(
    songs: Text | Column,
    *,
    four: bool = False,
    min_confidence: float | None = None,
    model: FilePath | None = None,
    n_jobs: int | None = None,
) -> Results[Mood]:
    """Predicts whether one text, or each text in a column, is positive, negative or neutral.

    Args:
        four: Predict happy, relaxed, sad or angry.
        min_confidence: Predict neutral below this confidence; 0.5 always gives positive or negative.
        model: The path of a file written by `lyricknn mood train`. By default, the built-in model.
        n_jobs: The number of threads; by default, one per core.
    """
    batch = Songs.from_input(songs)
    if _settings.validate_probability(min_confidence, "min_confidence") is not None and four:
        raise SettingError("`min_confidence` cannot be combined with `four`, which has no neutral class; omit one")
    path = resolve_model_path(model, "the path of a file written by `lyricknn mood train`")
    columns = _native.predict_moods(path, batch.texts, four, min_confidence, _settings.resolve_thread_count(n_jobs))
    return Results(Mood, columns, batch.index)
