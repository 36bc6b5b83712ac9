"""Measures `lyricknn tag` on libraries built from real songs: its threshold, its accuracy and its speed.

Usage: library.py LYRICKNN [threshold] [accuracy] [speed]
`threshold` trains one model per fold, with the word vectors in the file WORD_VECTORS if that variable is set.
"""

import gzip
import json
import os
import random
import sys
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from lrclib_mock import LrclibMock
from timing import SHARED_DIRECTORY, print_table, time_command, time_once

SILENCE = (Path(__file__).resolve().parents[1] / "tests/fixtures/audio/silence.mp3").read_bytes()
FOLD_COUNT = 2
NOISE_DRAW_COUNT = 5
THRESHOLDS = [hundredths / 100 for hundredths in range(50, 62)]
MIN_FILL_RATE = 0.8
MIN_ACCEPTABLE_SHARE = 0.25
# As in models/rebuild-genres.
TRAINING_FLAGS = ("--label-column", "shares", "--no-fold", "--language", "en", "--balance-languages")
TIMED_TRACK_COUNT = 100_000
ROCK_GENRES = ("rock", "punk", "metal")
# The last two are not classes of the model.
WRONG_TAGS = (
    *ROCK_GENRES,
    *("pop", "hip-hop", "r&b", "country", "folk", "jazz", "blues", "reggae", "electronic", "christian", "latin"),
    *("classical", "world"),
)
# The last four are in none of lyricknn's lists.
JUNK_TAGS = ("Skit", "Intro", "Bonus Track", "Favorites", "2019", "Other", "Road Trip", "320kbps", "Imported", "Mix 3")
MUTAGEN_SCRIPT = (
    "import mutagen, pathlib, sys\nfor path in pathlib.Path(sys.argv[1]).rglob('*.mp3'): mutagen.File(path)"
)
METRIC_COLUMNS = ["Albums", "Filled", "Acceptable", "Majority genre", "Mean confidence"]

Song = dict[str, Any]
Artists = list[list[Song]]


@dataclass(frozen=True)
class Track:
    song: Song
    album: str
    genre: str = ""
    has_lyrics: bool = True


@dataclass(frozen=True)
class AlbumResult:
    """The proposal for an album's blank tracks. `genre` is empty if nothing would be written."""

    song: Song
    genre: str
    confidence: float
    basis: str

    @property
    def covered_genres(self) -> Sequence[str]:
        return ROCK_GENRES if self.genre == "rock" else [self.genre]

    @property
    def is_acceptable(self) -> bool:
        return sum(float(self.song["shares"].get(genre, 0)) for genre in self.covered_genres) >= MIN_ACCEPTABLE_SHARE


def load_artists(corpus: str, split: str) -> Artists:
    artists = defaultdict(list)
    with gzip.open(SHARED_DIRECTORY / "data" / corpus / f"{split}.jsonl.gz", "rt") as lines:
        for index, song in enumerate(map(json.loads, lines)):
            # A lookup needs a title, which some sources lack.
            artists[song.get("artist")].append(song | {"title": song.get("title") or f"Song {index}"})
    return list(artists.values())


def filter_labelled(artists: Artists) -> Artists:
    return [songs for songs in artists if songs[0].get("artist") and songs[0].get("genre")]


def select_albums(artists: Artists) -> Artists:
    """Returns the first ten songs of each artist who has at least eight."""
    return [songs[:10] for songs in filter_labelled(artists) if len(songs) >= 8]


def build_untagged_albums(artists: Artists) -> list[Track]:
    return [Track(song, "Album") for songs in select_albums(artists) for song in songs]


def build_untagged_singles(artists: Artists) -> list[Track]:
    return [Track(songs[0], "") for songs in filter_labelled(artists)]


def draw_noisy_tag(song: Song, rng: random.Random) -> str:
    """Returns a wrong genre with probability 0.1, junk with probability 0.1, and else the artist's genre."""
    wrong_tags = [genre for genre in WRONG_TAGS if genre not in song["shares"]]
    return str(rng.choice(rng.choices([wrong_tags, JUNK_TAGS, [song["genre"]]], [0.1, 0.1, 0.8])[0]))


def build_noisy_albums(artists: Artists) -> list[Track]:
    """Tags one track of each album. Each of the `NOISE_DRAW_COUNT` copies of an album has its own artist name."""
    rng, tracks = random.Random(1), []
    for draw in range(NOISE_DRAW_COUNT):
        for songs in select_albums(artists):
            first_song, *other_songs = (song | {"artist": f"Draw{draw} {song['artist']}"} for song in songs)
            tracks.append(Track(first_song, "Album", draw_noisy_tag(first_song, rng)))
            tracks += [Track(song, "Album") for song in other_songs]
    return tracks


