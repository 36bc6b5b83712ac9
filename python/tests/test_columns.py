"""The accepted input types, the result types, and the errors for invalid input."""

import pickle
from pathlib import Path

import lyricknn
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

FUNCTIONS = [lyricknn.classify, lyricknn.mood, lyricknn.explain]
COLUMN_FACTORIES = {
    "tuple": tuple,
    "generator": iter,
    "array": lambda texts: np.array(texts, dtype=object),
    "matrix": lambda texts: np.array(texts, dtype=object).reshape(-1, 1),
    "pandas": pd.Series,
    "pandas string": lambda texts: pd.Series(texts, dtype="string"),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "pandas frame": lambda texts: pd.DataFrame({"lyrics": texts}),
    "polars": pl.Series,
    "polars frame": lambda texts: pl.DataFrame({"lyrics": texts}),
    "arrow": lambda texts: pa.chunked_array([texts]),
}


@pytest.mark.parametrize("column_type", COLUMN_FACTORIES)
def test_all_column_types_give_equal_results(lyrics, column_type):
    results = lyricknn.classify(COLUMN_FACTORIES[column_type]([lyrics, None]))
    assert results == [lyricknn.classify(lyrics), lyricknn.classify("")]
    assert results["reason"] == [None, "empty"]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_missing_and_invalid_values_do_not_abort_batch(function, lyrics):
    missing = [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, " "]
    results = function([*missing, 1999, lyrics + "\udc80", np.str_(lyrics)])
    assert results["reason"][: len(missing)] == ["empty"] * len(missing)
    assert results["reason"][-3:] == [function("1999").reason, None, None]
    assert function(None).reason == "empty"


@pytest.mark.parametrize("function", [*FUNCTIONS, lambda songs: lyricknn.similar(songs, ["cold beer on a dirt road"])])
@pytest.mark.parametrize("lyrics_mask", [[], [False], [False] * 101 + [True]])
def test_results_convert_to_data_frames(function, lyrics_mask, lyrics):
    results = function([lyrics if has_lyrics else None for has_lyrics in lyrics_mask])
    names = list(results.to_dict())
    pandas_frame, polars_frame = results.to_pandas(), results.to_polars()
    assert list(pandas_frame) == polars_frame.columns == names
    assert len(pandas_frame) == len(results) == len(lyrics_mask)
    assert polars_frame.to_dict(as_series=False) == results.to_dict()
    float_column = "score" if "score" in names else "confidence"
    assert (pandas_frame[float_column].dtype, polars_frame[float_column].dtype) == (np.float64, pl.Float64)
    assert pickle.loads(pickle.dumps(results)) == results
    if lyrics_mask:
        assert list(pd.DataFrame(results)) == pl.DataFrame(results, infer_schema_length=None).columns == names


def test_result_frame_keeps_input_index(corpus):
    subset = corpus[corpus.genre == "hip-hop"].iloc[::-3]
    joined = subset.join(lyricknn.classify(subset.lyrics).to_pandas()[["confidence"]])
    assert joined.confidence.to_list() == [lyricknn.classify(text).confidence for text in subset.lyrics]


@pytest.mark.parametrize(
    ("songs", "message"),
    [
        (Path("song.txt"), "read_text"),
        ([b"la la"], "item 0 of `songs` is of type bytes; decode"),
        (["la", ["la", "la"]], "item 1 of `songs` is of type list"),
        ({"a": "la"}, "list or a column"),
        (pd.DataFrame({"title": ["a"], "lyrics": ["b"]}), "one column"),
        (pl.DataFrame({"title": ["a"], "lyrics": ["b"]}), "one column"),
    ],
)
def test_non_text_input_raises_songs_error(songs, message):
    with pytest.raises(lyricknn.SongsError, match=message):
        lyricknn.classify(songs)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lyricknn.classify, {"min_confidence": 70}, "from 0 to 1"),
        (lyricknn.classify, {"min_confidence": 0.7, "multi_label": True}, "cannot be combined"),
        (lyricknn.classify, {"n_jobs": 0}, "n_jobs"),
        (lyricknn.classify, {"model": 3}, "fitted Classifier"),
        (lyricknn.mood, {"four": True, "min_confidence": 0.7}, "cannot be combined"),
        (lyricknn.mood, {"model": lyricknn.Classifier()}, "mood train"),
        (lyricknn.explain, {"words": -1}, "positive integer"),
        (lyricknn.similar, {}, "pass a `collection`"),
        (lyricknn.similar, {"collection": ["dirt road"], "other_artists": True}, "artists"),
    ],
)
def test_invalid_parameter_raises_setting_error(function, options, message):
    with pytest.raises(lyricknn.SettingError, match=message):
        function("cold beer on a dirt road", **options)


def test_library_errors_map_to_exception_types(fitted_classifier):
    with pytest.raises(FileNotFoundError) as exception_info:
        lyricknn.Classifier.open("absent.model")
    assert exception_info.value.filename == "absent.model"
    fitted_classifier.save("complete.model")
    Path("truncated.model").write_bytes(Path("complete.model").read_bytes()[:1000])
    with pytest.raises(lyricknn.ModelFileError, match="truncated.model"):
        lyricknn.classify("la", model="truncated.model")
    with pytest.raises(lyricknn.ModelFileError):
        lyricknn.mood("la", model="complete.model")
    with pytest.raises(lyricknn.UnusableError, match="give `against` one of .* pop, ") as exception_info:
        lyricknn.explain("la", against="pap")
    assert type(pickle.loads(pickle.dumps(exception_info.value))) is lyricknn.UnusableError
