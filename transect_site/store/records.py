"""What the store keeps besides `Run`s and Specs."""

from collections import Counter
from datetime import datetime
from itertools import groupby
from typing import Literal

from pydantic import JsonValue

from transect_site.problems import Code, Problem
from transect_site.run import Usage
from transect_site.settings import JudgeSettings, Selection
from transect_site.store.assessments import Comparison, Variant
from transect_site.support.model import Model, Verbatim
from transect_site.support.text import count, natural_key
from transect_site.tables.run_tables import Identity, Tables

Reason = Literal["sample", "epoch", "copy", "superseded"]

JUDGED_SCANNERS = ("decision_phases", "subagent_classification")

_WORTH_A_NOTE: dict[Reason, tuple[Code, str]] = {
    "copy": (Code.RUN_REPEATED, "Another log holds the same {}."),
    "superseded": (Code.RUN_SUPERSEDED, "Another log holds a later attempt at {}."),
}


class LeftOut(Model):
    """A run that a log holds and that was not taken from it."""

    sample_id: str
    epoch: int
    reason: Reason


class SourcePart(Model):
    """A further file that a log's runs were read from, such as a sub-agent's."""

    path: str
    """From the log's own folder, with forward slashes. It may start with `..`."""
    sha256: Verbatim


class Source(Model):
    """A file that was given as a log."""

    path: Verbatim
    """Where it was on the machine that read it. Only links to Scout's viewer may show this."""
    folders: tuple[Verbatim, ...] = ()
    """Its own, the project's and the user's on that machine, which are redacted from any text."""
    name: str
    within: tuple[str, ...] = ()
    """The folders between it and the one that the user gave."""
    sha256: Verbatim | None = None
    format: str | None = None
    total_tokens: int | None = None
    """What its own header says."""
    parts: tuple[SourcePart, ...] = ()


