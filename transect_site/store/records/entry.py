"""What the catalog says of one run."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from pydantic import Field

from transect_site.settings import JudgeSettings, Selection
from transect_site.store.records.analysis import Analysis
from transect_site.store.records.logs import Source
from transect_site.store.records.renamed import key_field_names
from transect_site.support.model import Model, Verbatim
from transect_site.support.names import SIGNAL_LAYER
from transect_site.support.problems import Problem
from transect_site.tables.details import NO_DETAILS, RunDetails
from transect_site.tables.layers import LayerResult
from transect_site.tables.measured import TranscriptInfo
from transect_site.tables.run_tables import Tables
from transect_site.tables.titles import Title, TitleTally
from transect_site.tables.tool_calls import with_urls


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
    text_key: Verbatim = Field(validation_alias=key_field_names("text"))
    spec_key: Verbatim = Field(validation_alias=key_field_names("spec"))
    analysis_key: Verbatim | None = Field(
        default=None, validation_alias=key_field_names("analysis")
    )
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
    text_key: Verbatim = Field(validation_alias=key_field_names("text"))
    spec_key: Verbatim = Field(validation_alias=key_field_names("spec"))
    analysis_key: Verbatim = Field(validation_alias=key_field_names("analysis"))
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
