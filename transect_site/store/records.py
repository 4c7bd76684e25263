"""What the store keeps besides `Run`s and Specs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Literal, Self

import shortuuid
from pydantic import AliasChoices, Field, JsonValue

from transect_site.run import Run, Usage
from transect_site.settings import JudgeSettings, Selection
from transect_site.spec import Spec
from transect_site.spec.questions import QUESTION_SCANNER
from transect_site.support.grouping import grouped
from transect_site.support.model import Model, Verbatim
from transect_site.support.names import SIGNAL_LAYER
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count, natural_key
from transect_site.tables.answer_rows import with_answers
from transect_site.tables.answers import AnswerSet
from transect_site.tables.details import NO_DETAILS, RunDetails
from transect_site.tables.layers import LayerResult
from transect_site.tables.measured import TranscriptInfo
from transect_site.tables.run_tables import Identity, Tables
from transect_site.tables.titles import Title, TitleTally
from transect_site.tables.tool_calls import with_urls

Reason = Literal["sample", "epoch", "copy", "superseded"]

_WORTH_A_NOTE: dict[Reason, tuple[Code, str]] = {
    "copy": (Code.RUN_REPEATED, "Another log holds the same {}."),
    "superseded": (Code.RUN_SUPERSEDED, "Another log holds a later attempt at {}."),
}


def _also(name: str) -> AliasChoices:
    """Format 1 wrote the name of a key without `_key`."""
    return AliasChoices(f"{name}_key", name)


def _merged(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))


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
    archive_sha256: Verbatim | None = None
    """That of the outermost archive that it is in. Its path has an archive as a folder."""
    format_forced: bool = False
    """Whether the user named its format."""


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
    text_key: Verbatim = Field(validation_alias=_also("text"))
    """The key of the `Run` that was analysed."""
    spec_key: Verbatim = Field(validation_alias=_also("spec"))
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


class LayerJudging(Model):
    """What a layer asked, and of whom."""

    rubric: Verbatim
    settings: JudgeSettings
    loader_options: Verbatim | None = None

    def is_like(self, other: Self) -> bool:
        same = (self.rubric, self.settings.method) == (other.rubric, other.settings.method)
        return same and not self.loader_differs(other)

    def loader_differs(self, other: Self) -> bool:
        """Older stores did not record the options, and then they are taken to be the same."""
        return len({self.loader_options, other.loader_options} - {None}) > 1


class LayerRef(Model):
    """A layer's result for one run, and what it was made from."""

    key: Verbatim
    asked: str | None
    """How to ask for it on the command line. None for an object that was passed in Python."""
    code: Verbatim | None
    """The SHA-256 of the files that define it."""
    default: bool = False
    """Whether it ran without being asked for."""
    siblings: tuple[Verbatim, ...] = ()
    """The other layers that `asked` gave."""
    text_key: Verbatim = Field(validation_alias=_also("text"))
    spec_key: Verbatim = Field(validation_alias=_also("spec"))
    analysis_key: Verbatim | None = Field(default=None, validation_alias=_also("analysis"))
    """The analysis whose tables it read, if it read any."""
    labels: dict[Verbatim, tuple[str, ...]] = {}
    """Its labels on each scale, so that a family's colours need no other file."""
    judging: LayerJudging | None = None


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
    text_key: Verbatim = Field(validation_alias=_also("text"))
    spec_key: Verbatim = Field(validation_alias=_also("spec"))
    analysis_key: Verbatim = Field(validation_alias=_also("analysis"))
    code: Verbatim | None = None
    """Identifies the code that read and measured it."""
    judging: JudgeSettings | None = None
    question_judges: dict[Verbatim, JudgeSettings] = {}
    """Who answered each question that those did not, as after `ask --save`."""
    rule_matches: dict[Verbatim, tuple[int, ...]] = {}
    scan_completed: dict[Verbatim, int] = {}
    """How many runs each scanner completed in its analysis's scan. It is known only at the end."""
    problems: tuple[Problem, ...] = ()
    """Its analysis's warnings and notes, so that a later command can repeat them."""
    generation: int = 0
    selection: Selection = Selection()
    judged_under: tuple[Verbatim, ...] = ()
    """Every Spec under which the store has judgements of it."""
    last_generation: int = 0
    """The latest that was finished, shown or not. One that was cut off is taken up again."""
    diagnostic: bool = False
    """No entry of the catalog is one."""
    layers: dict[Verbatim, LayerRef] = {}
    layers_off: tuple[Verbatim, ...] = ()
    title_keys: tuple[Verbatim, ...] | None = None
    """Hashes of its analysis's titles, whose text can be redacted only together with the run."""
    title_rank: int = 0
    """How many of those are passed over, because the rest of its family has them too."""
    details: RunDetails = NO_DETAILS
    """What `runs.csv` says of it. That is read afresh each time, so a stored entry has nothing."""
    notes_key: Verbatim | None = None
    """Identifies readers' notes on it, if it has any. Only the door sets this."""

    def valid_layers(self) -> dict[str, LayerRef]:
        """Those that were made from the text, the Spec and the analysis that it has now."""
        return {
            name: ref
            for name, ref in self.layers.items()
            if ref.text_key == self.text_key
            # A user's signal reads only the run.
            and (ref.spec_key == self.spec_key or name.startswith(SIGNAL_LAYER))
            and ref.analysis_key in (None, self.analysis_key)
        }

    @property
    def all_judges(self) -> list[JudgeSettings]:
        """Those of its Spec's labels and questions, and not those of its layers."""
        return list(filter(None, [self.judging, *self.question_judges.values()]))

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

    def showing(self, analysis: Analysis) -> Self:
        """This entry with what its analysis reveals."""
        is_judged = analysis.judging or analysis.answers
        judged_under = [*self.judged_under, *([analysis.spec_key] if is_judged else [])]
        facts = {
            "transcript_id": analysis.identity.transcript_id,
            "model": analysis.tables.info.model,
            "analysis_key": analysis.id,
            "title_keys": analysis.title_keys,
            "judging": self.judging or analysis.judging,
            "question_judges": analysis.question_judges,
            "rule_matches": analysis.rule_matches,
            "problems": tuple(p for p in analysis.problems if p.code.level != "error"),
            "judged_under": tuple(dict.fromkeys(judged_under)),
        }
        return self.model_copy(update=facts)

    def ranked(self, tally: TitleTally) -> Self:
        """This entry with the title that a tally of its family leaves it."""
        rank = tally.rank(self.title_keys or ())
        return self if rank == self.title_rank else self.model_copy(update={"title_rank": rank})

    def title_of(self, analysis: Analysis) -> Title | None:
        """The door empties a title that it cannot let through."""
        return next((title for title in analysis.titles[self.title_rank :] if title.text), None)

    def info_of(self, analysis: Analysis) -> TranscriptInfo:
        logged, title = analysis.tables.info, self.title_of(analysis)
        facts = {
            "family": self.family,
            "source_file": self.source.name,
            "diagnostic": analysis.diagnostic,
            "logged_success": logged.success,
            "excluded": logged.invalidated,
        }
        if title:
            facts |= {"title": title.text, "logged_title": title.text, "title_basis": title.basis}
        return self.details.applied_to_info(logged.model_copy(update=facts))

    def tables_of(self, analysis: Analysis, layers: Iterable[LayerResult] = ()) -> Tables:
        """An analysis's tables, with the facts that can change while it stays valid.

        Those include the rows of the user's signals, which are among the `layers`.
        """
        calls = with_urls(analysis.tables.tool_calls, self.folder, analysis.tables.lane_turns)
        finders: list[Tables | LayerResult] = [analysis.tables, *layers]
        signals = (row for one in finders for row in one.signals)
        current = {
            "transcript_info": (self.info_of(analysis),),
            "fields": self.details.applied_to_fields(analysis.tables.fields),
            "tool_calls": calls,
            "signals": with_urls(signals, self.folder, analysis.tables.lane_turns),
            "signal_coverage": tuple(row for one in finders for row in one.signal_coverage),
        }
        return analysis.all_tables.model_copy(update=current)


