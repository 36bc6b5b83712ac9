"""Validation of the parameters that several functions share."""

import numbers
import os

from .errors import SettingError

ALL_CORES = 0


def resolve_thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn, -1 is all cores and -2 is all but one. None is all cores, or a joblib worker's limit."""
    if n_jobs is None:
        worker_limit = os.environ.get("OMP_NUM_THREADS", "")
        return int(worker_limit) if worker_limit.isdecimal() and _is_worker_process() else ALL_CORES
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise SettingError(f"`n_jobs` is {n_jobs!r}; expected a thread count, or -1 for all cores")
    if n_jobs < 0:
        return ALL_CORES if n_jobs == -1 else max(1, (os.cpu_count() or 1) + 1 + n_jobs)
    return n_jobs


def validate_probability(value: float | None, name: str) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and 0 <= float(value) <= 1):
        raise SettingError(f"`{name}` is {value!r}; expected a number from 0 to 1, such as 0.7")
    return value


def validate_count(value: int, name: str) -> int:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise SettingError(f"`{name}` is {value!r}; expected a positive integer")
    return value


def _is_worker_process() -> bool:
    import multiprocessing

    return multiprocessing.parent_process() is not None
