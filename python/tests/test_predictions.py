"""The package's results equal the command's."""

import pickle

import lyricknn
import pandas as pd
import pytest
from conftest import REPO, approx_printed, run_cli, run_cli_json, write_table

EDGE_CASE_TEXTS = [
    None,
    "[Instrumental]",
    "[00:01.00]Dust on the tailgate, whiskey in the rain\n[00:04.00]Mama's porch light calls me home again",
    "Caminando por la calle sin saber adónde voy\nLa noche me pregunta por qué tan solo estoy\nY mi corazón no responde",
]


@pytest.fixture
def songs(corpus):
    return pd.concat([corpus, pd.DataFrame({"lyrics": EDGE_CASE_TEXTS})], ignore_index=True)


@pytest.mark.parametrize("min_confidence", [None, 0.7])
def test_classify_matches_cli(songs, min_confidence):
    flags = ["--min-confidence", min_confidence] if min_confidence else []
    expected = run_cli_json("classify", write_table(songs), "--probabilities", *flags)
    results = lyricknn.classify(songs.lyrics, min_confidence=min_confidence, probabilities=True)
    assert {"empty", "instrumental", None} <= set(results["reason"])
    assert ("unsure" in results["reason"]) == bool(min_confidence)
    for name, column in results.to_dict().items():
        is_exact = name in ("genre", "reason", "language")
        assert column == [record[name] if is_exact else approx_printed(record[name]) for record in expected], name
    assert results[0].probabilities["rock"] == approx_printed(expected[0]["p_rock"])
    assert results[len(songs) - len(EDGE_CASE_TEXTS)].probabilities == {}


def test_multi_label_classify_matches_cli(songs):
    expected = run_cli_json("classify", write_table(songs), "--multi-label")
    results = lyricknn.classify(songs.lyrics, multi_label=True)
    assert results["genres"] == [record["genres"] for record in expected] == [answer.genres for answer in results]
    assert {0, 1, 2} <= set(map(len, results["genres"]))
    assert results.to_pandas().genres.to_list() == results.to_polars()["genres"].to_list() == results["genres"]


def test_features_match_cli_parquet_output(songs):
    run_cli("features", write_table(songs), "-o", "features.parquet")
    actual, expected = lyricknn.features(songs.lyrics).to_pandas(), pd.read_parquet("features.parquet")
    pd.testing.assert_frame_equal(actual, expected.loc[:, "word_count":], check_dtype=False, check_exact=True)
    assert lyricknn.features(songs.lyrics[0]).values == actual.iloc[0, 1:].to_dict()


def test_results_are_independent_of_thread_count_and_batch_size(songs):
    texts = songs.lyrics.to_list()
    assert lyricknn.classify(texts * 2, n_jobs=3) == [lyricknn.classify(text) for text in texts] * 2
    assert lyricknn.mood(texts * 2, n_jobs=3) == [lyricknn.mood(text) for text in texts] * 2


@pytest.mark.parametrize(
    ("options", "flags"), [({}, []), ({"four": True}, ["--four"]), ({"min_confidence": 0.9}, ["--min-confidence", 0.9])]
)
def test_mood_matches_cli(songs, options, flags):
    expected = run_cli_json("mood", write_table(songs), *flags)
    rows = run_cli("mood", "songs.jsonl", "--format", "tsv", *flags).splitlines()
    for mood, record, row in zip(lyricknn.mood(songs.lyrics, **options), expected, rows, strict=True):
        assert (mood.mood, mood.reason) == (record["mood"], record["reason"])
        assert (mood.score, mood.confidence) == (approx_printed(record["score"]), approx_printed(record["confidence"]))
        assert ", ".join(mood.words) == row.split("\t")[4]


def test_mood_loads_model_file(lyrics):
    run_cli("mood", "train", REPO / "examples/moods.csv", "-o", "mood.model")
    [expected] = run_cli_json("mood", REPO / "examples/song.txt", "--model", "mood.model")
    assert lyricknn.mood(lyrics, model="mood.model").score == approx_printed(expected["score"])
    assert lyricknn.mood(lyrics).score != approx_printed(expected["score"])


@pytest.mark.parametrize("against", [None, "pop"])
def test_explain_matches_cli(songs, against):
    songs = songs.tail(6)
    expected = run_cli_json("explain", write_table(songs), *(["--against", against] if against else []))
    for explanation, record in zip(lyricknn.explain(songs.lyrics, against=against), expected, strict=True):
        for name in ("genre", "reason", "against", "basis", "words_for", "words_against"):
            assert getattr(explanation, name) == record[name]
        assert (explanation.confidence, explanation.lead) == (
            approx_printed(record["confidence"]),
            approx_printed(record["lead"]),
        )
        assert [vars(word) for word in explanation.words] == [pytest.approx(word) for word in record["words"]]
        assert explanation.parts == pytest.approx(record["parts"] or {}, abs=1e-6)
        assert sum(explanation.parts.values()) == pytest.approx(explanation.lead or 0, abs=1e-4)
        assert [line.text for line in explanation.lines] == [line["text"] for line in record["lines"]]
        assert [song.genre for song in explanation.neighbours] == [song["genre"] for song in record["neighbours"]]


def test_explanation_renders_escaped_html(lyrics):
    explanation = lyricknn.explain(lyrics + "\nmy truck & <script>alert(1)</script>")
    page = explanation._repr_html_()
    assert page.startswith("<iframe")
    assert explanation.words_for[0] in page
    assert "<script" not in page
    assert pickle.loads(pickle.dumps(explanation)).to_html() == page
    assert "instrumental" in lyricknn.explain("[Instrumental]")._repr_html_()


@pytest.mark.parametrize("other_artists", [False, True])
def test_similar_matches_cli(corpus, other_artists):
    songs = corpus.assign(artist=corpus.genre + " band", id=[f"song {row}" for row in corpus.index])
    songs.loc[1, "lyrics"] = songs.lyrics[0]
    flags = ["--other-artists"] if other_artists else []
    expected = run_cli_json("similar", write_table(songs), "--in", "songs.jsonl", "--top", 3, *flags)
    songs = songs.set_index("id")
    index = lyricknn.SimilarityIndex(songs.lyrics, artists=songs.artist, titles=songs.title)
    matches = lyricknn.similar(songs.lyrics, index, top=3, other_artists=other_artists)
    pairs = [(record["id"], match) for record in expected for match in record["similar"]]
    for match, (query, record) in zip(matches, pairs, strict=True):
        assert (match.id, match.similar_id, match.score) == (query, record["id"], approx_printed(record["score"]))
        for name in ("artist", "title", "relation", "shared_words"):
            assert getattr(match, name) == record[name]
    assert (matches[0].relation == "duplicate") != other_artists
    all_pairs = lyricknn.similar(songs.lyrics, top=3, artists=songs.artist, other_artists=other_artists)
    assert all_pairs["similar_id"] == matches["similar_id"]


def test_similar_indexes_include_missing_songs(corpus):
    collection = [None, *corpus.lyrics[:5]]
    [top_match] = lyricknn.similar(corpus.lyrics[2], collection, top=1)
    assert (top_match.id, top_match.rank, top_match.similar_id, top_match.relation) == (0, 1, 3, "duplicate")
    index = pickle.loads(pickle.dumps(lyricknn.SimilarityIndex(collection)))
    frame = lyricknn.similar([None, corpus.lyrics[2]], index, top=1).to_pandas()
    assert frame.reason[0] == "empty"
    assert (str(frame.similar_id.dtype), frame.similar_id[1]) == ("Int64", 3)
