"""A family's runs as their summaries describe them, and the pools that they fall into."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from transect_site.pages.audit.judgements import Judgements, Rubric, rubrics_of
from transect_site.pages.audit.pools import Pool, PooledRun, QuestionAudit
from transect_site.pages.failures import Failures
from transect_site.pages.family.summary import (
    PROBLEM_FILE,
    SUMMARY_FILE,
    SUMMARY_FOLDER,
    PhaseSummary,
    RunSummary,
)
from transect_site.pages.links import run_title
from transect_site.pages.numbers import ratio
from transect_site.pages.palette import Labels, Palette, linked
from transect_site.spec import Spec
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.support.problems import Problem
from transect_site.tables.answers import PHASES
from transect_site.tables.measured import TranscriptInfo

OUTCOMES = {True: "Success", False: "Failure", None: "Unscored"}


@dataclass(frozen=True)
class FamilyRun:
    entry: Entry
    spec: Spec
    summary: RunSummary

    @property
    def info(self) -> TranscriptInfo:
        return self.summary.info

    @property
    def phases(self) -> PhaseSummary:
        return self.summary.phases

    @property
    def title(self) -> str:
        return run_title(self.entry)

    @property
    def folder(self) -> str:
        """From the family's folder."""
        return f"runs/{self.entry.slug}/"

    @property
    def href(self) -> str:
        return f"{self.folder}index.html"

    @property
    def is_invalidated(self) -> bool:
        return self.info.invalidated is not None

    @property
    def outcome(self) -> str:
        return "Invalidated" if self.is_invalidated else OUTCOMES[self.info.success]

    @property
    def warnings(self) -> list[Problem]:
        problems = (*self.summary.problems, *self.summary.layer_problems)
        return [problem for problem in problems if problem.code.level != "note"]

    @property
    def phase_count(self) -> int | None:
        """None if its Spec was not put to any judge."""
        is_judged = any(judged.layer is None for judged in self.summary.judgements)
        return len(self.phases.stretches) if is_judged else None

    @cached_property
    def pool(self) -> str | None:
        """The key of the rubric and the judges of its phases. None if it has no phases."""
        return self.judgements[PHASES].pool if self.phases.turns else None

    @cached_property
    def judgements(self) -> dict[str, Judgements]:
        """By the name of each question in them."""
        return {name: judged for judged in self.summary.judgements for name in judged.questions}

    @cached_property
    def rubrics(self) -> dict[str, Rubric]:
        return rubrics_of(self.spec, self.entry.spec_key, self.summary.judgements)

    def pooled(self, judged: Judgements) -> PooledRun:
        title = f"{self.title}, {self.info.model}" if self.info.model else self.title
        return PooledRun(judged, self.folder, title)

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


@dataclass(frozen=True)
class FamilyPool(Pool):
    """The runs of a family that were judged alike. Only these are ever put together."""

    runs: Sequence[FamilyRun]
    palette: dict[str, Labels]

    @property
    def spec(self) -> Spec:
        return self.runs[0].spec

    @property
    def name(self) -> str:
        judges = ", ".join(self.settings.judge_models)
        return f"{self.spec.caption}, by {judges} ({self.members[0].judged.pool})"

    @cached_property
    def phase_labels(self) -> list[str]:
        judged = next(member.judged for member in self.members if member.judged.turns)
        return list(judged.definitions[PHASES])


def family_pools(runs: Iterable[FamilyRun], palette: Palette) -> dict[str, FamilyPool]:
    """By key, in the order of their first runs."""
    alike = defaultdict(list)
    for run in runs:
        for judged in run.summary.judgements:
            alike[judged.pool].append((run, judged))
    return {
        key: FamilyPool(
            members=[run.pooled(judged) for run, judged in found],
            runs=[run for run, _ in found],
            palette=linked(palette, found[0][0].entry.spec_key, "", [found[0][1]]),
        )
        for key, found in alike.items()
    }


def run_audits(runs: Iterable[FamilyRun]) -> dict[str, list[QuestionAudit]]:
    """Each run's own audits, by its name."""
    return {
        run.entry.slug: [one for j in run.summary.judgements for one in Pool.of(j).audits()]
        for run in runs
    }
