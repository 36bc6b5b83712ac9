"""Sample weights, class weights and multi-label targets."""

import lyricknn
import numpy as np
import pandas as pd
import pytest
from lyricknn import Classifier
from scipy.sparse import csr_matrix
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.class_weight import compute_sample_weight

WEIGHTED_METHODS = ["knn", "linear", "bayes-multinomial"]


def fit_and_predict(corpus, method, sample_weight=None, **parameters):
    """Trains on the even rows of `corpus`, and returns the probabilities of the odd rows."""
    classifier = Classifier(method, from_scratch=True, **parameters)
    classifier.fit(corpus.lyrics[::2], corpus.genre[::2], sample_weight)
    return pd.DataFrame(classifier.predict_proba(corpus.lyrics[1::2]), columns=classifier.classes_)


@pytest.mark.parametrize("method", WEIGHTED_METHODS)
def test_class_weight_raises_class_probability_and_equals_sample_weight(corpus, method):
    unweighted, weighted = fit_and_predict(corpus, method), fit_and_predict(corpus, method, class_weight={"pop": 20})
    assert weighted["pop"].mean() > unweighted["pop"].mean() + 0.03
    assert weighted.equals(fit_and_predict(corpus, method, compute_sample_weight({"pop": 20}, corpus.genre[::2])))


def test_balanced_class_weight_matches_scikit_learn(corpus):
    imbalanced = corpus[6:]
    expected = fit_and_predict(imbalanced, "linear", compute_sample_weight("balanced", imbalanced.genre[::2]))
    assert np.allclose(fit_and_predict(imbalanced, "linear", class_weight="balanced"), expected, atol=1e-4)


@pytest.mark.parametrize("method", ["linear", "bayes"])
def test_small_weights_suppress_mislabelled_songs(corpus, method):
    songs = corpus[corpus.genre.isin(["country", "hip-hop"])]
    training, test = songs[::2], songs[1::2]
    is_mislabelled = np.arange(len(training)) % 2 == 1
    labels = np.where((training.genre == "country") != is_mislabelled, "country", "hip-hop")
    accuracies = [
        Classifier(method, from_scratch=True).fit(training.lyrics, labels, weights).score(test.lyrics, test.genre)
        for weights in (np.where(is_mislabelled, 0.001, 1), np.where(is_mislabelled, 1, 0.001))
    ]
    assert accuracies[0] > 0.7
    assert accuracies[1] < 0.3


def test_equal_weights_change_nothing_and_zero_weight_removes_song(corpus):
    assert fit_and_predict(corpus, "cosine", [0.5] * 24).equals(fit_and_predict(corpus, "cosine"))
    weighted = Classifier("cosine").fit(corpus.lyrics, corpus.genre, corpus.genre != "country")
    subset = corpus[corpus.genre != "country"]
    expected = Classifier("cosine").fit(subset.lyrics, subset.genre).predict_proba(corpus.lyrics)
    assert np.array_equal(weighted.predict_proba(corpus.lyrics), np.insert(expected, 0, 0, axis=1))


@pytest.mark.parametrize(
    ("sample_weight", "message"),
    [
        (["Ada Vale", "Kilo"], "as `groups=`"),
        ([1, -1], "item 1 of `sample_weight` is -1"),
        ([np.nan, 1], "item 0 of `sample_weight` is nan"),
        ([0, 0], "is zero"),
        ([1], "1 values for 2 songs"),
    ],
)
def test_fit_reports_invalid_sample_weight(corpus, sample_weight, message):
    with pytest.raises(lyricknn.SongsError, match=message):
        Classifier().fit(corpus.lyrics[:2], ["a", "b"], sample_weight)


def test_label_lists_and_indicator_matrices_give_equal_predictions(corpus):
    songs = corpus[corpus.genre.isin(["country", "hip-hop"])]
    label_lists = [["country", "folk"] if genre == "country" else [genre] for genre in songs.genre]
    binarizer = MultiLabelBinarizer().fit(label_lists)
    indicators, X_train, X_test = binarizer.transform(label_lists), songs.lyrics[::2], songs.lyrics[1::2]

    classifier = Classifier("linear").fit(X_train, label_lists[::2])
    predicted = binarizer.transform(classifier.predict(X_test))
    assert classifier.classes_.tolist() == ["country", "folk", "hip-hop"]
    assert classifier.score(X_test, label_lists[1::2]) == accuracy_score(indicators[1::2], predicted) > 0.7

    for convert_matrix in (np.asarray, np.ndarray.tolist, csr_matrix, pd.DataFrame):
        classifier = Classifier("linear", leak_free=False).fit(X_train, convert_matrix(indicators[::2]))
        assert classifier.classes_.tolist() == [0, 1, 2]
        assert np.array_equal(classifier.predict(X_test), predicted)
        assert classifier.score(X_test, convert_matrix(indicators[1::2])) > 0.7
