"""Columnar results for many songs."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, get_args, get_type_hints, overload

if TYPE_CHECKING:
    import pandas
    import polars

Row = TypeVar("Row")
_MAX_REPR_ROWS = 5


class Results(Sequence[Row], Generic[Row]):
    """A sequence of rows stored as columns: `results[0]` is a row, and `results["genre"]` is a column."""

    def __init__(
        self,
        row_type: type[Row],
        arguments: Mapping[str, Sequence[Any]],
        index: Any = None,
        extra_columns: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        """`arguments` has one column per parameter of `row_type`. The columns are its fields, then `extra_columns`.

        An extra column holds floats, unless `row_type` has a parameter with its name.
        """
        self._row_type = cast(Any, row_type)
        self._arguments = arguments
        self._index = index
        self._columns = {field.name: arguments[field.name] for field in dataclasses.fields(self._row_type)}
        self._columns.update(extra_columns or {})

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> list[Row]: ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, str):
            return list(self._columns[key])
        if isinstance(key, slice):
            return [self[row] for row in range(len(self))[key]]
        row = range(len(self))[key]
        return self._row_type(**{name: column[row] for name, column in self._arguments.items()})

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Results | list) else NotImplemented

    def __repr__(self) -> str:
        rows = [f"  {row!r}," for row in self[:_MAX_REPR_ROWS]]
        ellipsis = [f"  … {len(self) - _MAX_REPR_ROWS} more"] if len(self) > _MAX_REPR_ROWS else []
        return "\n".join(["Results([", *rows, *ellipsis, "])"])

    def to_dict(self) -> dict[str, list[Any]]:
        """Returns each column as a list."""
        return {name: self[name] for name in self._columns}

    def to_pandas(self) -> "pandas.DataFrame":
        """Returns a data frame that has the index of the input, if that was a pandas column."""
        import pandas

        columns: dict[str, Any] = self.to_dict()
        for name, column_type in self._get_nullable_types().items():
            if column_type is float:
                columns[name] = pandas.Series(columns[name], dtype="float64").to_numpy()
            elif column_type is not str and any(type(value) in (int, bool) for value in columns[name]):
                # pandas would convert integers to floats in a column with a missing value.
                columns[name] = pandas.array(columns[name]) if None in columns[name] else columns[name]
        return pandas.DataFrame(columns, index=self._index)

    def to_polars(self) -> "polars.DataFrame":
        """Returns a data frame with the rows in input order."""
        import polars

        polars_types = {float: polars.Float64, str: polars.String, int: polars.Int64}
        overrides = {
            name: polars_types[column_type]
            for name, column_type in self._get_nullable_types().items()
            if column_type in polars_types
        }
        return polars.DataFrame(self.to_dict(), schema_overrides=overrides)

    def _get_nullable_types(self) -> dict[str, Any]:
        """Returns the declared type of each nullable column, which cannot be inferred if all values are missing."""
        hints = get_type_hints(self._row_type.__init__) | get_type_hints(self._row_type)
        union_members = {name: get_args(hints.get(name, float | None)) for name in self._columns}
        return {name: members[0] if type(None) in members else None for name, members in union_members.items()}


@dataclasses.dataclass(frozen=True)
class FloatMatrix(Sequence[Any]):
    """A row-major `float32` matrix in which NaN is a missing value. A row is converted to a dictionary on access."""

    column_keys: list[Any]
    buffer: bytes

    def __len__(self) -> int:
        return len(self._get_values()) // len(self.column_keys)

    def __getitem__(self, row: Any) -> Any:
        start = range(len(self))[row] * len(self.column_keys)
        pairs = zip(self.column_keys, self._get_values()[start : start + len(self.column_keys)], strict=True)
        return {key: value for key, value in pairs if not isnan(value)}

    def get_column(self, index: int) -> list[float | None]:
        return [None if isnan(value) else value for value in self._get_values()[index :: len(self.column_keys)]]

    def _get_values(self) -> "memoryview[float]":
        return memoryview(self.buffer).cast("f")
