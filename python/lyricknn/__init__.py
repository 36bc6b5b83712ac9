"""Predicts and explains a song's genre from its lyrics, predicts its mood, exports features and finds similar songs.

`classify`, `explain`, `features`, `mood` and `similar` take one text or many. `Classifier` trains on your own labels.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION
from .errors import Error, FetchWarning, ModelFileError, NoAnswerWarning, SettingError, SongsError, UnusableError

__version__: str = VERSION
__all__ = [
    "Answer",
    "Classifier",
    "Error",
    "Explanation",
    "Features",
    "FetchWarning",
    "FetchedLyrics",
    "Line",
    "Match",
    "ModelFileError",
    "Mood",
    "Neighbour",
    "NoAnswerWarning",
    "Results",
    "SettingError",
    "SimilarityIndex",
    "SongsError",
    "UnusableError",
    "Word",
    "classify",
    "explain",
    "features",
    "fetch_lyrics",
    "mood",
    "similar",
]

if TYPE_CHECKING:
    from ._classify import Answer, classify
    from ._estimator import Classifier
    from ._explain import Explanation, Line, Neighbour, Word, explain
    from ._features import Features, features
    from ._fetch import FetchedLyrics, fetch_lyrics
    from ._mood import Mood, mood
    from ._results import Results
    from ._similar import Match, SimilarityIndex, similar
else:
    # Imported lazily, so that the command starts quickly and only `Classifier` imports scikit-learn.
    _NAMES_BY_MODULE = {
        "._classify": ["Answer", "classify"],
        "._estimator": ["Classifier"],
        "._explain": ["Explanation", "Line", "Neighbour", "Word", "explain"],
        "._features": ["Features", "features"],
        "._fetch": ["FetchedLyrics", "fetch_lyrics"],
        "._mood": ["Mood", "mood"],
        "._results": ["Results"],
        "._similar": ["Match", "SimilarityIndex", "similar"],
    }

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(module, __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
