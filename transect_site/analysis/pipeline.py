"""The analysis as a list of stages: open, select, plan, read, scan, record."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from inspect_scout import Scanner, TranscriptInfo

from transect_site.analysis.intake import Intake
from transect_site.analysis.jobs import Job, plan
from transect_site.analysis.scanning import Scanned, scan_runs
from transect_site.frames.tables import Identity
from transect_site.names import digest
from transect_site.problems import Code, Problem
from transect_site.progress import Progress, silent
from transect_site.project import Project
from transect_site.run import Run
from transect_site.scanners.context_flush import context_flush
from transect_site.scanners.eval_setup import eval_setup
from transect_site.scanners.human_intervention import human_intervention
from transect_site.scanners.token_timeline import token_timeline
from transect_site.settings import AnalysisSettings
from transect_site.sources.convert import to_run
from transect_site.sources.discovery import damaged
from transect_site.sources.selection import select
from transect_site.spec import Spec
from transect_site.store.disk import Store
from transect_site.store.records import Analysis, Entry
from transect_site.text import count

_RUNS_AT_ONCE = 2


@dataclass(frozen=True)
class Summary:
    entries: list[Entry]
    """The runs that were asked for and that the site now shows."""
    reused: int
    """How many of them needed no new analysis."""
    problems: list[Problem]


def analyze(
    project: Project, paths: Sequence[Path], settings: AnalysisSettings, progress: Progress = silent
) -> Summary:
    """Analyse logs into a project's store. Nothing is written unless there is a run to take."""
    intake = Intake(paths, project, progress)
    if not any(log.candidates for log in intake.logs):
        where = ", ".join(str(path) for path in paths if path.exists())
        nothing = [Problem.of(Code.NO_RUNS, where, "No run was found.")] if where else []
        return Summary([], 0, [*intake.problems(), *nothing])
    chosen, rejected = select(
        intake.logs, settings.selection, settings.spec.outcome if settings.spec else None
    )
    for found, reason in rejected.items():
        intake.leave_out(found, reason)

    project.init()
    store = Store(project.store)
    with store.locked():
        catalog = store.catalog()
        jobs = _without_stale(plan(chosen, settings, store, catalog), intake)
        work = _Work(store, intake, progress)
        pending = [job for job in jobs if not work.reuse(job)]
        work.read(pending)
        work.scan()
        entries = [work.shown[job] for job in jobs if job in work.shown]
        runs = catalog.runs | {entry.slug: entry for entry in entries}
        store.save_catalog(
            catalog.model_copy(update={"runs": runs, "logs": intake.records(catalog.logs)})
        )
    problems = [*intake.problems(), *work.problems, *_moves(jobs)]
    return Summary(entries, len(jobs) - len(pending), problems)


def _without_stale(jobs: list[Job], intake: Intake) -> list[Job]:
    """An earlier attempt must not displace the retry that a previous command brought in."""
    stale = {job for job in jobs if job.known and job.known.recency > job.entry.recency}
    for job in jobs:
        if job in stale:
            intake.leave_out(job.found, "superseded")
    return [job for job in jobs if job not in stale]


