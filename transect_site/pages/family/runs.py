"""A family's runs as their summaries describe them, and the pools that they fall into."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

from transect_site.pages.audit.judgements import Judgements, Rubric, rubrics_of
from transect_site.pages.audit.pools import Pool, PooledRun, QuestionAudit
from transect_site.pages.failures import Failures
from transect_site.pages.family.summary import (
    PROBLEM_FILE,
    SUMMARY_FILE,
    SUMMARY_FOLDER,
    RunSummary,
)
from transect_site.pages.links import run_title
from transect_site.pages.numbers import ratio
from transect_site.pages.palette import Palette, linked
from transect_site.spec import Spec
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.support.grouping import grouped
from transect_site.support.problems import Problem
from transect_site.tables.answers import PHASES

OUTCOMES = {True: "Success", False: "Failure", None: "Unscored"}


class FamilyRun:
    def __init__(self, entry: Entry, spec: Spec, summary: RunSummary) -> None:
        self.entry, self.spec, self.summary = entry, spec, summary
        self.info, self.phases = summary.info, summary.phases
        self.title = run_title(entry, self.info.title)
        self.folder = f"runs/{entry.slug}/"
        """From the family's folder."""
        self.href = f"{self.folder}index.html"
        self.model = self.info.model or "Not recorded"
        self.agent = self.info.agent or "Not recorded"
        self.is_invalidated = self.info.invalidated is not None
        self.excluded = self.info.excluded
        """Why rates leave it out: its log invalidates it, or `runs.csv` excludes it. Or None."""
        self.outcome = OUTCOMES[self.info.success]
        if self.excluded is not None:
            self.outcome = "Invalidated" if self.is_invalidated else "Excluded"
        self.fields = {row.field: row.value for row in summary.fields}
        self.judgements = {name: one for one in summary.judgements for name in one.questions}
        """By the name of each question in them."""
        self.pool = self.judgements[PHASES].pool if self.phases.turns else None
        """The key of the rubric and the judges of its phases. None if it has no phases."""

    @cached_property
    def rubrics(self) -> dict[str, Rubric]:
        return rubrics_of(self.spec, self.entry.spec_key, self.summary.judgements)

    @property
    def warnings(self) -> list[Problem]:
        problems = (*self.summary.problems, *self.summary.layer_problems)
        return [problem for problem in problems if problem.code.level != "note"]

    @property
    def phase_count(self) -> int | None:
        """None if no judge was asked for phases or roles."""
        is_judged = any(judged.are_phases_and_roles for judged in self.summary.judgements)
        return len(self.phases.stretches) if is_judged else None

    def pooled(self, judged: Judgements) -> PooledRun:
        model = f"{self.info.model}, " if self.info.model else ""
        return PooledRun(judged, self.folder, f"{run_title(self.entry)}, {model}")

    def turn_share(self, label: str) -> float | None:
        return ratio(self.phases.turns.get(label, 0), self.info.turns)

    def token_share(self, label: str) -> float | None:
        return ratio(self.phases.tokens.get(label, 0), self.info.new_work)


def read_runs(
    entries: Iterable[Entry], door: Door, content: Path, failures: Failures
) -> Iterator[FamilyRun]:
    """A run whose summary could not be made, or cannot be read, is left out as a failed part."""
    for entry in entries:
        folder, part = content / entry.folder / SUMMARY_FOLDER, f"{entry.place} (left out)"
        if (folder / PROBLEM_FILE).is_file():
            problem = Problem.model_validate_json((folder / PROBLEM_FILE).read_bytes())
            place = f"family {entry.family_name}, {part}"
            failures.problems[part] = problem.model_copy(update={"place": place})
            continue
        read = partial(RunSummary.model_validate_json, (folder / SUMMARY_FILE).read_bytes())
        if summary := failures.attempt(part, read):
            yield FamilyRun(entry, door.spec(entry.spec_key), summary)


class FamilyPool(Pool):
    """The runs of a family that were judged alike. Only these are ever put together."""

    def __init__(self, alike: Sequence[tuple[FamilyRun, Judgements]], palette: Palette) -> None:
        super().__init__([run.pooled(judged) for run, judged in alike])
        first, judged = alike[0]
        self.runs = [run for run, _ in alike]
        self.spec = first.spec
        self.palette = linked(palette, first.entry.spec_key, "", [judged])
        judges = ", ".join(self.settings.judge_models)
        self.name = f"{self.spec.caption}, by {judges} ({judged.pool})"

    @cached_property
    def phase_labels(self) -> list[str]:
        judged = next(member.judged for member in self.members if member.judged.turns)
        return list(judged.definitions[PHASES])


def family_pools(runs: Iterable[FamilyRun], palette: Palette) -> dict[str, FamilyPool]:
    """By key, in the order of their first runs."""
    pools = grouped((one.pool, (run, one)) for run in runs for one in run.summary.judgements)
    return {key: FamilyPool(alike, palette) for key, alike in pools.items()}


def run_audits(runs: Iterable[FamilyRun]) -> dict[str, list[QuestionAudit]]:
    """Each run's own audits, by its name."""
    return {
        run.entry.slug: [one for j in run.summary.judgements for one in Pool.of(j).audits()]
        for run in runs
    }
