"""`Classifier` implements the scikit-learn estimator protocol."""

import datetime
import enum
import pickle
from pathlib import Path

import lyricknn
import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import approx_printed, run_cli, run_cli_json, write_table
from lyricknn import Classifier
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError, SkipTestWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

Category = enum.Enum("Category", "A B C D")
LABELS = {
    "aliases of one genre": ["rap", "Hip-Hop", "hip hop", "rap (2)"],
    "placeholders and separators": ["", "Unknown", "Rock; Pop", " - "],
    "integers": [10, -1, 2, 1],
    "floats": [0.5, 10.0, -2.25, 3.0],
    "booleans": [True, False, False, True],
    "mixed": [1, "1", (1, 2), 2.5],
    "enums": list(Category),
    "dates": [datetime.date(year, 1, 1) for year in (1990, 1970, 2000, 1980)],
}


def relabel_songs(corpus, labels):
    return [labels[code] for code in pd.factorize(corpus.genre)[0]]


def test_fit_matches_cli_training(corpus, fitted_classifier):
    run_cli("train", write_table(corpus.drop(columns="title")), "-o", "command.model")
    fitted_classifier.save("python.model")
    texts = [text[: len(text) // 3] for text in corpus.lyrics]
    opened = Classifier.open("command.model")
    assert opened.classes_.tolist() == fitted_classifier.classes_.tolist() == ["country", "hip-hop", "pop", "rock"]
    assert np.array_equal(opened.predict_proba(texts), fitted_classifier.predict_proba(texts))
    expected = run_cli_json("classify", write_table(pd.DataFrame({"lyrics": texts})), "--model", "python.model")
    assert fitted_classifier.predict(texts).tolist() == [record["genre"] for record in expected]
    assert fitted_classifier.predict_proba(texts).max(axis=1).tolist() == [
        approx_printed(record["confidence"]) for record in expected
    ]


@pytest.mark.parametrize("label_type", LABELS)
def test_labels_keep_their_value_and_type(corpus, label_type):
    y = relabel_songs(corpus, LABELS[label_type])
    classifier = pickle.loads(pickle.dumps(Classifier("cosine", k=1).fit(corpus.lyrics, y)))
    assert len(classifier.classes_) == len(set(y))
    results = lyricknn.classify(corpus.lyrics, model=classifier)
    for actual in (classifier.predict(corpus.lyrics).tolist(), results["genre"]):
        assert [(type(label), label) for label in actual] == [(type(label), label) for label in y]
    assert set(results[0].probabilities) == set(y)
    explanation = lyricknn.explain(corpus.lyrics[0][:200], model=classifier, against=y[20])
    assert (explanation.genre, explanation.against, explanation.neighbours[0].genre) == (y[0], y[20], y[0])


@pytest.mark.parametrize(
    "convert_labels",
    [
        lambda y: np.array(y, dtype=np.int8),
        lambda y: np.array(y).astype(str),
        lambda y: np.array(y).astype("datetime64[ns]"),
        lambda y: pd.Series(y, index=range(len(y), 0, -1), dtype="category"),
        pl.Series,
    ],
)
def test_classes_match_numpy_unique(corpus, convert_labels):
    y = convert_labels(relabel_songs(corpus, LABELS["integers"]))
    classifier = Classifier("cosine", k=1).fit(corpus.lyrics, y)
    assert np.array_equal(classifier.classes_, np.unique(y))
    assert classifier.classes_.dtype == np.asarray(y).dtype
    assert np.array_equal(classifier.predict(corpus.lyrics), y)


@pytest.mark.parametrize("method", ["knn", "linear", "classic", "cosine", "bayes"])
def test_predict_agrees_with_predict_proba_and_classify(corpus, method):
    classifier = Classifier(method, k=4).fit(corpus.lyrics[::2], corpus.genre[::2])
    texts = corpus.lyrics[1::2]
    probabilities = classifier.predict_proba(texts)
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert classifier.classes_[probabilities.argmax(axis=1)].tolist() == classifier.predict(texts).tolist()
    assert classifier.predict(texts).tolist() == lyricknn.classify(texts, model=classifier)["genre"]
    assert classifier.predict_proba([]).shape == (0, 4)


def test_abstention_gives_class_priors(corpus, lyrics):
    texts, y = [None, *corpus.lyrics[6:24]], ["unused", *corpus.genre[6:24]]
    classifier = Classifier("cosine").fit(texts, y)
    with pytest.warns(lyricknn.NoAnswerWarning, match=r"2 of 3 songs \(empty: 1, instrumental: 1\)"):
        assert classifier.predict([None, "[Instrumental]", lyrics]).tolist()[:2] == ["hip-hop", "hip-hop"]
    with pytest.warns(lyricknn.NoAnswerWarning):
        assert classifier.predict_proba([np.nan])[0] == pytest.approx([1 / 3, 2 / 3, 0])


def test_builtin_model_is_fitted_estimator(lyrics):
    builtin = Classifier.builtin()
    probabilities = dict(zip(builtin.classes_, builtin.predict_proba([lyrics])[0], strict=True))
    assert probabilities == pytest.approx(lyricknn.classify(lyrics).probabilities, abs=1e-6)


def test_check_estimator_passes():
    with pytest.warns(SkipTestWarning):
        estimator_checks.check_estimator(Classifier())


# `check_estimator` skips most checks for an estimator of strings. These need no numeric input.
@pytest.mark.parametrize(
    "check",
    [
        "do_not_raise_errors_in_init_or_set_params",
        "estimator_repr",
        "estimator_tags_renamed",
        "estimators_unfitted",
        "get_params_invariance",
        "mixin_order",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "set_params",
        "transformers_unfitted",
        "valid_tag_types",
    ],
)
def test_api_check_passes(check):
    getattr(estimator_checks, f"check_{check}")("Classifier", Classifier())


@pytest.mark.parametrize("method", ["predict", "predict_proba", "transform"])
def test_output_is_invariant_to_sample_order_subsets_and_pickling(corpus, fitted_classifier, method):
    texts, order = corpus.lyrics[::6].to_numpy(), [3, 0, 7]
    expected = getattr(fitted_classifier, method)(texts)
    assert np.array_equal(getattr(pickle.loads(pickle.dumps(fitted_classifier)), method)(texts[order]), expected[order])


def test_save_overwrites_only_a_genre_model(fitted_classifier):
    Path("notes.txt").write_text("Not a model.\n")
    with pytest.raises(lyricknn.UnusableError, match="notes.txt: this file exists and is not"):
        fitted_classifier.save("notes.txt")
    assert Path("notes.txt").read_text() == "Not a model.\n"
    Classifier.builtin().save("existing.model")
    fitted_classifier.save("existing.model")
    assert Classifier.open("existing.model").classes_.tolist() == fitted_classifier.classes_.tolist()


def test_transform_equals_features_and_imputes_undefined_values(fitted_classifier, lyrics):
    with pytest.warns(lyricknn.NoAnswerWarning):
        matrix = fitted_classifier.transform([lyrics, lyrics.replace("\n", " "), None])
    frame = pd.DataFrame(matrix, columns=fitted_classifier.get_feature_names_out())
    assert frame.iloc[0].to_dict() == pytest.approx(lyricknn.features(lyrics, model=fitted_classifier).values, abs=1e-6)
    assert np.isfinite(matrix).all()
    assert (frame.p_rock[2], frame.embedding_0[2]) == (0.25, 0)


def test_transformer_works_in_column_transformer(corpus):
    songs = corpus.assign(year=range(1950, 1998)).set_index("title")
    transformer = make_column_transformer((Classifier("bayes"), "lyrics"), (StandardScaler(), ["year"]))
    pipeline = make_pipeline(transformer, LogisticRegression(max_iter=1000)).set_output(transform="pandas")
    assert pipeline.fit(songs[::2], songs.genre[::2]).score(songs[1::2], songs.genre[1::2]) > 0.4
    frame = transformer.transform(songs)
    assert frame.index.equals(songs.index)
    assert {"classifier__hapax_ratio", "classifier__p_hip-hop", "standardscaler__year"} <= set(frame)


def test_clone_keeps_parameters_and_is_unfitted(corpus):
    Classifier("cosine", k=3).fit(corpus.lyrics, corpus.genre).save("mine.model")
    copy = clone(Classifier.open(Path("mine.model")))
    assert is_classifier(copy)
    assert copy.get_params() == Classifier("cosine", k=3).get_params()
    with pytest.raises(NotFittedError):
        copy.predict(["la"])


def test_grid_search_and_pipeline_run_in_worker_processes(corpus):
    X, y, classifier = corpus.lyrics, corpus.genre, Classifier("cosine")
    scores = cross_val_score(classifier, X, y, cv=2, params={"groups": corpus.artist}, n_jobs=2)
    assert scores.tolist() == cross_val_score(classifier, X, y, cv=2, params={"groups": corpus.artist}).tolist()
    assert scores.mean() > 0.4
    search = GridSearchCV(classifier, {"k": np.array([1, 9])}, cv=2, n_jobs=2, scoring="neg_log_loss").fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["lyrics"])), classifier)
    assert cross_val_predict(pipeline, corpus, y, cv=2, method="predict_proba").shape == (48, 4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "forest"}, lyricknn.SettingError, "one of knn, "),
        ({"k": -1}, lyricknn.SettingError, "`k` is -1"),
        ({"k": 2.5}, lyricknn.SettingError, "`k` is 2.5"),
        ({"language": "portugese"}, lyricknn.SettingError, "Portuguese"),
        ({"class_weight": "balance"}, lyricknn.SettingError, "expected 'balanced'"),
        ({"class_weight": {"rok": 2}}, lyricknn.SettingError, "not labels"),
        ({"method": "cosine", "class_weight": {"rock": 2}}, lyricknn.UnusableError, "does not support sample or class"),
        ({"k": 100}, lyricknn.UnusableError, "only 48 training songs"),
    ],
)
def test_fit_reports_invalid_parameter(corpus, options, error, message):
    with pytest.raises(error, match=message):
        Classifier(**options).fit(corpus.lyrics, corpus.genre)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"], "1 values for 2 songs"),
        (["a", None], "item 1 of `y` is missing"),
        (np.array([1, np.nan]), "item 1 of `y` is missing"),
        ([{"a": 1}, "b"], "unhashable type dict"),
        (np.array([[0, 2], [1, 0]]), "not binary"),
        (None, "requires y to be passed"),
        (["a", "a"], "only one genre"),
    ],
)
def test_fit_reports_invalid_labels(corpus, y, message):
    with pytest.raises(lyricknn.Error, match=message):
        Classifier().fit(corpus.lyrics[:2], y)
