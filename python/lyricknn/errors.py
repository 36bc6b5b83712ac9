"""The package's exceptions and warnings. A file that cannot be read or written raises `OSError`."""


class Error(Exception):
    """The base class of this package's exceptions. Each message states the cause and a remedy."""


class SongsError(Error, TypeError, ValueError):
    """The songs are not strings, or the labels, artists or weights are invalid or have a different length."""


class SettingError(Error, ValueError):
    """A parameter has an invalid value."""


class UnusableError(Error, ValueError):
    """The songs or the model do not support the operation, as when the training data has only one label."""


class ModelFileError(Error, ValueError):
    """A model file is truncated, has another format, or is from a newer release."""


class NoAnswerWarning(UserWarning):
    """`Classifier` substituted the class priors for songs on which the model abstains."""


class FetchWarning(UserWarning):
    """`fetch_lyrics` could not fetch some tracks, or could not write its cache."""
