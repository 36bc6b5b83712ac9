"""The scikit-learn estimator."""

import os
import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from . import _native, _settings
from ._columns import Column, Songs
from ._model import BUILTIN_MODEL_NAME, FilePath, Model, assign_genre_names
from ._targets import ClassWeight, TargetType, compute_weights, encode_targets
from .errors import NoAnswerWarning

if TYPE_CHECKING:
    from ._native import PredictionColumns


class Classifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Trains on raw lyrics, as `lyricknn train` does, so it needs no vectorizer.

    `X` is a column of lyrics, or a data frame with exactly the columns `lyrics` and `artist`.

    Args:
        method: `knn`, `linear`, `classic`, `classic-unstemmed`, `cosine`, `bayes`, `bayes-multinomial` or `han`.
        k: The number of neighbours that vote.
        penalty: The weight of the word-count penalty. By default `knn` tunes it, `classic` uses 1 and `cosine` 0.
        language: A language name or code. By default, the most frequent language of the songs.
        from_scratch: Disable transfer learning from the built-in model.
        leak_free: Predict the built-in model's own training songs and artists with a second model that is trained
            from scratch, as `lyricknn evaluate` does, so that they do not inflate a score.
        class_weight: `balanced`, or a weight for each label. It multiplies `sample_weight`.
        variant, epochs: The network that `han` trains, and its maximum number of epochs.
        random_state: The seed of the folds and the training order. By default, that of the command.
        n_jobs: The number of threads; by default one per core, or a joblib worker's limit. Only `han`'s results
            depend on it.

    Attributes:
        classes_: The distinct labels with their original type, sorted if they are comparable. For an indicator
            matrix, the column indexes.
    """

    classes_: NDArray[Any]
    # The values for a pickle that predates these attributes.
    leak_free: bool = True
    class_weight: ClassWeight = None
    _target_type: TargetType = "single"

    def __init__(
        self,
        method: str = "knn",
        *,
        k: int = 5,
        penalty: float | None = None,
        language: str | None = None,
        from_scratch: bool = False,
        leak_free: bool = True,
        class_weight: ClassWeight = None,
        variant: str | None = None,
        epochs: int | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.k = k
        self.penalty = penalty
        self.language = language
        self.from_scratch = from_scratch
        self.leak_free = leak_free
        self.class_weight = class_weight
        self.variant = variant
        self.epochs = epochs
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def open(cls, path: FilePath) -> Self:
        """Loads a file written by `save` or `lyricknn train`. A file stores its labels as strings."""
        native = Model.from_source(path).native
        classifier, genre_names = cls(native.method, k=native.k), sorted(native.genres)
        classifier._set_fitted_model(native, np.array(genre_names, dtype=object), genre_names)
        return classifier

    @classmethod
    def builtin(cls) -> Self:
        """Returns the built-in model as a fitted estimator."""
        return cls.open(BUILTIN_MODEL_NAME)

    def save(self, path: FilePath) -> None:
        """Writes a model file for `--model`. An existing file is replaced only if it is a genre model."""
        self._get_fitted_model().native.save(os.path.expanduser(path))

    def fit(
        self, X: Column, y: Column, sample_weight: Column | float | None = None, *, groups: Column | None = None
    ) -> Self:
        """Trains the model. Songs with no usable words, no labels or a weight of 0 are skipped.

        Args:
            y: One label per song, one list or set of labels per song, or a binary indicator matrix.
            sample_weight: A non-negative weight per song. Only the ratios matter.
            groups: Each song's artist, so that the probabilities are calibrated for unseen artists.
        """
        songs, artists = _split_input(X)
        if groups is not None or not artists:
            artists = songs.broadcast_strings(groups, "groups")
        targets = encode_targets(y, songs)
        genre_names = assign_genre_names(targets.labels)
        genre_lists = [[genre_names[index] for index in indexes] for indexes in targets.class_indexes]
        weights = compute_weights(targets, songs, sample_weight, self.class_weight)
        training_songs = list(zip(genre_lists, songs.texts, artists, weights, strict=True))
        native = _native.Model.train(training_songs, self.get_params(), _settings.resolve_thread_count(self.n_jobs))
        self._set_fitted_model(native, targets.classes, genre_names)
        self._target_type = targets.target_type
        return self

    def predict(self, X: Column) -> NDArray[Any]:
        """Returns each song's labels, in the form of the `y` that was passed to `fit`.

        If the model abstains, the song gets the most frequent training label and a `NoAnswerWarning` is issued.
        """
        check_is_fitted(self)
        class_indexes = self._predict_class_indexes(*_split_input(X))
        if self._target_type == "single":
            return self.classes_[np.array([indexes[0] for indexes in class_indexes], dtype=np.intp)]
        if self._target_type == "label_sets":
            return np.fromiter((self.classes_[indexes].tolist() for indexes in class_indexes), dtype=object)
        indicators = np.zeros((len(class_indexes), len(self.classes_)), dtype=np.int64)
        for row, indexes in zip(indicators, class_indexes, strict=True):
            row[indexes] = 1
        return indicators

    def predict_proba(self, X: Column) -> NDArray[np.float64]:
        """Returns one row per song and one column per element of `classes_`. Each row sums to 1.

        If the model abstains, the song gets the class priors and a `NoAnswerWarning` is issued.
        """
        check_is_fitted(self)
        return self._to_probabilities(self._classify(*_split_input(X)))

    def score(self, X: Column, y: Column, sample_weight: Column | None = None) -> float:
        """Returns the accuracy. With several labels per song, the whole label set must match."""
        songs, artists = _split_input(X)
        labels, targets = list(self._get_fitted_model().labels.values()), encode_targets(y, songs)
        expected_labels = targets.labels if targets.classes.dtype.kind not in "mM" else list(targets.classes)
        is_correct = [
            {labels[index] for index in predicted} == {expected_labels[index] for index in expected}
            for predicted, expected in zip(
                self._predict_class_indexes(songs, artists), targets.class_indexes, strict=True
            )
        ]
        weights = None if sample_weight is None else songs.to_aligned_list(sample_weight, "sample_weight")
        return float(np.average(is_correct, weights=weights))

    def transform(self, X: Column) -> NDArray[np.float64]:
        """Returns each song's style features, class probabilities and embedding; see `get_feature_names_out`.

        Undefined values are imputed: a style feature with its training mean, a probability with the class prior, and
        the embedding with 0.
        """
        native, (songs, artists) = self._get_fitted_model().native, _split_input(X)
        defaults = np.array(native.feature_defaults)
        values = native.extract_features(songs.texts, _settings.resolve_thread_count(self.n_jobs))["values"]
        matrix = np.frombuffer(values, np.float32).reshape(-1, len(defaults))
        style, _, embedding = self._split_feature_columns(np.where(np.isnan(matrix), defaults, matrix))
        return np.hstack([style, self._to_probabilities(self._classify(songs, artists)), embedding])

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Returns the column names of `transform`. The `p_` columns are in the order of `classes_`."""
        model = self._get_fitted_model()
        style, _, embedding = self._split_feature_columns(np.array(model.native.feature_names, dtype=object))
        return np.array([*style, *(f"p_{name}" for name in model.labels), *embedding], dtype=object)

    def _split_feature_columns(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """Splits the last axis of `values` into the style features, the probabilities and the embedding."""
        genre_names = self._model.native.genres
        start = self._model.native.feature_names.index(f"p_{genre_names[0]}")
        return np.split(values, [start, start + len(genre_names)], axis=-1)

    def _classify(self, songs: Songs, artists: list[str | None]) -> "PredictionColumns":
        native, thread_count = self._get_fitted_model().native, _settings.resolve_thread_count(self.n_jobs)
        predictions = native.classify(songs.texts, artists, 0.0, self._target_type != "single", thread_count)
        if any(predictions["reasons"]):
            _warn_about_abstentions(predictions["reasons"])
        return predictions

    def _predict_class_indexes(self, songs: Songs, artists: list[str | None]) -> list[list[int]]:
        predictions, class_indexes = self._classify(songs, artists), self._get_class_index_by_genre()
        top_classes = self._to_probabilities(predictions).argmax(axis=1).tolist()
        label_sets = predictions["label_sets"] or [[]] * len(top_classes)
        return [
            [class_indexes[genre] for genre in label_set] or [top_class]
            for label_set, top_class in zip(label_sets, top_classes, strict=True)
        ]

    def _to_probabilities(self, predictions: "PredictionColumns") -> NDArray[np.float64]:
        song_counts = self._model.native.song_counts
        matrix = np.frombuffer(predictions["probabilities"], np.float32).reshape(-1, len(song_counts)).astype(float)
        predicted_genres = np.array(predictions["genres"], dtype=float)
        has_prediction = ~np.isnan(predicted_genres)
        matrix[~has_prediction] = song_counts
        matrix /= matrix.sum(axis=1, keepdims=True)
        # Break a tie in favour of the predicted genre, so that `argmax` returns it.
        predicted_cells = np.flatnonzero(has_prediction), predicted_genres[has_prediction].astype(np.intp)
        matrix[predicted_cells] = np.minimum(np.nextafter(matrix[predicted_cells], 2), 1)
        # A class with no weighted song is absent from the model, and has probability 0.
        probabilities = np.zeros((len(matrix), len(self.classes_)))
        probabilities[:, self._get_class_index_by_genre()] = matrix
        return probabilities

    def _get_class_index_by_genre(self) -> list[int]:
        index_by_name = {name: index for index, name in enumerate(self._model.labels)}
        return [index_by_name[name] for name in self._model.native.genres]

    def _set_fitted_model(self, native: _native.Model, classes: NDArray[Any], genre_names: list[str]) -> None:
        """`genre_names` has the model's name for each element of `classes`."""
        # `tolist` would convert a datetime64 or timedelta64 to an integer.
        labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
        self._model = Model(native, dict(zip(genre_names, labels, strict=True)))
        self.classes_ = classes

    def _get_fitted_model(self) -> Model:
        check_is_fitted(self)
        return self._model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _split_input(X: Any) -> tuple[Songs, list[str | None]]:
    """Returns the songs of `X`, and their artists if it is a data frame with an `artist` column."""
    if sorted(map(str, getattr(X, "columns", ()))) != ["artist", "lyrics"]:
        return Songs.from_column(X, "X"), []
    songs = Songs.from_column(X["lyrics"], "X")
    return songs, songs.broadcast_strings(X["artist"], "X['artist']")


def _warn_about_abstentions(reasons: list[str | None]) -> None:
    counts = Counter(filter(None, reasons))
    summary = ", ".join(f"{reason}: {song_count}" for reason, song_count in counts.most_common())
    message = (
        f"no prediction for {counts.total()} of {len(reasons)} songs ({summary}), so the class priors are used; "
        "lyricknn.classify(X, model=classifier) returns each song's reason"
    )
    warnings.warn(message, NoAnswerWarning, stacklevel=4)
