"""Shared fixtures. The tests import the installed wheel, and compare it with the command in that wheel."""

import json
import os
import runpy
import subprocess
import sysconfig
from pathlib import Path

import lyricknn
import pandas as pd
import pytest

REPO = Path(__file__).resolve().parents[2]
CLI_PATH = Path(sysconfig.get_path("scripts")) / "lyricknn"
LrclibMock = runpy.run_path(str(REPO / "benches/lrclib_mock.py"))["LrclibMock"]


@pytest.fixture(scope="session")
def empty_server():
    """The default LRCLIB server and the proxy of every test, so that no test reaches another host."""
    with LrclibMock([]) as mock:
        yield mock


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch, empty_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith(("LYRICKNN_", "XDG_", "BEETS"))]:
        monkeypatch.delenv(name)
    for name in ["LYRICKNN_LRCLIB_URL", "ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"]:
        monkeypatch.setenv(name, empty_server.url)
    for name in ["NO_PROXY", "no_proxy"]:
        monkeypatch.setenv(name, "127.0.0.1")


@pytest.fixture(scope="session")
def corpus():
    """The 48 sample songs in `genres`."""
    files = sorted((REPO / "genres").glob("*/*.txt"))
    rows = [(*file.stem.split(" - ", 1), file.parent.name, file.read_text()) for file in files]
    return pd.DataFrame(rows, columns=["artist", "title", "genre", "lyrics"])


@pytest.fixture(scope="session")
def lyrics():
    return (REPO / "examples/song.txt").read_text()


@pytest.fixture(scope="session")
def fitted_classifier(corpus):
    return lyricknn.Classifier().fit(corpus.lyrics, corpus.genre, groups=corpus.artist)


def run_cli(*arguments):
    process = subprocess.run([CLI_PATH, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    return process.stdout


def run_cli_json(*arguments):
    return [json.loads(line) for line in run_cli(*arguments, "--format", "json").splitlines()]


def write_table(frame, path="songs.jsonl"):
    frame.to_json(path, orient="records", lines=True)
    return path


def approx_printed(value):
    """Matches a value that the command rounded to three decimals."""
    return None if value is None else pytest.approx(value, abs=0.00051)
