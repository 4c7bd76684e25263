"""From the runs' outcomes to the new catalog, and to what the user is told."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from transect_site.analysis.intake import LogIntake
from transect_site.analysis.jobs import Job
from transect_site.analysis.layers import LayerProblem
from transect_site.analysis.one_run import RunOutcome
from transect_site.analysis.planning import Plan
from transect_site.analysis.variants import with_variants
from transect_site.settings import AnalysisSettings
from transect_site.spec.matches import unmatched_rules
from transect_site.store.disk import Store
from transect_site.store.records import Catalog, Entry
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count


@dataclass(frozen=True)
class Recorded:
    catalog: Catalog
    entries: list[Entry]
    problems: list[Problem]
    variants: list[int]


def record_outcomes(
    plan: Plan,
    outcomes: Mapping[str, RunOutcome],
    intake: LogIntake,
    settings: AnalysisSettings,
    store: Store,
) -> Recorded:
    shown = _entries_to_show(plan, outcomes, intake)
    problems = list(dict.fromkeys(_run_problems(shown, outcomes)))
    if settings.is_diagnostic:
        # All that changes for a run is that a request for fresh judgements is used up.
        spent = (
            job.known.model_copy(update={"last_generation": entry.last_generation})
            for job, entry in shown.items()
            if job.known
        )
        catalog = plan.catalog.with_entries(spent)
        shown = {job: entry for job, entry in shown.items() if job.known and entry.diagnostic}
    else:
        catalog = plan.catalog.with_entries(shown.values())
        absorbed = intake.absorbed({job.log for job in shown}, catalog.runs.values())
        catalog = catalog.without_runs(plan.repeated | absorbed)
        catalog = catalog.model_copy(update={"logs": intake.records(catalog.logs)})
        problems += _spec_problems(shown, plan.catalog, catalog, store)
        problems += _moves(shown)
    entries = list(shown.values())
    catalog = with_variants(catalog, entries, settings.fresh)
    variants = [v.number for v in catalog.variants if any(map(v.holds, entries))]
    return Recorded(catalog, entries, problems, variants)


def _entries_to_show(
    plan: Plan, outcomes: Mapping[str, RunOutcome], intake: LogIntake
) -> dict[Job, Entry]:
    """Also tells the intake what came of each log's runs."""
    shown: dict[Job, Entry] = {}
    transcript_ids: set[str] = set()
    completed = Counter(name for outcome in outcomes.values() for name in outcome.completed)
    for job in plan.jobs:
        entry: Entry | None = job.entry
        if outcome := outcomes.get(job.entry.slug):
            entry = outcome.entry
            for failure in outcome.failures:
                intake.report(job.log, failure)
        if (
            entry
            and job.needs_analysis
            and not (job.known and entry.analysis_key == job.known.analysis_key)
        ):
            counts = {name: completed[name] for name in entry.scan_completed}
            entry = entry.model_copy(update={"scan_completed": counts})
        if entry and entry.transcript_id in transcript_ids and not job.known:
            intake.note_copy(job.log, entry)
        elif entry:
            shown[job] = entry
            transcript_ids.add(entry.transcript_id)
            if job.known and job.known.recency < entry.recency:
                intake.supersede(job.known)
    return shown


def _run_problems(
    shown: Mapping[Job, Entry], outcomes: Mapping[str, RunOutcome]
) -> Iterator[Problem]:
    of_layers: dict[LayerProblem, list[Entry]] = defaultdict(list)
    for entry in shown.values():
        outcome = outcomes.get(entry.slug)
        if not (outcome and outcome.failures):
            yield from entry.problems
        if outcome:
            yield from outcome.problems
            for problem in outcome.layer_problems:
                of_layers[problem].append(entry)
    for (code, layer, detail), (first, *others) in of_layers.items():
        more = f" and {count(len(others), 'other run')}" if others else ""
        yield Problem.of(code, f"layer {layer}, on {first.place}{more}", detail)


def _spec_problems(
    shown: Mapping[Job, Entry], before: Catalog, after: Catalog, store: Store
) -> Iterable[Problem]:
    in_use = {
        (e.family, e.spec_key): job for job, e in shown.items() if e.spec_key == job.entry.spec_key
    }
    for (family, key), job in in_use.items():
        earlier = before.rubrics.get(family, ())
        if key not in earlier and any(job.spec.revises_silently(store.spec(k)) for k in earlier):
            detail = f"Its rubric changed, but its version is still {job.spec.version or 'unset'}."
            yield Problem.of(Code.RUBRIC_UNVERSIONED, f"family {family}", detail)
        alike = (e for e in after.runs.values() if (e.family, e.spec_key) == (family, key))
        yield from unmatched_rules(job.spec, family, (entry.rule_matches for entry in alike))


def _moves(shown: Mapping[Job, Entry]) -> Iterator[Problem]:
    moves = Counter(
        (job.known.family, entry.family)
        for job, entry in shown.items()
        if job.known and job.known.family != entry.family
    )
    for (old, new), runs in moves.items():
        yield Problem.of(Code.RUN_MOVED, f"family {old}", f"Moved {count(runs, 'run')} to {new}.")