def title_tallies(entries: Iterable[Entry]) -> defaultdict[str, TitleTally]:
    """By family."""
    tallies: defaultdict[str, TitleTally] = defaultdict(TitleTally)
    for entry in entries:
        tallies[entry.family].add(entry.sample_id, entry.title_keys or ())
    return tallies


@dataclass(frozen=True)
class RunRecords:
    """All that a run's pages are made from."""

    run: Run
    analysis: Analysis
    layers: list[LayerResult]


class Variant(Model):
    """Some runs, as they were judged under one Spec and one set of settings."""

    number: int
    """What commands and addresses call it."""
    spec_key: Verbatim = Field(validation_alias=_also("spec"))
    judging: JudgeSettings
    diagnostic: bool = False
    fresh: int | None = None
    """The request for fresh judgements that made it."""
    analyses: dict[Verbatim, Verbatim] = {}
    """Their keys, by run."""
    layers: dict[Verbatim, dict[Verbatim, Verbatim]] = {}
    """The keys of the layers that ask a question, by run and then by name."""
    layer_judging: dict[Verbatim, LayerJudging] = {}
    question_judges: dict[Verbatim, JudgeSettings] = {}
    """Who answered each question that `ask` saved, where its runs have other judges or none."""

    @property
    def judges(self) -> str:
        asked = grouped((judges.caption, name) for name, judges in self.question_judges.items())
        asked.pop(self.judging.caption, None)
        others = (f"{', '.join(names)} by {judges}" for judges, names in asked.items())
        return "; ".join([self.judging.caption, *others])

    def is_like(self, other: Self) -> bool:
        """Whether the judges were asked the same in the same way, in every question of both."""
        shared = self.layer_judging.keys() & other.layer_judging.keys()
        same_spec = (self.spec_key, self.judging.method) == (other.spec_key, other.judging.method)
        same_layers = all(self.layer_judging[n].is_like(other.layer_judging[n]) for n in shared)
        same_judges = all(
            judges.method == other.question_judges.get(name, judges).method
            for name, judges in self.question_judges.items()
        )
        return same_spec and same_layers and same_judges

    def only(self, slugs: Container[str]) -> Self:
        """This variant with no other runs than these."""
        analyses = {slug: key for slug, key in self.analyses.items() if slug in slugs}
        layers = {slug: keys for slug, keys in self.layers.items() if slug in slugs}
        return self.model_copy(update={"analyses": analyses, "layers": layers})

    def holds(self, entry: Entry) -> bool:
        """Whether it has all the answers that an entry shows."""
        asked = {name: ref.key for name, ref in entry.valid_layers().items() if ref.judging}
        has_layers = asked.items() <= self.layers.get(entry.slug, {}).items()
        return self.analyses.get(entry.slug) == entry.analysis_key and has_layers


