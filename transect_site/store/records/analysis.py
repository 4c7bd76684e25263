"""What was measured and judged of one run, and in which scan."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import shortuuid
from pydantic import Field

from transect_site.run import Run, Usage
from transect_site.settings import JudgeSettings
from transect_site.spec import Spec
from transect_site.spec.questions import QUESTION_SCANNER
from transect_site.store.records.renamed import key_field_names
from transect_site.support.model import Model, Verbatim
from transect_site.support.problems import Problem
from transect_site.tables.answer_rows import with_answers
from transect_site.tables.answers import AnswerSet
from transect_site.tables.layers import LayerResult
from transect_site.tables.run_tables import Identity, Tables
from transect_site.tables.titles import Title


class ScannerRecord(Model):
    """How one scanner fared on one run."""

    name: Verbatim
    error: str | None = None
    usage: dict[str, Usage] = {}


class Scan(Model):
    """One command's work on some runs, which Scout knows as a scan."""

    id: Verbatim
    folder: Verbatim
    time: datetime
    runs: int
    completed: dict[Verbatim, int] = {}
    """Only in format 1, which had this in place of `Entry.scan_completed`."""
    versions: dict[str, str]

    @classmethod
    def starting(cls, runs: int, versions: dict[str, str]) -> Self:
        name, now = shortuuid.uuid(), datetime.now(UTC)
        return cls(id=name, folder=f"scan_id={name}", time=now, runs=runs, versions=versions)


class Analysis(Model):
    """A run's measures and answers, under one Spec and one set of settings."""

    id: Verbatim
    identity: Identity
    text_key: Verbatim = Field(validation_alias=key_field_names("text"))
    """The key of the `Run` that was analysed."""
    spec_key: Verbatim = Field(validation_alias=key_field_names("spec"))
    judging: JudgeSettings | None = None
    generation: int = 0
    """0, or which request for fresh judgements its replies belong to."""
    diagnostic: bool = False
    scan: Scan
    scanners: tuple[ScannerRecord, ...]
    tables: Tables
    """The rows that were measured, and the phases. `all_tables` adds those of the answers."""
    answers: tuple[AnswerSet, ...] = ()
    """To the Spec's questions."""
    rule_matches: dict[Verbatim, tuple[int, ...]] = {}
    """The Spec's rules that matched anything, if rules were among the judges."""
    problems: tuple[Problem, ...] = ()
    titles: tuple[Title, ...] = ()
    """What the run could be called, best first."""

    @property
    def title_keys(self) -> tuple[str, ...]:
        return tuple(title.key for title in self.titles)

    @property
    def all_tables(self) -> Tables:
        return with_answers(self.tables, self.answers)

    @property
    def question_judges(self) -> dict[str, JudgeSettings]:
        """Who answered each of the Spec's `questions` that its own judges did not."""
        own = self.judging and self.judging.method
        return {x.name: x.settings for x in self.answers if x.of and x.settings.method != own}

    def answers_to(self, name: str) -> AnswerSet | None:
        return next((answers for answers in self.answers if answers.name == name), None)

    def with_answers(self, new: Collection[AnswerSet], spec: Spec) -> Self:
        """This analysis with other answers to some of a Spec's `questions`, in the Spec's order."""
        by_name = {answers.name: answers for answers in (*self.answers, *new)}
        labels = (answers for answers in self.answers if not answers.of)
        asked = (by_name[one.name] for one in spec.questions if one.name in by_name)
        names = [QUESTION_SCANNER + answers.name for answers in new]
        others = (scanner for scanner in self.scanners if scanner.name not in names)
        scanners = (*others, *(ScannerRecord(name=name) for name in names))
        return self.model_copy(update={"answers": (*labels, *asked), "scanners": scanners})


@dataclass(frozen=True)
class RunRecords:
    """All that a run's pages are made from."""

    run: Run
    analysis: Analysis
    layers: list[LayerResult]
