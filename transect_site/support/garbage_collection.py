"""Keeping Python's garbage collector out of the way.

A long run is millions of objects that all stay alive, so to scan them over and over frees nothing.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial


@contextmanager
def _threshold(allocations: int) -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(allocations)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


rarely_collecting = partial(_threshold, 200_000)
"""For a whole stage, in which some garbage must go."""

not_collecting = partial(_threshold, 0)
"""For reading one run."""


def skip_last_collection() -> None:
    """For a command, whose exit would spend a second on scanning the imported libraries."""
    atexit.register(gc.freeze)
