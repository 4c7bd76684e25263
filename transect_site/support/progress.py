"""How long work tells its caller where it is."""

from typing import Protocol


class Progress(Protocol):
    """Called as a stage starts, and after each of its items."""

    def __call__(self, stage: str, done: int, total: int) -> None: ...


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