class LogRecord(Model):
    """What came of the last reading of a file."""

    source: Source
    left_out: tuple[LeftOut, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def all_problems(self) -> list[Problem]:
        """Its problems, and notes on the runs that were left out without anyone's asking."""
        reasons = Counter(run.reason for run in self.left_out)
        return [*self.problems] + [
            Problem.of(code, self.source.name, detail.format(count(reasons[reason], "run")))
            for reason, (code, detail) in _WORTH_A_NOTE.items()
            if reasons[reason]
        ]


class ScannerRecord(Model):
    """How one scanner fared on one run."""

    name: Verbatim
    error: str | None = None
    usage: dict[str, Usage] = {}  # noqa: RUF012 - pydantic copies defaults


class Scan(Model):
    """A Scout scan, which may cover many runs."""

    id: Verbatim
    folder: Verbatim
    time: datetime
    runs: int
    completed: dict[Verbatim, int]
    """The number of its runs that each scanner completed."""
    versions: dict[str, str]


class Analysis(Model):
    """All that the scanners found in one run, under one Spec and one set of settings."""

    id: Verbatim
    identity: Identity
    text: Verbatim
    """The key of the `Run` that was scanned."""
    spec: Verbatim
    judging: JudgeSettings | None = None
    generation: int = 0
    """0, or which request for fresh judgements its replies belong to."""
    diagnostic: bool = False
    scan: Scan
    scanners: tuple[ScannerRecord, ...]
    tables: Tables
    rule_matches: dict[Verbatim, tuple[int, ...]] = {}  # noqa: RUF012 - pydantic copies defaults
    """The Spec's rules that matched anything, if rules were among the judges."""
    problems: tuple[Problem, ...] = ()

    @property
    def has_structure(self) -> bool:
        """Whether the structural scanners all finished, without which there can be no page."""
        return all(s.error is None for s in self.scanners if s.name not in JUDGED_SCANNERS)


class LayerRef(Model):
    """A layer's result for one run, and what it was made from."""

    key: Verbatim
    asked: str | None
    """How to ask for it on the command line. None for an object that was passed in Python."""
    code: Verbatim | None
    """The SHA-256 of the files that define it."""
    default: bool = False
    """Whether it ran without being asked for."""
    text: Verbatim
    spec: Verbatim
    analysis: Verbatim | None = None
    """The analysis whose tables it read, if it read any."""
    labels: dict[Verbatim, tuple[str, ...]] = {}  # noqa: RUF012 - pydantic copies defaults
    """Its labels on each scale, so that a family's colours need no other file."""


class Entry(Model):
    """A run, and which of its analyses the site shows."""

    slug: Verbatim
    family: Verbatim
    """The family's name in URLs."""
    family_name: str
    transcript_id: Verbatim
    native_id: Verbatim | None = None
    """What a log and Scout's import of it have in common."""
    sample_id: str
    epoch: int
    model: str | None = None
    source: Source
    recency: float
    text: Verbatim
    spec: Verbatim
    analysis: Verbatim
    code: Verbatim | None = None
    """Identifies the code that read and measured it."""
    judging: JudgeSettings | None = None
    rule_matches: dict[Verbatim, tuple[int, ...]] = {}  # noqa: RUF012 - pydantic copies defaults
    generation: int = 0
    selection: Selection = Selection()
    judged_under: tuple[Verbatim, ...] = ()
    """Every Spec under which the store has judgements of it."""
    last_generation: int = 0
    """The latest that was finished, shown or not. One that was cut off is taken up again."""
    diagnostic: bool = False
    """No entry of the catalog is one."""
    layers: dict[Verbatim, LayerRef] = {}  # noqa: RUF012 - pydantic copies defaults
    layers_off: tuple[Verbatim, ...] = ()

    def valid_layers(self) -> dict[str, LayerRef]:
        """Those that were made from the text, the Spec and the analysis that it has now."""
        return {
            name: ref
            for name, ref in self.layers.items()
            if (ref.text, ref.spec) == (self.text, self.spec)
            and ref.analysis in (None, self.analysis)
        }

    @property
    def place(self) -> str:
        """How a problem names it."""
        return f"{self.source.name}, sample {self.sample_id}, epoch {self.epoch}"

    @property
    def names(self) -> set[str]:
        """What a user may call it, alone or with others, to mark it as used for development."""
        return {self.slug, self.sample_id, self.source.name, self.source.sha256 or self.slug}

    @property
    def identity(self) -> dict[str, str | int]:
        """The columns that a layer's tables start with."""
        facts = self.model_dump(include={"transcript_id", "sample_id", "epoch"})
        return {"run": self.slug, **facts}

    @property
    def folder(self) -> str:
        """Its address from the site's root."""
        return f"families/{self.family}/runs/{self.slug}"

    def tables_of(self, analysis: Analysis) -> Tables:
        """An analysis's tables, with the facts that can change while it stays valid."""
        facts = {"family": self.family, "source_file": self.source.name}
        info = analysis.tables.info.model_copy(update=facts | {"diagnostic": analysis.diagnostic})
        return analysis.tables.model_copy(update={"transcript_info": (info,)})


class Catalog(Model):
    """The store's index. Replacing this one file is what makes a change take effect."""

    format: int
    runs: dict[Verbatim, Entry] = {}  # noqa: RUF012 - pydantic copies defaults
    rubrics: dict[Verbatim, tuple[Verbatim, ...]] = {}  # noqa: RUF012
    """The Specs that each family has had, oldest first."""
    logs: tuple[LogRecord, ...] = ()
    site: dict[str, JsonValue] = {}  # noqa: RUF012
    """Presentation settings that were once given as arguments."""
    variants: tuple[Variant, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    references: dict[Verbatim, Verbatim] = {}  # noqa: RUF012
    """The key of the latest labels from each file and labeller."""

    def variant(self, number: int) -> Variant:
        return self.variants[number - 1]

    def standing(self, variant: Variant) -> str:
        if variant.diagnostic:
            return "diagnostic, fresh" if variant.fresh else "diagnostic"
        shown = sum(self.runs[run].analysis == key for run, key in variant.analyses.items())
        if 0 < shown < len(variant.analyses):
            return f"shown for {count(shown, 'run')}"
        return "shown" if shown else "replaced"

    def families(self) -> dict[str, list[Entry]]:
        return {name: list(runs) for name, runs in groupby(self.in_order(), lambda e: e.family)}

    @property
    def layer_names(self) -> set[str]:
        return {name for entry in self.runs.values() for name in (*entry.layers, *entry.layers_off)}

    def in_order(self) -> list[Entry]:
        return sorted(
            self.runs.values(),
            key=lambda e: (
                natural_key(e.family),
                natural_key(e.sample_id),
                e.epoch,
                e.source.name,
                e.slug,
            ),
        )
