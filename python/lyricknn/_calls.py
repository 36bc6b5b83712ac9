"""A decorator for functions that return one row for one text, and `Results` for many."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, cast, overload

from ._columns import Column, Text, is_scalar
from ._results import Results, Row

Options = ParamSpec("Options")


class ScalarOrBatchFunction(Protocol[Options, Row]):
    @overload
    def __call__(self, songs: Text, *args: Options.args, **options: Options.kwargs) -> Row: ...
    @overload
    def __call__(self, songs: Column, *args: Options.args, **options: Options.kwargs) -> Results[Row]: ...


def unwrap_scalar_result(
    function: Callable[Concatenate[Text | Column, Options], Results[Row]],
) -> ScalarOrBatchFunction[Options, Row]:
    """Makes `function` return its only row if `songs` is a scalar."""

    @functools.wraps(function)
    def wrapper(songs: Text | Column, *args: Any, **options: Any) -> Row | Results[Row]:
        results = function(songs, *args, **options)
        return results[0] if is_scalar(songs) else results

    return cast("ScalarOrBatchFunction[Options, Row]", wrapper)
