"""Runs the plugin in beets, with autotagging off so that nothing is fetched."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import REPO, run_cli, run_cli_json
from lyricknn import Classifier
from mediafile import MediaFile

FORMATS = ["mp3", "flac", "m4a", "ogg"]


@pytest.fixture(autouse=True)
def create_library(corpus, sandbox, monkeypatch, tmp_path):
    """Creates one album for each basis (lyrics, album tags, artist tags), and one without evidence."""
    country, rap = (corpus.lyrics[corpus.genre == genre].to_list() for genre in ("country", "hip-hop"))
    add_album("Ada Vale", "Roads", [(country[0], None), (country[1], "Unknown"), (country[3], None), (None, None)])
    add_album("Kilo", "Blocks", [(rap[0], "Boom Bap"), (rap[1], None)])
    add_album("Kilo", "Stairs", [(rap[2], None), (rap[3], None)])
    add_album("Hush", "Tides", [(None, None)])
    monkeypatch.setenv("BEETSDIR", str(tmp_path))
    write_config()


def add_album(artist, album, songs):
    directory = Path("music", artist, album)
    directory.mkdir(parents=True)
    for number, (lyrics, genre) in enumerate(songs):
        extension = FORMATS[number]
        file = MediaFile(
            shutil.copy(REPO / f"tests/fixtures/audio/silence.{extension}", directory / f"{number}.{extension}")
        )
        file.update({"artist": artist, "album": album, "title": f"{album} {number}", "lyrics": lyrics, "genre": genre})
        file.save()


def write_config(copy=False, **settings):
    import_config = {"autotag": False, "copy": copy, "quiet": True, "resume": False}
    config = {"plugins": ["lyricknn"], "directory": "library", "import": import_config, "lyricknn": settings}
    Path("config.yaml").write_text(json.dumps(config | {"paths": {"default": "$genres/$title"}}))


def run_beet(*arguments, stdin="", exit_status=0):
    process = subprocess.run(
        [sys.executable, "-m", "beets", *arguments], input=stdin, capture_output=True, text=True, check=False
    )
    assert (process.returncode, "Traceback" in process.stderr) == (exit_status, False), process.stderr
    return process.stdout + process.stderr


def list_database_genres(*flags):
    lines = run_beet("list", *flags, "-f", f"${'album' if flags else 'title'}=$genres").splitlines()
    return dict(line.split("=") for line in lines if "=" in line)


def list_files(directory="music"):
    return sorted(Path(directory).rglob("*.*"))


def read_file_genres(directory="music"):
    return {file.title: "; ".join(file.genres or []) for file in map(MediaFile, list_files(directory))}


def get_cli_genres():
    shutil.copytree("music", "copy")
    run_cli("tag", "copy", "--write")
    return read_file_genres("copy")


def test_plugin_and_cli_write_same_genres():
    expected = get_cli_genres()
    assert (expected["Roads 1"], expected["Stairs 0"], expected["Tides 0"]) == ("Country", "Boom Bap", "")
    run_beet("import", "music")
    assert "Gave 7 tracks a genre" in run_beet("lyricknn", stdin="y\n")
    assert list_database_genres() == read_file_genres() == expected
    assert list_database_genres("--album") == {
        "Roads": "Country",
        "Blocks": "Boom Bap",
        "Stairs": "Boom Bap",
        "Tides": "",
    }
    assert "No genres to fill in" in run_beet("lyricknn")


def test_pretend_and_declined_prompt_change_nothing():
    run_beet("import", "music")
    before = list_database_genres(), [file.read_bytes() for file in list_files()]
    preview = run_beet("lyricknn", "--pretend", "--yes")
    assert re.search(r"Ada Vale - Roads \(4 tracks\): Country, \d+%, by lyrics", preview)
    assert "Hush - Tides (1 track): no genre (no lyrics)" in preview
    run_beet("lyricknn", stdin="n\n")
    assert (list_database_genres(), [file.read_bytes() for file in list_files()]) == before


def test_query_limits_changes_but_not_evidence():
    run_beet("import", "music")
    before = read_file_genres()
    run_beet("lyricknn", "--yes", "--nowrite", "title:Stairs 0")
    assert list_database_genres() == before | {"Stairs 0": "Boom Bap"}
    assert list_database_genres("--album")["Stairs"] == ""
    assert read_file_genres() == before


def test_lyrics_and_album_genre_are_read_from_database(lyrics):
    run_beet("import", "music")
    run_beet("modify", "--yes", "--nowrite", "--nomove", "album:Tides", f"lyrics={lyrics}")
    run_beet("modify", "--yes", "--album", "--noinherit", "--nowrite", "--nomove", "album:Stairs", "genres=Drill")
    run_beet("lyricknn", "--yes")
    assert (read_file_genres()["Tides 0"], read_file_genres()["Stairs 1"]) == ("Country", "Drill")


def test_plugin_and_cli_share_provenance_tag():
    run_cli("tag", "music/Ada Vale", "--write")
    run_beet("import", "music")
    run_beet("lyricknn", "--yes")
    labelled_paths = [record["id"] for record in run_cli_json("words", "music") if record["label"]]
    assert labelled_paths == [str(Path("music/Kilo/Blocks/0.mp3"))]
    run_beet("modify", "--yes", "--nomove", "title:Blocks 0", ",", "title:Roads 0", "genres=Bluegrass")
    assert "No genres to fill in" in run_beet("lyricknn")
    run_beet("lyricknn", "--redo", "--yes", "Roads", ",", "Blocks")
    assert {genre for title, genre in read_file_genres().items() if title.startswith(("Roads", "Blocks"))} == {
        "Bluegrass"
    }


def test_unwritable_file_is_reported_and_unchanged():
    run_beet("import", "music")
    Path("music/Kilo/Stairs/0.mp3").unlink()
    assert "1 track could not be written" in run_beet("lyricknn", "--yes", exit_status=1)
    genres = list_database_genres()
    assert (genres["Stairs 0"], genres["Stairs 1"]) == ("", "Boom Bap")


def test_import_stage_runs_before_files_are_moved():
    expected, before = get_cli_genres(), read_file_genres()
    write_config(copy=True, auto=True)
    run_beet("import", "music/Kilo/Blocks")
    run_beet("import", "music/Ada Vale", "music/Hush", "music/Kilo/Stairs")
    assert list_database_genres() == expected
    assert Path("library/Country/Roads 3.ogg").exists()
    # beets writes no tags to files that it imports without autotagging.
    assert read_file_genres("library") == before
    run_beet("write")
    assert (read_file_genres("library"), read_file_genres()) == (expected, before)


def test_settings_select_model_and_threshold(corpus):
    Classifier("bayes").fit(corpus.lyrics, corpus.genre.replace("country", "twang")).save("mine.model")
    run_beet("import", "music")
    write_config(model="mine.model", min_confidence=0.3)
    assert "(4 tracks): twang" in run_beet("lyricknn", "-p").lower()
    assert "(4 tracks): no genre (unsure: " in run_beet("lyricknn", "-p", "--min-confidence", "1")
    assert "from 0 to 1" in run_beet("lyricknn", "--min-confidence", "70", exit_status=1)
    assert "absent.model" in run_beet("lyricknn", "--model", "absent.model", exit_status=1)


def test_documented_commands_add_and_remove_genres():
    run_beet("import", "music")
    commands = re.findall(r"^\$ beet (.*)", (REPO / "docs/beets.md").read_text(), re.MULTILINE)
    outputs = [run_beet(*shlex.split(arguments)) for arguments in commands]
    assert outputs[2].splitlines() == [f"Ada Vale - Roads {track}: Country" for track in range(4)]
    assert list_database_genres()["Roads 3"] == read_file_genres()["Roads 3"] == ""
    assert list_database_genres("--album")["Roads"] == ""


def test_predicted_album_genre_is_not_evidence():
    run_beet("import", "music")
    run_beet("lyricknn", "--yes")
    run_beet("modify", "--yes", "--nomove", "album:Roads", "genres=")
    assert re.fullmatch(r"Ada Vale - Roads .* by lyrics\nWould give 4 .*\n", run_beet("lyricknn", "-p", "album:Roads"))


def test_genre_only_in_file_is_kept_and_used_as_evidence():
    run_beet("import", "music")
    file = MediaFile("music/Kilo/Stairs/0.mp3")
    file.update({"genres": ["Grime"]})
    file.save()
    assert "kept Grime" in run_beet("lyricknn", "--yes")
    assert (read_file_genres()["Stairs 0"], read_file_genres()["Stairs 1"]) == ("Grime", "Grime")


@pytest.mark.parametrize(("name", "basis"), [("0.lrc", "lyrics"), ("Tides.cue", "album file")])
def test_sidecars_and_album_files_are_evidence(lyrics, name, basis):
    Path("music/Hush/Tides", name).write_text(lyrics if basis == "lyrics" else "REM GENRE Country\n")
    run_beet("import", "music")
    assert re.search(rf"Tides \(1 track\): Country, \d+%, by {basis}", run_beet("lyricknn", "--pretend"))


@pytest.mark.parametrize("flags", [[], ["--album"]])
def test_editing_genre_deletes_provenance(flags):
    run_beet("import", "music")
    run_beet("lyricknn", "--yes", "album:Stairs")
    run_beet("modify", "--yes", "--nomove", *flags, "album:Stairs", "genres=Grime")
    assert run_beet("list", "lyricknn_genre::.") == ""
    assert bool(run_beet("list", "--album", "lyricknn_album_genre::.")) == (not flags)
    assert not any(b"LYRICKNN_GENRE" in file.read_bytes() for file in list_files("music/Kilo/Stairs"))


def test_imported_prediction_is_not_evidence_on_album():
    run_cli("tag", "music/Ada Vale", "--write")
    run_beet("import", "music")
    run_beet("modify", "--yes", "--nomove", "lyricknn_genre::.", "genres=", "lyricknn_genre!")
    assert re.match(r"Ada Vale - Roads .* by lyrics\n", run_beet("lyricknn", "-p", "album:Roads"))


def test_genres_joined_by_id3v23_are_recognised_as_predicted():
    Path("config.yaml").write_text(json.dumps(json.loads(Path("config.yaml").read_text()) | {"id3v23": True}))
    run_beet("import", "music")
    run_beet("modify", "--yes", "--album", "--noinherit", "--nowrite", "--nomove", "Tides", "genres=Folk; Country")
    run_beet("lyricknn", "--yes", "album:Tides")
    [record] = run_cli_json("tag", "music/Hush", "--redo")
    assert (record["old"], record["basis"]) == ("Folk/Country", None)
