"""Cross-validation does not leak through the built-in model's training set."""

import gzip
import pickle

import lyricknn
import pandas as pd
import pytest
from conftest import REPO, run_cli, write_table
from lyricknn import Classifier
from sklearn.model_selection import PredefinedSplit

DATA_DIRECTORY = REPO.parent / "shared/data"
GENRES = ["country", "hip-hop", "pop", "rock"]
pytestmark = [
    pytest.mark.skipif(not DATA_DIRECTORY.exists(), reason="needs ../shared"),
    pytest.mark.filterwarnings("ignore::lyricknn.NoAnswerWarning"),
]


def load_songs(split):
    """Returns one song each by 8 artists per genre."""
    with gzip.open(DATA_DIRECTORY / f"corpus/{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        songs = pd.read_json(file, lines=True, dtype=False)[["artist", "genre", "lyrics"]]
    return songs[songs.genre.isin(GENRES)].drop_duplicates("artist").groupby("genre").head(8)


@pytest.fixture(scope="module")
def known_songs():
    return load_songs("train")


def test_cross_validation_matches_evaluate(known_songs, corpus):
    # Unknown lyrics under a known artist's name can be detected only by that name.
    renamed_songs = corpus[::6].assign(artist=known_songs.artist[::4].to_list())
    songs = pd.concat([known_songs, load_songs("test"), renamed_songs], ignore_index=True)[list(known_songs)]
    run_cli("evaluate", write_table(songs.assign(id=songs.index)), "--folds", 2, "--predictions", "predictions.csv")
    expected = pd.read_csv("predictions.csv").set_index("id").sort_index()
    X, folds = songs[["lyrics", "artist"]], PredefinedSplit(expected.fold)
    # `cross_val_predict` would replace the labels by integers, which hides the genre names from transfer learning.
    actual = pd.Series(0.0, index=songs.index)
    for training_rows, test_rows in folds.split():
        classifier = Classifier().fit(X.iloc[training_rows], songs.genre.iloc[training_rows])
        actual.iloc[test_rows] = classifier.predict_proba(X.iloc[test_rows]).max(axis=1)
    has_prediction = expected.confidence.notna()
    assert actual[has_prediction].to_list() == pytest.approx(expected.confidence[has_prediction].to_list(), abs=0.001)


def test_only_known_songs_use_the_fallback(known_songs, corpus, lyrics):
    default, transfer, scratch = (
        Classifier(**parameters).fit(corpus.lyrics[::2], corpus.genre[::2])
        for parameters in ({}, {"leak_free": False}, {"from_scratch": True})
    )
    texts = [known_songs.lyrics.iloc[0], lyrics]
    expected = [scratch.predict_proba(texts)[0].tolist(), transfer.predict_proba(texts)[1].tolist()]
    assert pickle.loads(pickle.dumps(default)).predict_proba(texts).tolist() == expected
    assert transfer.predict_proba(texts)[0].tolist() != expected[0]
    assert lyricknn.explain(texts, model=default)["confidence"] == lyricknn.classify(texts, model=default)["confidence"]


def test_song_without_artist_uses_the_fallback_if_most_training_artists_are_known(known_songs, corpus, lyrics):
    songs, artists = corpus[::2], known_songs.artist[:24]
    default, scratch = (
        Classifier(from_scratch=from_scratch).fit(songs.lyrics, songs.genre, groups=artists)
        for from_scratch in (False, True)
    )
    assert default.predict_proba([lyrics]).tolist() == scratch.predict_proba([lyrics]).tolist()
    X = pd.DataFrame({"lyrics": [lyrics], "artist": [corpus.artist[0]]})
    assert default.predict_proba(X).tolist() != scratch.predict_proba(X).tolist()
