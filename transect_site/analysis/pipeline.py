"""The analysis as a list of stages: open, select, plan, read, confirm, scan, layer, record."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import count as counter
from pathlib import Path
from tempfile import TemporaryDirectory

from transect_site.analysis.batch import Batch
from transect_site.analysis.duplicates import repeated_by_import
from transect_site.analysis.intake import Intake
from transect_site.analysis.jobs import Job, plan
from transect_site.analysis.layering import Layering
from transect_site.analysis.reading import read_runs, store_runs
from transect_site.analysis.renewal import with_earlier_judgements, with_earlier_layers
from transect_site.analysis.variants import with_analyses
from transect_site.judging.clients import judging_job
from transect_site.judging.estimate import Cost, summed
from transect_site.judging.judges import connect
from transect_site.problems import Code, Problem
from transect_site.project import Project
from transect_site.settings import AnalysisSettings
from transect_site.sources.selection import Found, select
from transect_site.spec.matches import unmatched_rules
from transect_site.spec.scramble import leaks, unscrambled
from transect_site.store.disk import Store
from transect_site.store.records import Analysis, Entry
from transect_site.support.executors import Workers
from transect_site.support.garbage_collection import rarely_collecting
from transect_site.support.progress import Progress, silent
from transect_site.support.text import count


@dataclass
class Summary:
    entries: list[Entry] = field(default_factory=list)
    """The runs that were asked for and that the site now shows."""
    reused: int = 0
    """How many of them needed no new analysis."""
    problems: list[Problem] = field(default_factory=list)
    costs: list[Cost] | None = None
    """What judging was expected to take. None if it never got that far."""
    variants: list[int] = field(default_factory=list)
    """The numbers by which `compare` knows their judgements."""


@rarely_collecting()
@judging_job()
def analyze(
    project: Project,
    locations: Sequence[str],
    settings: AnalysisSettings,
    progress: Progress = silent,
    confirm: Callable[[list[Cost]], None] = lambda costs: None,
) -> Summary:
    """Analyse logs into a project's store. Nothing is written unless there is a run to take.

    `confirm` hears what judging would cost before any call is made, and may raise to stop it.
    """
    if settings.judging and not settings.dry_run:
        connect(settings.judging, settings.models)
    with TemporaryDirectory() as scratch:
        intake = Intake(locations, project, Path(scratch), progress)
        return _analyze(project, intake, settings, progress, confirm)


def _analyze(
    project: Project,
    intake: Intake,
    settings: AnalysisSettings,
    progress: Progress,
    confirm: Callable[[list[Cost]], None],
) -> Summary:
    if not any(log.candidates for log in intake.logs):
        where = ", ".join(intake.roots.values())
        nothing = [Problem.of(Code.NO_RUNS, where, "No run was found.")] if where else []
        return Summary(problems=[*intake.problems(), *nothing])
    rule = settings.spec.outcome if settings.spec else None
    chosen, rejected = select(intake.logs, settings.selection, rule)
    for found, reason in rejected.items():
        intake.leave_out(found, reason)

    store = Store(project.store)
    with nullcontext() if settings.dry_run else store.locked(), Workers() as workers:
        if not (settings.dry_run or project.config.exists()):
            project.init()
        begin = partial(_Work, store, intake, workers, progress)
        if settings.is_diagnostic and not settings.dry_run:
            known = store.catalog().runs
            if new := [found for found in chosen if found.run.slug not in known]:
                _introduce(begin(new, _unjudged(settings)))
        work = begin(chosen, settings)
        costs = work.read()
        if not settings.dry_run:
            if any(cost.calls for cost in costs):
                work.layering.asked.rehearse(work.readable)
            confirm(costs)
            work.scan()
            if settings.is_diagnostic:
                work.commit_diagnostic()
            else:
                work.add_layers()
                work.commit()
    return work.summary(costs)


def _unjudged(settings: AnalysisSettings) -> AnalysisSettings:
    spec = settings.spec and unscrambled(settings.spec)
    return AnalysisSettings(selection=settings.selection, spec=spec, family=settings.family)


def _introduce(work: "_Work") -> None:
    """Give new runs a real analysis, since a diagnostic cannot stand for one."""
    work.read()
    work.scan()
    work.add_layers()
    work.commit()


class _Work:
    def __init__(
        self,
        store: Store,
        intake: Intake,
        workers: Workers,
        progress: Progress,
        chosen: list[Found],
        settings: AnalysisSettings,
    ) -> None:
        self.store, self.intake, self.settings, self.progress = store, intake, settings, progress
        self.catalog, self.workers = store.catalog(), workers
        self.jobs: list[Job] = []
        self.pending: dict[Job, Batch] = {}
        self.shown: dict[Job, Entry] = {}
        self.problems: list[Problem] = []
        self.expected_calls, self.calls = 0, counter(1)
        self.readable: dict[Job, Entry] = {}
        self._plan(chosen)
        self.layering = Layering(self.jobs, store, settings, workers, self._on_call)
        for batch, job in {batch: job for job, batch in self.pending.items()}.items():
            batch.check(for_layers=self.layering.asked.judges(job))

    def _plan(self, chosen: list[Found]) -> None:
        batches: dict[object, Batch] = {}
        copies, self._repeated = repeated_by_import(chosen, self.catalog)
        for found in filter(copies.__contains__, chosen):
            self.intake.leave_out(found, "copy")
        chosen = [found for found in chosen if found not in copies]
        for job in plan(chosen, self.settings, self.intake, self.store, self.catalog):
            entry = job.entry
            if job.known and job.known.recency > entry.recency:
                # An earlier attempt must not displace the retry that another command brought in.
                self.intake.leave_out(job.found, "superseded")
                continue
            self.jobs.append(job)
            if self.store.has_analysis(entry.slug, entry.analysis):
                self._reuse(job)
                continue
            alike = entry.spec, entry.judging and entry.judging.model_dump_json()
            if alike not in batches:
                batches[alike] = Batch(job, self.store, self.settings.models, self._on_call)
            self.pending[job] = batches[alike]
        if self.settings.scramble:
            specs = {job.entry.spec: job.spec for job in self.jobs}.values()
            self.problems += [
                Problem.of(Code.SCRAMBLE_LEAKS, f"Spec {spec.name}", leak)
                for spec in specs
                for leak in leaks(unscrambled(spec))
            ]

    def _reuse(self, job: Job) -> None:
        analysis = self.store.analysis(job.entry.slug, job.entry.analysis)
        self._show(job, analysis)
        self.readable[job] = job.entry
        # An earlier command's failure is on the run's page, but is not this command's.
        self.problems += [p for p in analysis.problems if p.code.level != "error"]

    @property
    def batches(self) -> list[Batch]:
        return [batch for batch in dict.fromkeys(self.pending.values()) if len(batch)]

    def read(self) -> list[Cost]:
        if not self.settings.dry_run:
            store_runs(list(self.pending), self.store, self.workers, self.progress)
        for job, run in read_runs(list(self.pending), self.store, self.intake, self.progress):
            if not (self.settings.dry_run or self.store.has_run(job.entry.slug, job.entry.text)):
                self.store.save_run(job.entry.slug, job.entry.text, run)
            self.pending[job].add(job, run)
            self.readable[job] = job.entry
        built_in = (cost for batch in self.batches for cost in batch.costs)
        costs = summed([*built_in, *self.layering.asked.costs(self.readable)])
        self.expected_calls = sum(cost.calls for cost in costs)
        return costs

    def _on_call(self) -> None:
        made = next(self.calls)
        self.progress("Judging", made, max(made, self.expected_calls))

    def scan(self) -> None:
        if not self.settings.is_diagnostic:
            self.layering.default.start(self.readable)
        started, total = counter(1), sum(map(len, self.batches))
        for batch in self.batches:
            for job, analysis in batch.scan(
                lambda: self.progress("Scanning", next(started), total)
            ):
                failures = [p for p in analysis.problems if p.code.level == "error"]
                # A failed analysis displaces nothing, but is better than no page at all.
                if not failures or (job.known is None and analysis.has_structure):
                    self._show(job, analysis)
                    self.problems += analysis.problems
                    continue
                for failure in failures:
                    self.intake.report(job.found.log.path, failure)
                if job.known:
                    spent = {"last_generation": job.entry.last_generation}
                    self.shown[job] = job.known.model_copy(update=spent)

    def add_layers(self) -> None:
        self.shown = self.layering.run(self.shown, self.progress)
        self.problems += self.layering.problems

    def _show(self, job: Job, analysis: Analysis) -> None:
        known = job.known
        if known and job.renews and not self.settings.dry_run:
            if renewed := with_earlier_judgements(self.store, known, analysis):
                self.store.save_analysis(analysis := renewed)
            elif known.source.sha256 == job.entry.source.sha256 and known.code != job.entry.code:
                # Its old numbers are wrong, which is worse than having no labels.
                detail = "This version reads other turns in its log than those that were judged."
                self.problems.append(Problem.of(Code.JUDGEMENTS_SET_ASIDE, known.place, detail))
            else:
                family = job.entry.model_dump(include={"family", "family_name"})
                self.shown[job] = known.model_copy(update=family)
                detail = "Its log has changed since it was judged."
                self.problems.append(Problem.of(Code.JUDGEMENTS_KEPT, known.place, detail))
                return
        judged_under = [*job.entry.judged_under, *([analysis.spec] if analysis.judging else [])]
        facts = {
            "transcript_id": analysis.identity.transcript_id,
            "model": analysis.tables.info.model,
            "analysis": analysis.id,
            "judging": job.entry.judging or analysis.judging,
            "rule_matches": analysis.rule_matches,
            "judged_under": tuple(dict.fromkeys(judged_under)),
        }
        self.shown[job] = job.entry.model_copy(update=facts)
        if known:
            self.shown[job] = with_earlier_layers(self.store, known, self.shown[job])
        self.problems += [job.problem] if job.problem else []
        if known and known.recency < job.entry.recency:
            self.intake.supersede(known)

    def commit(self) -> None:
        runs = self.catalog.runs | {entry.slug: entry for entry in self.shown.values()}
        read = (job.found.log for job in self.shown)
        gone = self._repeated | self.intake.absorbed(read, runs.values())
        runs = {slug: entry for slug, entry in runs.items() if slug not in gone}
        logs = self.intake.records(self.catalog.logs)
        rubrics = dict(self.catalog.rubrics)
        put_to_use = {
            (entry.family, entry.spec)
            for job, entry in self.shown.items()
            if not job.known or (job.known.family, job.known.spec) != (entry.family, entry.spec)
        }
        for family, key in dict.fromkeys((e.family, e.spec) for e in self.shown.values()):
            earlier, spec = rubrics.get(family, ()), self.store.spec(key)
            if key not in earlier or (family, key) in put_to_use:
                rubrics[family] = (*(old for old in earlier if old != key), key)
            revised = (spec.revises_silently(self.store.spec(old)) for old in earlier)
            if key not in earlier and any(revised):
                detail = f"Its rubric changed, but its version is still {spec.version or 'unset'}."
                self.problems.append(
                    Problem.of(Code.RUBRIC_UNVERSIONED, f"family {family}", detail)
                )
        self._save(runs=runs, logs=logs, rubrics=rubrics)
        specs = {(job.entry.family, job.entry.spec): job.spec for job in self.shown}
        for (family, key), spec in specs.items():
            alike = (e.rule_matches for e in runs.values() if (e.family, e.spec) == (family, key))
            self.problems += unmatched_rules(spec, family, alike)

    def commit_diagnostic(self) -> None:
        """All that changes for a run is that a request for fresh judgements is used up."""
        runs = dict(self.catalog.runs)
        self.shown = {job: e for job, e in self.shown.items() if e.slug in runs}
        for entry in self.shown.values():
            runs[entry.slug] = runs[entry.slug].model_copy(
                update={"last_generation": entry.last_generation}
            )
        self.shown = {job: entry for job, entry in self.shown.items() if entry.diagnostic}
        self._save(runs=runs)

    def _save(self, **changes: object) -> None:
        catalog = self.catalog.model_copy(update=changes)
        variants = with_analyses(catalog, self.shown.values(), self.settings.fresh)
        self.catalog = catalog.model_copy(update={"variants": variants})
        self.store.save_catalog(self.catalog)

    def summary(self, costs: list[Cost]) -> Summary:
        moves = Counter(
            (job.known.family, entry.family)
            for job, entry in self.shown.items()
            if job.known and job.known.family != entry.family and not self.settings.dry_run
        )
        moved = [
            Problem.of(Code.RUN_MOVED, f"family {old}", f"Moved {count(runs, 'run')} to {new}.")
            for (old, new), runs in moves.items()
        ]
        return Summary(
            entries=[self.shown[job] for job in self.jobs if job in self.shown],
            reused=len(self.jobs) - len(self.pending),
            problems=[*self.intake.problems(), *dict.fromkeys(self.problems), *moved],
            costs=costs,
            variants=[
                variant.number
                for variant in self.catalog.variants
                if any(variant.analyses.get(e.slug) == e.analysis for e in self.shown.values())
            ],
        )
