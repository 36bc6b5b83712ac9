"""Fetches lyrics from an LRCLIB server."""

import datetime
import numbers
import warnings
from dataclasses import dataclass
from typing import Any, overload

from . import _native
from ._columns import Column, Text, is_missing, is_scalar, to_list
from ._results import Results
from .errors import FetchWarning, SongsError


@dataclass(frozen=True)
class FetchedLyrics:
    """The lyrics of a track, or the reason why there are none."""

    # LRC if the server has timestamps, and otherwise plain text.
    lyrics: str | None
    # "no lyrics", "instrumental" or "fetch failed".
    reason: str | None


@overload
def fetch_lyrics(
    artists: Text,
    titles: Text,
    *,
    albums: Text = None,
    durations: float | datetime.timedelta | None = None,
    lrclib_url: str | None = None,
    cache: bool = True,
) -> FetchedLyrics: ...
@overload
def fetch_lyrics(
    artists: Text | Column,
    titles: Column,
    *,
    albums: Text | Column = None,
    durations: Column | None = None,
    lrclib_url: str | None = None,
    cache: bool = True,
) -> Results[FetchedLyrics]: ...
def fetch_lyrics(
    artists: Text | Column,
    titles: Text | Column,
    *,
    albums: Text | Column = None,
    durations: float | datetime.timedelta | Column | None = None,
    lrclib_url: str | None = None,
    cache: bool = True,
) -> FetchedLyrics | Results[FetchedLyrics]:
    """Fetches the lyrics of one track, or of each title in a list or a column, from LRCLIB.

    This sends each track's artist, title, and duration or album to the server. A track whose request fails gets the
    reason "fetch failed" and is not cached, and a `FetchWarning` states the cause.

    Args:
        artists: One artist per title, or one for all titles.
        titles: A track with no artist or no title is not looked up.
        albums: One album per title, or one for all titles.
        durations: In seconds, or as `timedelta`. A record whose duration differs by over 2 seconds is rejected.
        lrclib_url: The root of the server. The default is `LYRICKNN_LRCLIB_URL`, or else https://lrclib.net.
        cache: Whether to read and write the command's on-disk cache.
    """
    title_values = [titles] if is_scalar(titles) else to_list(titles, "titles")
    track_count = len(title_values)
    tracks = [
        (_to_name(artist), _to_name(title), _to_name(album) or None, _to_seconds(duration))
        for artist, title, album, duration in zip(
            _broadcast_values(artists, "artists", track_count),
            title_values,
            _broadcast_values(albums, "albums", track_count),
            _broadcast_values(durations, "durations", track_count),
            strict=True,
        )
    ]
    columns, messages = _native.fetch_lyrics(tracks, lrclib_url, cache)
    for message in messages:
        warnings.warn(message, FetchWarning, stacklevel=2)
    # A list's `index` is a method, and a pandas column's is its row labels.
    index = getattr(titles, "index", None)
    results = Results(FetchedLyrics, columns, None if callable(index) else index)
    return results[0] if is_scalar(titles) else results


def _broadcast_values(values: object, parameter_name: str, track_count: int) -> list[Any]:
    if is_scalar(values) or isinstance(values, datetime.timedelta):
        return [values] * track_count
    value_list = to_list(values, parameter_name)
    if len(value_list) != track_count:
        raise SongsError(f"`{parameter_name}` has {len(value_list)} values for {track_count} titles; pass one for each")
    return value_list


def _to_name(value: object) -> str:
    return "" if is_missing(value) else str(value)


def _to_seconds(duration: object) -> float | None:
    if is_missing(duration):
        return None
    if isinstance(duration, datetime.timedelta):
        return duration.total_seconds()
    if not isinstance(duration, numbers.Real):
        raise SongsError(f"`durations` contains {duration!r}; pass a number of seconds or a timedelta")
    return float(duration)