class Comparison(Model):
    before: int
    after: int
    repeat: int | None = None
    """A fresh repeat of either, which shows how labels vary when nothing changes."""

    @property
    def page(self) -> str:
        """Its address from a family's folder, without the suffix."""
        return f"compare/{self.before}-{self.after}"


class Catalog(Model):
    """Everything that the store shows, as its index names it."""

    format: int
    runs: dict[Verbatim, Entry] = {}
    rubrics: dict[Verbatim, tuple[Verbatim, ...]] = {}
    """The Specs that each family has had, oldest first."""
    first_uses: dict[Verbatim, tuple[Verbatim, ...]] = {}
    """Those that a family had when it last went back to one, in the order of their first use."""
    logs: tuple[LogRecord, ...] = ()
    site: dict[str, JsonValue] = {}
    """Presentation settings that were once given as arguments."""
    variants: tuple[Variant, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    references: dict[Verbatim, Verbatim] = {}
    """The key of the latest labels from each file and labeller."""

    def with_entries(self, entries: Iterable[Entry]) -> Self:
        """Add or replace runs. A Spec that one of them takes up becomes its family's newest."""
        runs, rubrics, first_uses = dict(self.runs), dict(self.rubrics), dict(self.first_uses)
        for entry in entries:
            known, key = self.runs.get(entry.slug), entry.spec_key
            if not known or (known.family, known.spec_key) != (entry.family, key):
                had = rubrics.get(entry.family, ())
                rubrics[entry.family] = (*(old for old in had if old != key), key)
                if key in had[:-1]:
                    first_uses[entry.family] = _merged(first_uses.get(entry.family, ()), had)
            runs[entry.slug] = entry
        changes = {"runs": runs, "rubrics": rubrics, "first_uses": first_uses}
        return self.model_copy(update=changes).with_titles()

    def specs_by_first_use(self, family: str) -> tuple[str, ...]:
        """Going back to an earlier Spec does not change this order."""
        return _merged(self.first_uses.get(family, ()), self.rubrics[family])

    def current_specs(self) -> dict[str, str]:
        """For each family, the key of the newest Spec that any of its runs has."""
        in_use = {(entry.family, entry.spec_key) for entry in self.runs.values()}
        had = ((family, key) for family, keys in self.rubrics.items() for key in keys)
        return {family: key for family, key in had if (family, key) in in_use}

    def with_titles(self) -> Self:
        """Let each family decide among its runs' titles."""
        tallies = title_tallies(self.runs.values())
        runs = {slug: entry.ranked(tallies[entry.family]) for slug, entry in self.runs.items()}
        return self.model_copy(update={"runs": runs})

    def without_runs(self, slugs: Collection[str]) -> Self:
        runs = {slug: entry for slug, entry in self.runs.items() if slug not in slugs}
        variants = tuple(variant.only(variant.analyses.keys() - slugs) for variant in self.variants)
        return self.model_copy(update={"runs": runs, "variants": variants}).with_titles()

    def variant(self, number: int) -> Variant:
        return self.variants[number - 1]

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
