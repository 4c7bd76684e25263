"""Taking jobs' runs out of their logs, one at a time in each process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache, partial
from itertools import groupby
from zipfile import is_zipfile

from inspect_scout import Transcript

from transect_site.analysis.intake import Intake
from transect_site.analysis.jobs import Job
from transect_site.run import Run
from transect_site.sources.base import Candidate, Log, Reader
from transect_site.sources.convert import to_run
from transect_site.sources.discovery import damaged
from transect_site.store.disk import Store
from transect_site.store.records import Entry
from transect_site.support.executors import Workers
from transect_site.support.garbage_collection import not_collecting
from transect_site.support.limits import Limit
from transect_site.support.progress import Progress

_SHARES_OF_A_LOG = 40

_Share = tuple[Callable[[], AbstractContextManager[Reader]], list[tuple[Candidate, str]]]
"""How to open a log, and some of its runs, each with its key in the store."""


def read_runs(
    jobs: Sequence[Job], store: Store, intake: Intake, progress: Progress
) -> Iterator[tuple[Job, Run]]:
    """Yield each run that can be read, once, from the store if it is there."""
    seen: set[str] = set()
    for done, (job, run) in enumerate(_attempts(jobs, store)):
        progress("Reading runs", done + 1, len(jobs))
        if isinstance(run, Exception):
            intake.report(job.found.log.path, damaged(job.entry.place, run))
        elif run.transcript_id in seen:
            intake.leave_out(job.found, "copy")
        else:
            seen.add(run.transcript_id)
            yield job, run


def _attempts(jobs: Sequence[Job], store: Store) -> Iterator[tuple[Job, Run | Exception]]:
    for log, of_one_log in _by_log(jobs):
        with ExitStack() as stack:
            read = None
            for job in of_one_log:
                if store.has_run(job.entry.slug, job.entry.text):
                    yield job, store.run(job.entry.slug, job.entry.text)
                else:
                    read = read or stack.enter_context(log.open())
                    yield job, _converted(read, job.found.run)


def _by_log(jobs: Iterable[Job]) -> Iterator[tuple[Log, list[Job]]]:
    for _, group in groupby(jobs, key=lambda job: job.found.log.path):
        of_one_log = list(group)
        yield of_one_log[0].found.log, of_one_log


@not_collecting()
def _converted(read: Reader, candidate: Candidate) -> Run | Exception:
    try:
        run = to_run(read(candidate))
        Limit.AGENT_DEPTH.check(max(lane.depth for lane in run.lanes))
    except Exception as error:  # One bad run must not cost the others.
        return error
    return run


def store_runs(jobs: Sequence[Job], store: Store, workers: Workers, progress: Progress) -> None:
    """Convert runs on every core. `read_runs` then finds them, and tells of any that failed."""
    new = [job for job in jobs if not store.has_run(job.entry.slug, job.entry.text)]
    shares: list[_Share] = []
    size = 0
    for log, of_one_log in _by_log(new):
        size += log.path.stat().st_size * len(of_one_log) // len(log.candidates)
        runs = [(job.found.run, job.entry.text) for job in of_one_log]
        # Only a zip gives one run without being read whole.
        step = 1 + len(runs) // _SHARES_OF_A_LOG if is_zipfile(log.path) else len(runs)
        shares += [(log.open, runs[first : first + step]) for first in range(0, len(runs), step)]
    work = partial(_store_share, store)
    if len(shares) < 2:
        workers.prepare(work, size)  # For the layers, which need the same imports.
        return
    for done, _ in enumerate(workers.share(work, shares, size)):
        progress("Converting logs", done + 1, len(shares))


def _store_share(store: Store, share: _Share) -> None:
    open_log, runs = share
    with open_log() as read:
        for candidate, key in runs:
            if isinstance(run := _converted(read, candidate), Run):
                store.save_run(candidate.slug, key, run)


class Shelf:
    """Gives any job's run again, keeping only the latest in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept = lru_cache(maxsize=1)(self._read)

    def run(self, job: Job, entry: Entry) -> Run:
        return self._kept(job, entry.text)

    def _read(self, job: Job, text: str) -> Run:
        if self._store.has_run(job.entry.slug, text):
            return self._store.run(job.entry.slug, text)
        return to_run(self.transcript(job))  # A dry run stores nothing.

    def transcript(self, job: Job) -> Transcript:
        with job.found.log.open() as read:
            return read(job.found.run)
