from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Self, TypeAlias, TypedDict, final, type_check_only

__all__ = [
    "VERSION",
    "Model",
    "SimilarityIndex",
    "Track",
    "explain_songs",
    "fetch_lyrics",
    "normalise_genre_name",
    "plan_albums",
    "predict_moods",
    "render_explanation_html",
    "run_cli",
    "score_tracks",
]

_Path: TypeAlias = str | PathLike[str]
# Lyrics, artist and title.
_Song: TypeAlias = tuple[str, str | None, str | None]
# Genres, lyrics, artist and sample weight.
_TrainingSong: TypeAlias = tuple[list[str], str, str | None, float | None]

VERSION: str

@type_check_only
class PredictionColumns(TypedDict):
    names: list[str]
    genres: list[int | None]
    confidences: list[float | None]
    reasons: list[str | None]
    languages: list[str | None]
    label_sets: list[list[int]]
    probabilities: bytes

@type_check_only
class FeatureColumns(TypedDict):
    word_counts: list[int | None]
    values: bytes

@type_check_only
class ExplanationDetails(TypedDict):
    genre: str
    confidence: float
    ranking: list[tuple[str, float]]
    against: str | None
    basis: str
    lead: float | None
    parts: list[tuple[str, float]]
    words_for: list[str]
    words_against: list[str]
    words: list[tuple[str, int, float, bool]]
    lines: list[tuple[str, float]]
    neighbours: list[tuple[str, str | None, str | None, float, float]]
    cautions: list[str]

@type_check_only
class Album(TypedDict):
    artist: str | None
    title: str | None
    genres: list[str]
    confidence: float | None
    basis: str | None
    conflict: str | None
    reason: str | None
    tracks: list[int]

@final
class Model:
    def __new__(cls, bytes: bytes, fallback: tuple[bytes, bool, bool] | None = None) -> Self: ...
    @staticmethod
    def builtin() -> Model: ...
    @staticmethod
    def open(path: _Path) -> Model: ...
    @staticmethod
    def train(songs: Sequence[_TrainingSong], parameters: dict[str, Any], thread_count: int) -> Model: ...
    def save(self, path: _Path) -> None: ...
    def __deepcopy__(self, _memo: object) -> Self: ...
    @property
    def genres(self) -> list[str]: ...
    @property
    def song_counts(self) -> list[int]: ...
    @property
    def method(self) -> str: ...
    @property
    def k(self) -> int: ...
    @property
    def feature_names(self) -> list[str]: ...
    @property
    def feature_defaults(self) -> list[float]: ...
    def classify(
        self,
        songs: Sequence[str],
        artists: Sequence[str | None],
        min_confidence: float,
        is_multi_label: bool,
        thread_count: int,
    ) -> PredictionColumns: ...
    def extract_features(self, songs: Sequence[str], thread_count: int) -> FeatureColumns: ...

@final
class SimilarityIndex:
    def __new__(cls, songs: Sequence[_Song], thread_count: int) -> Self: ...
    def search(
        self, songs: Sequence[_Song], are_members: bool, top: int, other_artists: bool, thread_count: int
    ) -> dict[str, list[Any]]: ...

@final
class Track:
    @property
    def is_blank(self) -> bool: ...

def explain_songs(
    model: Model, songs: Sequence[str], against: str | None, top_word_count: int, thread_count: int
) -> list[ExplanationDetails | str]: ...
def render_explanation_html(model: Model, song: str, against: str | None, show_slurs: bool) -> str | None: ...
def normalise_genre_name(label: str) -> str: ...
def fetch_lyrics(
    tracks: Sequence[tuple[str, str, str | None, float | None]], lrclib_url: str | None, cache: bool
) -> tuple[dict[str, list[Any]], list[str]]: ...
def score_tracks(
    model: Model, tags: Sequence[Mapping[str, object]], lyrics: Sequence[str], threads: int
) -> list[Track]: ...
def predict_moods(
    model_path: _Path | None, songs: Sequence[str], is_four_class: bool, min_confidence: float | None, thread_count: int
) -> dict[str, list[Any]]: ...
def plan_albums(model: Model, tracks: Sequence[Track], policy: dict[str, Any], threads: int) -> list[Album]: ...
def run_cli(library_path: _Path, arguments: Sequence[str]) -> int: ...
