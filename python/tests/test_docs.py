"""The code in docs/python.md runs."""

import re
import runpy
import shutil
from pathlib import Path

from conftest import REPO


def test_all_examples_run(corpus):
    for directory in ("examples", "genres"):
        shutil.copytree(REPO / directory, directory)
    lines = [f"__label__{song.genre} {' '.join(song.lyrics.lower().split())}\n" for song in corpus.itertuples()]
    Path("train.txt").write_text("".join(lines))
    blocks = re.findall(r"```python\n(.*?)```", (REPO / "docs/python.md").read_text(), re.DOTALL)
    assert len(blocks) >= 5
    Path("examples.py").write_text("\n".join(blocks))
    runpy.run_path("examples.py")