def build_noisy_albums_without_lyrics(artists: Artists) -> list[Track]:
    return [replace(track, has_lyrics=False) for track in build_noisy_albums(artists)]


def build_noisy_discographies(artists: Artists) -> list[Track]:
    """Splits an artist's songs into up to three albums of six, and tags each track with probability 0.1."""
    rng = random.Random(1)
    return [
        Track(song, f"Album {'ABC'[index // 6]}", draw_noisy_tag(song, rng) if rng.random() < 0.1 else "")
        for songs in filter_labelled(artists)
        if len(songs) >= 12
        for index, song in enumerate(songs[:18])
    ]


LIBRARY_BUILDERS: dict[str, Callable[[Artists], list[Track]]] = {
    "Untagged albums": build_untagged_albums,
    "Untagged singles": build_untagged_singles,
    "One noisy tag per album": build_noisy_albums,
    "One noisy tag per album, no lyrics": build_noisy_albums_without_lyrics,
    "Discographies, noisy tags on a tenth of the tracks": build_noisy_discographies,
}


def encode_syncsafe(number: int) -> bytes:
    return bytes(number >> shift & 0x7F for shift in (21, 14, 7, 0))


def encode_mp3(track: Track) -> bytes:
    song = track.song
    texts = {"TIT2": song["title"], "TPE1": song["artist"], "TALB": track.album, "TCON": track.genre}
    contents = {frame_id: f"\3{text}".encode() for frame_id, text in texts.items() if text}
    if track.has_lyrics:
        contents["USLT"] = f"\3eng\0{song['lyrics']}".encode()
    frames = b"".join(
        frame_id.encode() + encode_syncsafe(len(content)) + b"\0\0" + content for frame_id, content in contents.items()
    )
    return b"ID3\4\0\0" + encode_syncsafe(len(frames)) + frames + SILENCE


def write_library(tracks: Iterable[Track], parent_directory: Path) -> tuple[Path, dict[str, Track]]:
    """Returns a new directory, and the track at each path in it."""
    directory, tracks_by_path = Path(tempfile.mkdtemp(dir=parent_directory)), {}
    for index, track in enumerate(tracks):
        path = directory / f"album-{zlib.crc32((track.song['artist'] + track.album).encode()):x}x" / f"{index}.mp3"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(encode_mp3(track))
        tracks_by_path[str(path)] = track
    return directory, tracks_by_path


def preview_library(binary: str, library: tuple[Path, dict[str, Track]], flags: Sequence[str]) -> list[AlbumResult]:
    directory, tracks_by_path = library
    results = {}
    for line in time_once([binary, "tag", str(directory), "--format", "json", *flags])[1].split("\n")[:-1]:
        record = json.loads(line)
        track = tracks_by_path[record["id"]]
        if not track.genre:
            result = AlbumResult(track.song, (record["genre"] or "").lower(), record["confidence"], record["basis"])
            results[track.song["artist"], track.album] = result
    return list(results.values())


def preview_with_fetching(
    binary: str, artists: Artists, temp_directory: Path, flags: Sequence[str]
) -> tuple[list[AlbumResult], int, int]:
    """Returns the results, the request count and the track count, for albums whose lyrics are on a mock server."""
    tracks = [replace(track, has_lyrics=False) for track in build_untagged_albums(artists)]
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=temp_directory)
    with LrclibMock(track.song | {"album": track.album} for track in tracks) as mock:
        fetch_flags = [*flags, "--fetch-lyrics", "--lrclib-url", mock.url]
        results = preview_library(binary, write_library(tracks, temp_directory), fetch_flags)
    return results, mock.request_count, len(tracks)


def compute_fill_rate(results: list[AlbumResult]) -> float:
    return fmean(bool(result.genre) for result in results)


def format_metrics(results: list[AlbumResult]) -> list[object]:
    filled = [result for result in results if result.genre]
    metrics = [
        compute_fill_rate(results),
        fmean(result.is_acceptable for result in filled),
        fmean(result.song["genre"] in result.covered_genres for result in filled),
        fmean(result.confidence for result in filled),
    ]
    return [len(results), *(f"{metric:.3f}" for metric in metrics)]


