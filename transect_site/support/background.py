"""Using another core for work that lets go of the interpreter."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def in_background(items: Iterable[T]) -> Iterator[T]:
    """Start on making the items in a thread. They, or its error, come when they are asked for."""
    thread = ThreadPoolExecutor(1)
    made = thread.submit(lambda: list(items))
    thread.shutdown(wait=False)
    return _when_made(made)


def _when_made(items: Future[list[T]]) -> Iterator[T]:
    yield from items.result()
