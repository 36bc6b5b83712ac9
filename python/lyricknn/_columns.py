"""Converts lists, arrays, and pandas, polars and Arrow columns to lists."""

import math
import numbers
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeGuard

from .errors import SongsError

# None, NaN and pandas.NA are missing values.
Text: TypeAlias = str | float | None
Column: TypeAlias = Iterable[Any]


@dataclass(frozen=True)
class Songs:
    """The lyrics of one or more songs. A missing value is an empty string."""

    texts: list[str]
    # The index of a pandas input, so that the results align with its data frame.
    index: Any
    is_scalar: bool

    @classmethod
    def from_input(cls, songs: Text | Column, name: str = "songs") -> Self:
        """`name` is the parameter's name, for error messages."""
        if is_scalar(songs):
            return cls([_to_text(songs, name, 0)], None, True)
        values = to_list(songs, name)
        texts = [value if type(value) is str else _to_text(value, name, row) for row, value in enumerate(values)]
        pandas = sys.modules.get("pandas")
        index = songs.index if pandas and isinstance(songs, pandas.Series | pandas.DataFrame) else None
        return cls(texts, index, False)

    @classmethod
    def from_column(cls, column: Column, name: str) -> Self:
        songs = cls.from_input(column, name)
        if songs.is_scalar:
            raise SongsError(f"`{name}` is a scalar; pass a list or a column of lyrics")
        return songs

    def broadcast_strings(self, values: Text | Column, name: str) -> list[str | None]:
        """Returns one string or None per song. A scalar applies to all songs."""
        if isinstance(values, str) or is_missing(values):
            values = [values] * len(self.texts)
        return [None if is_missing(value) else str(value) for value in self.to_aligned_list(values, name)]

    def to_aligned_list(self, column: object, name: str) -> list[Any]:
        """Converts `column` to a list, which must have one value per song."""
        values = to_list(column, name)
        if len(values) != len(self.texts):
            raise SongsError(f"`{name}` has {len(values)} values for {len(self.texts)} songs; pass one per song")
        return values


def is_scalar(value: object) -> TypeGuard[Text]:
    return isinstance(value, str | numbers.Number) or is_missing(value)


def to_list(column: Any, name: str) -> list[Any]:
    if isinstance(column, str | bytes | Mapping | set | frozenset) or not isinstance(column, Iterable):
        hint = _get_conversion_hint(column, "pass a list or a column")
        raise SongsError(f"`{name}` is of type {type(column).__name__}; {hint}")
    shape = getattr(column, "shape", ())
    if len(shape) > 1:
        if tuple(shape[1:]) != (1,):
            raise SongsError(f"`{name}` has the shape {shape}; pass one column, such as frame['lyrics']")
        import numpy

        column = numpy.asarray(column)[:, 0]
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def is_missing(value: object) -> bool:
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational):
        return math.isnan(value)
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def _to_text(value: object, name: str, row: int) -> str:
    if is_missing(value):
        return ""
    # A spreadsheet converts a text such as 1999 to a number.
    if isinstance(value, str | numbers.Number):
        return value if isinstance(value, str) else str(value)
    hint = _get_conversion_hint(value, "pass each song's lyrics as one string")
    raise SongsError(f"item {row} of `{name}` is of type {type(value).__name__}; {hint}")


def _get_conversion_hint(value: object, default_hint: str) -> str:
    if isinstance(value, os.PathLike):
        return "pass the file's contents, as returned by path.read_text()"
    return "decode it first" if isinstance(value, bytes) else default_hint