def print_results(heading: str, results: dict[str, list[AlbumResult]]) -> None:
    """Prints the metrics of each library, and the calibration of each basis in each library with several."""
    print_table([heading, *METRIC_COLUMNS], [[name, *format_metrics(albums)] for name, albums in results.items()])
    basis_rows = []
    for name, albums in results.items():
        bases = sorted({album.basis for album in albums if album.genre})
        for basis in bases if len(bases) > 1 else []:
            basis_rows.append([name, basis, *format_metrics([album for album in albums if album.basis == basis])])
    print_table([heading, "Basis", *METRIC_COLUMNS], basis_rows)


def filter_english(artists: Artists) -> Artists:
    return [songs for songs in artists if songs[0]["language"] == "en"]


def train_fold_model(binary: str, artists: Artists, path: Path) -> str:
    songs_path = path.with_suffix(".jsonl")
    songs_path.write_text("".join(json.dumps(song) + "\n" for songs in artists for song in songs))
    vector_flags = ["--vectors", vectors] if (vectors := os.environ.get("WORD_VECTORS")) else []
    time_once([binary, "train", str(songs_path), *TRAINING_FLAGS, *vector_flags, "-o", str(path)])
    return str(path)


def select_threshold(binary: str, temp_directory: Path) -> None:
    """Cross-validates by artist on the training split, because the built-in model was trained on all of it."""
    artists = load_artists("world", "train")
    by_threshold: dict[float, list[AlbumResult]] = defaultdict(list)
    by_library: dict[str, list[AlbumResult]] = defaultdict(list)
    for fold in range(FOLD_COUNT):
        held_out = filter_labelled(artists)[fold::FOLD_COUNT]
        held_out_names = {songs[0]["artist"] for songs in held_out}
        training_artists = [songs for songs in artists if songs[0].get("artist") not in held_out_names]
        flags = ["--model", train_fold_model(binary, training_artists, temp_directory / "fold.model")]
        library = write_library(build_untagged_albums(filter_english(held_out)), temp_directory)
        for threshold in THRESHOLDS:
            by_threshold[threshold] += preview_library(binary, library, [*flags, "--min-confidence", str(threshold)])
        for name, build_library in LIBRARY_BUILDERS.items():
            library = write_library(build_library(filter_english(held_out)), temp_directory)
            by_library[name] += preview_library(binary, library, flags)
        by_library["All languages, fetched lyrics"] += preview_with_fetching(binary, held_out, temp_directory, flags)[0]
    rows = [[threshold, *format_metrics(results)] for threshold, results in by_threshold.items()]
    print_table(["Threshold", *METRIC_COLUMNS], rows)
    valid_thresholds = [key for key, results in by_threshold.items() if compute_fill_rate(results) >= MIN_FILL_RATE]
    print(f"The highest threshold that fills {MIN_FILL_RATE} of the albums is {max(valid_thresholds, default=None)}.\n")
    print_results("Cross-validation", by_library)


def measure_accuracy(binary: str, temp_directory: Path) -> None:
    english_artists = load_artists("corpus", "test")
    results = {
        name: preview_library(binary, write_library(build_library(english_artists), temp_directory), [])
        for name, build_library in LIBRARY_BUILDERS.items()
    }
    results["All languages, fetched lyrics"], request_count, track_count = preview_with_fetching(
        binary, load_artists("world", "test"), temp_directory, []
    )
    print_results("Test artists", results)
    print(f"Fetching made {request_count / track_count:.3f} requests per track.\n")


def measure_speed(binary: str, temp_directory: Path) -> None:
    songs = [song for artist in load_artists("corpus", "train") for song in artist]
    tracks = (Track(songs[index % len(songs)], f"Album {index // 12}") for index in range(TIMED_TRACK_COUNT))
    directory, _ = write_library(tracks, temp_directory)
    commands = {
        "lyricknn tag": [binary, "tag", directory],
        "mutagen": [sys.executable, "-c", MUTAGEN_SCRIPT, directory],
    }
    timings = {name: time_command(command) for name, command in commands.items()}
    rows = [[name, f"{timing.seconds:.2f}", f"{timing.peak_mb:.0f}"] for name, timing in timings.items()]
    print_table([f"{TIMED_TRACK_COUNT:,} tracks", "Seconds", "Peak MB"], rows)


def main() -> None:
    binary, *names = sys.argv[1:]
    benchmarks = {"threshold": select_threshold, "accuracy": measure_accuracy, "speed": measure_speed}
    for name in names or benchmarks:
        with tempfile.TemporaryDirectory() as temp_directory:
            # An empty decision store keeps the user's own decisions out of the results.
            os.environ["XDG_STATE_HOME"] = temp_directory
            benchmarks[name](binary, Path(temp_directory))


if __name__ == "__main__":
    main()
