"""Tests for `fetch_lyrics`, against a mock server on the loopback interface."""

import datetime

import lyricknn
import pandas as pd
import pytest
from conftest import LrclibMock

LYRICS = "Gravel road and a pickup truck\nWhiskey on the porch tonight"


@pytest.fixture
def server(monkeypatch):
    songs = [
        {"artist": "Ada Vale", "title": "Roads", "duration": 200, "lyrics": LYRICS},
        {"artist": "Ada Vale", "title": "Interlude", "instrumental": True},
    ]
    with LrclibMock(songs) as mock:
        monkeypatch.setenv("LYRICKNN_LRCLIB_URL", mock.url)
        yield mock


def test_columns_are_fetched_in_order_and_cached(server):
    titles = pd.Series(["Roads", "Roads", "Interlude", None], index=list("abcd"))
    for _ in range(2):
        frame = lyricknn.fetch_lyrics("Ada Vale", titles, durations=[201, 230, None, None]).to_pandas()
        assert frame.lyrics["a"] == LYRICS
        assert frame.reason["b":].to_list() == ["no lyrics", "instrumental", "no lyrics"]
        assert server.request_count == 3


def test_single_track_returns_single_result(server):
    for _ in range(2):
        result = lyricknn.fetch_lyrics("Ada Vale", "Roads", durations=datetime.timedelta(seconds=200), cache=False)
        assert result == lyricknn.FetchedLyrics(LYRICS, None)
    assert server.request_count == 2


def test_failure_gives_reason_and_warning(server):
    with pytest.warns(lyricknn.FetchWarning, match="HTTP 404"):
        result = lyricknn.fetch_lyrics("Ada Vale", "Roads", lrclib_url=f"{server.url}/wrong")
    assert result.reason == "fetch failed"


def test_invalid_arguments_are_rejected_before_any_request(server):
    with pytest.raises(lyricknn.SongsError, match="`artists` has 2 values"):
        lyricknn.fetch_lyrics(["Ada Vale", "Bo Reed"], ["Roads"])
    with pytest.raises(lyricknn.SongsError, match="3:20"):
        lyricknn.fetch_lyrics("Ada Vale", ["Roads"], durations=["3:20"])
    with pytest.raises(lyricknn.SettingError, match="lrclib_url"):
        lyricknn.fetch_lyrics("Ada Vale", "Roads", lrclib_url="not a URL")
    assert server.request_count == 0
