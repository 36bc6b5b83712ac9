"""Similarity search over lyrics."""

from dataclasses import dataclass
from typing import Any

from . import _native, _settings
from ._columns import Column, Songs, Text
from ._results import Results
from .errors import SettingError


@dataclass(frozen=True)
class Match:
    """A song of the collection that is similar to a query. A query with no match has one row with only `id` and `reason`."""

    # A song's id is its label in a pandas index, or else its integer index.
    id: Any
    # 1 for the most similar song.
    rank: int | None
    similar_id: Any
    # From 0 to 1.
    score: float | None
    artist: str | None
    title: str | None
    # `duplicate` or `cover`, if it is the same song.
    relation: str | None
    shared_words: list[str]
    reason: str | None


class SimilarityIndex:
    """A collection that is indexed once, for many calls of `similar`. Songs with no usable lyrics are skipped."""

    def __init__(
        self, songs: Column, *, artists: Text | Column = None, titles: Text | Column = None, n_jobs: int | None = None
    ) -> None:
        self._songs = Songs.from_column(songs, "collection")
        self._artists = self._songs.broadcast_strings(artists, "artists")
        self._titles = self._songs.broadcast_strings(titles, "titles")
        self._build_index(n_jobs)

    def _build_index(self, n_jobs: int | None) -> None:
        songs = list(zip(self._songs.texts, self._artists, self._titles, strict=True))
        self._native = _native.SimilarityIndex(songs, _settings.resolve_thread_count(n_jobs))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build_index(None)


def similar(
    songs: Text | Column,
    collection: SimilarityIndex | Column | None = None,
    *,
    top: int = 10,
    artists: Text | Column = None,
    other_artists: bool = False,
    n_jobs: int | None = None,
) -> Results[Match]:
    """Lists the songs of a collection that are most similar to one text, or to each text in a column.

    Args:
        collection: A list, a column or a `SimilarityIndex`. By default, each song is compared with the others.
        top: The maximum number of matches per song.
        artists: The artists of `songs`. Pass the collection's artists to `SimilarityIndex`.
        other_artists: Exclude matches by the song's own artist.
        n_jobs: The number of threads; by default, one per core.
    """
    queries, top = Songs.from_input(songs), _settings.validate_count(top, "top")
    query_artists = queries.broadcast_strings(artists, "artists")
    if collection is None and queries.is_scalar:
        raise SettingError("`songs` is a single text and `collection` is None; pass a `collection` to search")
    if isinstance(collection, SimilarityIndex):
        index, members = collection, collection._songs
    else:
        members = queries if collection is None else Songs.from_column(collection, "collection")
        index = SimilarityIndex(
            members.texts, artists=query_artists if members.texts == queries.texts else None, n_jobs=n_jobs
        )
    are_members = not queries.is_scalar and members.texts == queries.texts
    if are_members and artists is None:
        query_artists = index._artists
    if other_artists and queries.texts and not (any(query_artists) and any(index._artists)):
        raise SettingError("`other_artists` requires `artists`, both here and in the collection's SimilarityIndex")

    query_tuples = [(text, artist, None) for text, artist in zip(queries.texts, query_artists, strict=True)]
    columns = index._native.search(
        query_tuples, are_members, top, other_artists, _settings.resolve_thread_count(n_jobs)
    )
    columns["id"] = _to_ids(columns["id"], queries)
    columns["similar_id"] = _to_ids(columns["similar_id"], members)
    return Results(Match, columns)


def _to_ids(row_indexes: list[int | None], songs: Songs) -> list[Any]:
    if songs.index is None:
        return row_indexes
    labels = songs.index.to_list()
    return [None if row_index is None else labels[row_index] for row_index in row_indexes]
