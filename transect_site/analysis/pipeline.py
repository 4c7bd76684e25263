"""One command's analysis, as a list of stages: open, select, plan, estimate, run and record."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from transect_site.analysis.coordinator import analyze_on, read_ahead
from transect_site.analysis.estimate import estimate_costs, rehearse_layers
from transect_site.analysis.intake import LogIntake
from transect_site.analysis.jobs import RunOutcome
from transect_site.analysis.loading import Draw, RunSetup, batches_of
from transect_site.analysis.one_run import analyze_runs
from transect_site.analysis.planning import Plan, make_plan
from transect_site.analysis.recording import Summary, record_outcomes
from transect_site.judging.estimate import Cost
from transect_site.judging.judges import JudgePool, connect
from transect_site.judging.replies import Replies
from transect_site.project import Project
from transect_site.run import Run
from transect_site.scout.results import writing_scan
from transect_site.settings import AnalysisSettings
from transect_site.sources.selection import FoundRun, select
from transect_site.spec.scramble import unscrambled
from transect_site.store.disk import Store
from transect_site.store.records import Catalog, Scan
from transect_site.support.executors import Executor, cluster_at, executor_for
from transect_site.support.garbage_collection import rarely_collecting
from transect_site.support.progress import Progress, counting, silent

_PACKAGES = ("transect-site", "inspect-ai", "inspect-scout", "genai-prices")


@rarely_collecting()
def analyze(
    project: Project,
    locations: Sequence[str | Run],
    settings: AnalysisSettings,
    progress: Progress = silent,
    confirm: Callable[[list[Cost]], None] = lambda costs: None,
    drawer: Callable[[Catalog], Draw | None] | None = None,
) -> Summary:
    """Analyse logs into a project's store. Nothing is written unless there is a run to take.

    `confirm` hears what judging would cost before any call is made, and may raise to stop it.
    `drawer` is given the catalog as it is expected to be, and makes the function that writes a
    run's pages while the run is in memory.
    """
    if settings.judging and not settings.dry_run:
        connect(settings.judging, settings.models)
    connected = nullcontext() if settings.scheduler is None else cluster_at(settings.scheduler)
    with connected as cluster, TemporaryDirectory() as scratch:
        intake = LogIntake(locations, settings.format, project, Path(scratch), progress)
        if not any(log.candidates for log in intake.logs):
            return Summary(problems=[*intake.problems(), *intake.nothing_found()])
        rule = settings.spec.outcome if settings.spec else None
        chosen, rejected = select(intake.logs, settings.selection, rule)
        intake.leave_out(rejected)

        store = project.store
        with nullcontext() if settings.dry_run else store.locked():
            if not (settings.dry_run or project.config.exists()):
                project.init()
            # A diagnostic cannot stand for a real analysis, so a new run gets one first.
            stored = store.catalog().runs
            new = [found for found in chosen if found.run.slug not in stored]
            common = intake, store, cluster, progress, confirm, drawer
            if new and settings.is_diagnostic and not settings.dry_run:
                _analyze_chosen(new, _unjudged(settings), *common)
            return _analyze_chosen(chosen, settings, *common)


def _unjudged(settings: AnalysisSettings) -> AnalysisSettings:
    spec = settings.spec and unscrambled(settings.spec)
    return AnalysisSettings(selection=settings.selection, spec=spec, family=settings.family)


def _analyze_chosen(
    chosen: list[FoundRun],
    settings: AnalysisSettings,
    intake: LogIntake,
    store: Store,
    cluster: Executor | None,
    progress: Progress,
    confirm: Callable[[list[Cost]], None],
    drawer: Callable[[Catalog], Draw | None] | None,
) -> Summary:
    pool = JudgePool(Replies(store.replies), settings.models)
    plan = make_plan(chosen, settings, intake, store, pool)
    setup = RunSetup(store, pool, plan.unfinished_scan or _new_scan(plan), settings.dry_run)

    if settings.dry_run:
        costs, unreadable = estimate_costs(plan.due, setup, progress)
        problems = [*intake.problems(), *unreadable, *plan.problems]
        return Summary(reused=plan.reused, problems=problems, costs=costs)
    if cluster:
        read_ahead(cluster, plan, setup, progress)
    costs = estimate_costs(plan.due, setup, progress)[0] if plan.calls_models else []
    if calls := sum(cost.calls for cost in costs):
        rehearse_layers(plan.due, setup)
    confirm(costs)

    for job in {job.entry.spec_key: job for job in plan.due}.values():
        store.save_spec(job.spec)
    if drawer and plan.due and not settings.is_diagnostic:
        expected = plan.catalog.with_entries(job.entry for job in plan.jobs)
        setup = replace(setup, draw=drawer(expected))
    name = "diagnostic" if settings.is_diagnostic else "transect"
    outcomes = _run(plan, setup, cluster, calls, name, progress)
    return replace(record_outcomes(plan, outcomes, intake, settings, store), costs=costs)


def _new_scan(plan: Plan) -> Scan:
    versions = {package: version(package) for package in _PACKAGES}
    return Scan.starting(sum(job.needs_analysis for job in plan.jobs), versions)


def _run(
    plan: Plan,
    setup: RunSetup,
    cluster: Executor | None,
    expected_calls: int,
    name: str,
    progress: Progress,
) -> dict[str, RunOutcome]:
    """Take each run that is due through its stages. Returns the outcomes by slug."""
    if plan.needs_main_process:
        setup.pool.on_call = counting(progress, "Judging", expected_calls)
    analysed = analyze_on(cluster, plan, setup) if cluster else _analyze_here(plan, setup)
    logs = {job.entry.slug: job.entry.source.path for job in plan.due}
    outcomes: dict[str, RunOutcome] = {}
    with closing(analysed), writing_scan(setup.store.scans, setup.scan, name) as add_to_scan:
        progress("Analysing runs", 0, len(plan.due))
        for outcome in analysed:
            for row in outcome.scout_rows:
                add_to_scan(logs[outcome.slug], row)
            outcomes[outcome.slug] = replace(outcome, scout_rows=[])
            progress("Analysing runs", len(outcomes), len(plan.due))
    return outcomes


def _analyze_here(plan: Plan, setup: RunSetup) -> Generator[RunOutcome, None, None]:
    batches = [plan.due] if plan.needs_main_process else batches_of(plan.due)
    size = sum(job.size for job in plan.due)
    executor = Executor() if len(batches) < 2 else executor_for(len(plan.due), size)
    with executor:
        yield from executor.run(partial(analyze_runs, setup=setup), batches)
