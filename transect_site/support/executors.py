"""Sharing independent pieces of work between this process and one for each other core."""

import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from threading import Thread
from typing import Any, Generic, Self, TypeVar

import cloudpickle
import loky
import psutil

from transect_site.support.garbage_collection import rarely_collecting

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_WORKER = 2 * 2**20
"""Bytes of logs or stored runs. Less is done before a worker has imported its libraries."""

_MEMORY_EACH = 2 * 2**30
_MOST = 7


class Workers:
    """Processes that start when there is first enough to do, and end with the `with` block."""

    def __init__(self) -> None:
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._count:
            self._pool.shutdown(kill_workers=True)

    @cached_property
    def _pool(self) -> Any:
        # Loky replaces a worker whose memory has grown, as a long run makes it, and says so.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        # Unlike multiprocessing, it does not run the user's script again in each worker.
        return loky.ProcessPoolExecutor(self._count, initializer=_follow, initargs=[os.getpid()])

    def prepare(self, work: Callable[[T], R], size: int) -> None:
        """Have the workers import what later work will need, while this process is busy."""
        for _ in range(self._count or self._hire(size)):
            self._pool.submit(_prepare, cloudpickle.dumps(work))

    def share(self, work: Callable[[T], R], items: Sequence[T], size: int) -> Iterator[R]:
        """Start the workers on the items. Asking for the results, in order, joins in with them.

        `size` is the bytes on disk behind all the items. Work must be safe to do twice.
        """
        if not (items and (self._count or self._hire(size))):
            return map(work, items)
        shared = _Shared(work, items)
        # A second item in hand spares a worker the wait for this process to pass it one.
        for reserve in [0, 4 * self._count] * self._count:
            Thread(target=shared.feed, args=(self._pool, reserve), daemon=True).start()
        return shared.results()

    def _hire(self, size: int) -> int:
        if size < _WORTH_A_WORKER:
            return 0
        affordable = psutil.virtual_memory().available // _MEMORY_EACH - 1
        self._count = max(0, min(loky.cpu_count() - 1, affordable, _MOST))
        return self._count


class _Shared(Generic[T, R]):
    def __init__(self, work: Callable[[T], R], items: Sequence[T]) -> None:
        self._work, self._pickled = work, cloudpickle.dumps(work)
        self._tasks = [(item, Future[R]()) for item in items]
        self._waiting = deque(self._tasks)

    def feed(self, pool: Executor, reserve: int) -> None:
        """Pass items to a worker, once it has its imports, while more than `reserve` wait."""
        with suppress(RuntimeError):  # The pool has ended, and all else is for `results`.
            pool.submit(_prepare, self._pickled).exception()
            elsewhere = partial(self._elsewhere, pool)
            while len(self._waiting) > reserve:
                self._do_next(elsewhere)

    def _elsewhere(self, pool: Executor, item: T) -> Any:
        return pool.submit(_do, self._pickled, item).result()

    def _do_next(self, how: Callable[[T], R]) -> None:
        try:
            item, outcome = self._waiting.popleft()
        except IndexError:
            return
        try:
            outcome.set_result(how(item))
        except Exception as error:
            outcome.set_exception(error)

    def results(self) -> Iterator[R]:
        for item, outcome in self._tasks:
            while self._waiting and not outcome.done():
                self._do_next(self._work)
            # The system kills a worker when memory runs out, which it may not with fewer.
            lost = isinstance(outcome.exception(), BrokenExecutor)
            yield self._work(item) if lost else outcome.result()


def _follow(parent: int) -> None:
    """Live only as long as the command, so that nothing writes once its lock is released."""

    def watch() -> None:
        # Waiting for the process would last until its own parent had collected it.
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


_unpickled = lru_cache(maxsize=1)(cloudpickle.loads)


@rarely_collecting()
def _prepare(work: bytes) -> None:
    _unpickled(work)


@rarely_collecting()
def _do(work: bytes, item: object) -> object:
    return _unpickled(work)(item)