def _moves(jobs: list[Job]) -> list[Problem]:
    moves = Counter(
        (job.known.family, job.entry.family)
        for job in jobs
        if job.known and job.known.family != job.entry.family
    )
    return [
        Problem.of(Code.RUN_MOVED, f"family {old}", f"Moved {count(runs, 'run')} to {new}.")
        for (old, new), runs in moves.items()
    ]


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """A long log is millions of objects that all stay alive, which the collector rescans."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _scanners(spec: Spec) -> dict[str, Scanner[Any]]:
    return {
        "token_timeline": token_timeline(),
        "context_flush": context_flush(),
        "human_intervention": human_intervention(),
        "eval_setup": eval_setup(spec.outcome),
    }


def _place(job: Job) -> str:
    return f"{job.entry.source.name}, sample {job.entry.sample_id}, epoch {job.entry.epoch}"


@dataclass(frozen=True)
class _Ready:
    """A job whose `Run` is in the store, with the little of it that is needed later."""

    job: Job
    info: TranscriptInfo
    problems: tuple[Problem, ...]


class _Work:
    """Takes jobs from their logs to finished analyses, one run in memory at a time."""

    def __init__(self, store: Store, intake: Intake, progress: Progress) -> None:
        self.store, self.intake, self.progress = store, intake, progress
        self.ready: dict[str, _Ready] = {}
        self.shown: dict[Job, Entry] = {}
        self.problems: list[Problem] = []
        self.scanned = 0

    def reuse(self, job: Job) -> bool:
        if stored := self.store.has_analysis(job.entry.slug, job.entry.analysis):
            self._show(job, self.store.analysis(job.entry.slug, job.entry.analysis))
        return stored

    def _show(self, job: Job, analysis: Analysis) -> None:
        facts = {"transcript_id": analysis.identity.transcript_id, "analysis": analysis.id}
        self.shown[job] = job.entry.model_copy(update=facts)
        self.problems += analysis.problems
        if job.known and job.known.recency < job.entry.recency:
            self.intake.supersede(job.known)

    def read(self, jobs: list[Job]) -> None:
        done = 0
        for _, group in groupby(jobs, key=lambda job: job.found.log.path):
            of_one_log = list(group)
            with of_one_log[0].found.log.open() as read:
                for job in of_one_log:
                    self.progress("Reading runs", done, len(jobs))
                    done += 1
                    entry = job.entry
                    if self.store.has_run(entry.slug, entry.text):
                        self._accept(job, self.store.run(entry.slug, entry.text))
                        continue
                    try:
                        with _no_garbage_collection():
                            run = to_run(read(job.found.run))
                    except Exception as error:  # One bad run must not cost the others.
                        self.intake.report(job.found.log.path, damaged(_place(job), error))
                        continue
                    self.store.save_run(entry.slug, entry.text, run)
                    self._accept(job, run)
        self.progress("Reading runs", done, len(jobs))

    def _accept(self, job: Job, run: Run) -> None:
        if run.transcript_id in self.ready:
            self.intake.leave_out(job.found, "copy")
            return
        problems = [p.model_copy(update={"place": _place(job)}) for p in run.problems]
        rule, scorers = job.spec.outcome, [score.scorer for score in run.scores]
        if rule and scorers and rule.scorer not in scorers:
            detail = f"It has no scorer {rule.scorer}, only {', '.join(scorers)}."
            problems.append(Problem.of(Code.SCORER_UNKNOWN, _place(job), detail))
        info = TranscriptInfo(
            transcript_id=run.transcript_id,
            source_type="eval_log" if run.format == "inspect" else run.format,
            source_uri=job.entry.source.path,
            task_set=run.task,
            task_id=run.sample_id,
            task_repeat=run.epoch,
            agent=run.agent,
            model=run.model,
        )
        self.ready[run.transcript_id] = _Ready(job, info, tuple(problems))

    def scan(self) -> None:
        groups: dict[str, list[_Ready]] = defaultdict(list)
        for ready in self.ready.values():
            groups[ready.job.entry.spec].append(ready)
        for group in groups.values():
            spec, infos = group[0].job.spec, [ready.info for ready in group]
            self.store.save_spec(spec)
            for scanned in scan_runs(
                _scanners(spec), infos, self._load, self.store.scans, _RUNS_AT_ONCE
            ):
                self._record(self.ready[scanned.transcript_id], scanned)
        self.progress("Scanning", len(self.ready), len(self.ready))

    def _load(self, transcript_id: str) -> Run:
        self.progress("Scanning", self.scanned, len(self.ready))
        self.scanned += 1
        entry = self.ready[transcript_id].job.entry
        return self.store.run(entry.slug, entry.text)

    def _record(self, ready: _Ready, scanned: Scanned) -> None:
        job, entry = ready.job, ready.job.entry
        failures = [
            Problem.of(Code.SCANNER_FAILED, _place(job), f"{scanner.name} failed: {scanner.error}")
            for scanner in scanned.scanners
            if scanner.error is not None
        ]
        identity = Identity(
            run=entry.slug,
            transcript_id=scanned.transcript_id,
            sample_id=entry.sample_id,
            epoch=entry.epoch,
            scan_id=scanned.scan.id,
        )
        analysis = Analysis(
            # A failed analysis is kept under a key that no later command will look up.
            id=digest(entry.analysis, scanned.scan.id) if failures else entry.analysis,
            identity=identity,
            text=entry.text,
            spec=entry.spec,
            scan=scanned.scan,
            scanners=scanned.scanners,
            tables=scanned.tables,
            problems=(*ready.problems, *failures),
        )
        self.store.save_analysis(analysis)
        for failure in failures:
            self.intake.report(job.found.log.path, failure)
        if not failures:
            self._show(job, analysis)
