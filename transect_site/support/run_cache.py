"""Working out a fact once, though a run's measures, layers and pages each ask for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_cache: ContextVar[dict[tuple[object, int], tuple[object, Any]] | None]
_cache = ContextVar("run_cache", default=None)


@contextmanager
def run_cache() -> Iterator[None]:
    """Keep the results of `cached_in_run` functions, until the work on one run is done."""
    outer = _cache.get()
    token = _cache.set({} if outer is None else outer)
    try:
        yield
    finally:
        _cache.reset(token)


def cached_in_run(function: Callable[[T], R]) -> Callable[[T], R]:
    """For a function of one immutable value, which is known by its identity and never hashed."""

    @wraps(function)
    def cached(record: T) -> R:
        if (cache := _cache.get()) is None:
            return function(record)
        if (key := (function, id(record))) not in cache:
            # Holding the record keeps another from getting its id.
            cache[key] = record, function(record)
        result: R = cache[key][1]
        return result

    return cached
