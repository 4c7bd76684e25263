"""How long work tells its caller where it is."""

from collections.abc import Callable
from itertools import count
from typing import Protocol


class Progress(Protocol):
    """Called as a stage starts, and after each of its items."""

    def __call__(self, stage: str, done: int, total: int) -> None: ...


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def counting(progress: Progress, stage: str, expected: int) -> Callable[[], None]:
    """Make a function to call after each item, where their number is only an estimate."""
    numbers = count(1)

    def count_one() -> None:
        done = next(numbers)
        progress(stage, done, max(done, expected))

    return count_one
