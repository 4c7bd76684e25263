"""What a family's pages need of one run, written beside that run's pages while it is in memory.

The files are made from what has passed the door, and the site generator ignores their folder.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from transect_site.measures.tokens import total
from transect_site.pages.audit.judgements import JudgedQuestion, Judgements, judgements_of
from transect_site.pages.failures import Failures
from transect_site.pages.family.answer_summary import AnswerSummary, answer_summaries
from transect_site.pages.family.downloads import ROWS_FILE, packed_rows
from transect_site.pages.family.layer_flags import LayerSummary, layer_summaries
from transect_site.pages.folder import File
from transect_site.pages.run.signals import seen_signals
from transect_site.pages.transcript.abridge import with_abridged_signals
from transect_site.reliability.audit import clearest_by_label
from transect_site.reliability.intervals import Mean
from transect_site.spec.categories import NO_LABEL
from transect_site.store.door import Door, kept_for_latest_run
from transect_site.store.records import Analysis, Entry, Scan
from transect_site.support.model import Model
from transect_site.support.problems import Problem
from transect_site.support.text import clip
from transect_site.tables.answers import Answer, MemberVote
from transect_site.tables.details import RunField
from transect_site.tables.evidence import Quote
from transect_site.tables.layers import LayerResult
from transect_site.tables.measured import TranscriptInfo
from transect_site.tables.run_tables import Tables
from transect_site.tables.signals import SignalCoverage, SignalRow

Reasoned = TypeVar("Reasoned", Answer, MemberVote)

SUMMARY_FOLDER = ".summary"
SUMMARY_FILE = "summary.json"
TITLE_FILE = "title.txt"
"""Lists of all the site's runs need no more of the summary than this."""
PROBLEM_FILE = "problem.json"
"""It stands in for a summary that could not be made, and says why."""

_EXCERPT_LENGTH = 150
_NO_EXPLANATION = {"explanation": None}


class PhaseSummary(Model):
    stretches: tuple[tuple[int, int, str], ...] = ()
    """Each phase's first turn, last turn and label."""
    turns: dict[str, int] = {}
    """By label. It is empty if the run was not divided into phases."""
    tokens: dict[str, int] = {}
    """New work by label, with what was delegated."""
    disagreement: float | None = None
    transitions: tuple[tuple[str, str, int], ...] = ()
    """The label before, the label after, and the turn where that starts."""


class RunSummary(Model):
    """It has no prompt, reply or turn text, but an excerpt for each label, signal and question."""

    info: TranscriptInfo
    fields: tuple[RunField, ...] = ()
    changed_paths: tuple[str, ...] = ()
    lane_turns: dict[str, int]
    output_tokens: int | None
    """Of its turns."""
    logged_tokens: int | None
    """Of all its calls, of every kind: the logged total, or ours where there is none."""
    signal_coverage: tuple[SignalCoverage, ...]
    first_signals: dict[str, SignalRow]
    """By a signal's name, its first occurrence that is not routine, or else its first."""
    phases: PhaseSummary
    judgements: tuple[Judgements, ...]
    answers: tuple[AnswerSummary, ...] = ()
    layers: tuple[LayerSummary, ...] = ()
    scan: Scan
    problems: tuple[Problem, ...]
    layer_problems: tuple[Problem, ...]
    redactions: dict[str, dict[str, int]]
    """Counts, by the type of record and then the kind of secret."""


def summary_files(entry: Entry, door: Door, _: Failures) -> list[File]:
    rows, summary = packed_rows(entry, door), summarize(door, entry)
    return [
        (SUMMARY_FILE, summary.model_dump_json(exclude_defaults=True)),
        (TITLE_FILE, summary.info.title or ""),
        (ROWS_FILE, rows),
    ]


def written_title(entry: Entry, content: Path) -> str | None:
    """A run's title as its summary has it. None if it has none, or the summary failed."""
    file = content / f"{entry.folder}/{SUMMARY_FOLDER}/{TITLE_FILE}"
    return (file.read_text(encoding="utf-8") or None) if file.is_file() else None


def failed_summary_files(failures: Failures, part: str) -> list[File]:
    return [(PROBLEM_FILE, failures.problems[part].model_dump_json())]


@kept_for_latest_run
def summarize(door: Door, entry: Entry) -> RunSummary:
    analysis, layers = door.analysis(entry), door.layers(entry)
    tables = with_abridged_signals(door.tables(entry), door.run(entry), door.transcripts)
    summary = summary_of(entry, analysis, layers, tables)
    return summary.model_copy(update={"redactions": door.redactions(entry)})


def summary_of(
    entry: Entry, analysis: Analysis, layers: Sequence[LayerResult], tables: Tables
) -> RunSummary:
    """Pages must use `summarize`, whose records have passed the door."""
    calls = tables.token_timeline
    judgements = judgements_of(analysis, layers)
    no_prompts = {"system_prompt": None, "task_prompt": None, "setup": ""}
    return RunSummary(
        info=tables.info.model_copy(update=no_prompts),
        fields=tables.fields,
        changed_paths=tuple(row.path for row in tables.files_changed),
        lane_turns=tables.lane_turns,
        output_tokens=total(call.output_tokens for call in calls if call.kind == "agent"),
        logged_tokens=total(call.total_tokens or call.turn_total for call in calls),
        signal_coverage=tables.signal_coverage,
        first_signals={
            seen.about.signal: min(seen.occurrences, key=lambda row: row.routine)
            for seen in seen_signals(tables)
        },
        phases=_phase_summary(entry, tables, layers),
        judgements=tuple(map(_without_text, judgements)),
        answers=answer_summaries(judgements, tables.lane_turns),
        layers=layer_summaries(entry, layers, tables.lane_turns),
        scan=analysis.scan,
        problems=analysis.problems,
        layer_problems=tuple(problem for layer in layers for problem in layer.problems),
        redactions={},
    )


def _phase_summary(entry: Entry, tables: Tables, layers: Sequence[LayerResult]) -> PhaseSummary:
    if not tables.phase_turns:
        return PhaseSummary()
    tokens: Counter[str] = Counter()
    for phase in tables.phases:
        tokens[phase.phase] += (phase.new_work_tokens or 0) + (phase.delegated_new_work_tokens or 0)
    tokens[NO_LABEL] = (tables.info.new_work or 0) - tokens.total()
    return PhaseSummary(
        stretches=tuple((phase.turn_start, phase.turn_end, phase.phase) for phase in tables.phases),
        turns=Counter(turn.phase or NO_LABEL for turn in tables.phase_turns),
        tokens=+tokens,
        disagreement=Mean.of(turn.disagreement for turn in tables.phase_turns).value,
        transitions=tuple(_transitions(entry, layers)),
    )


def _transitions(entry: Entry, layers: Sequence[LayerResult]) -> Iterator[tuple[Any, Any, Any]]:
    for layer in layers:
        # A layer of the user's own may have the bundled one's name, and other columns.
        if layer.tables and "transitions" == layer.name == entry.layers[layer.name].asked:
            # They are taken by position, since a redaction pattern can match a column's name.
            source, target, _, turn = (column.values for column in layer.tables[0].columns)
            yield from zip(source, target, turn, strict=True)


def _without_text(judged: Judgements) -> Judgements:
    questions = {name: _without_explanations(one) for name, one in judged.questions.items()}
    no_text = {"prompt": "", "reply": None, "problem": None}
    calls = {key: call.model_copy(update=no_text) for key, call in judged.calls.items()}
    return replace(judged, questions=questions, calls=calls)


def _without_explanations(question: JudgedQuestion) -> JudgedQuestion:
    """The clearest answer for each label keeps the start of its digest, as the rubric's example."""
    examples, answers = clearest_by_label(question.items), []
    for item in question.items:
        answer, excerpt = item.answer, None
        if examples.get(item.label) is item:
            excerpt = clip(re.sub(r"\ATURN \d+\n", "", answer.digest or ""), _EXCERPT_LENGTH)
        votes = tuple(map(_without_reasons, answer.votes))
        review = answer.review and answer.review.model_copy(update=_NO_EXPLANATION)
        changes = {"digest": excerpt, "votes": votes, "review": review}
        answers.append(_without_reasons(answer).model_copy(update=changes))
    reviews = [review.model_copy(update=_NO_EXPLANATION) for review in question.reviews]
    return replace(question, answers=tuple(answers), reviews=reviews)


def _without_reasons(record: Reasoned) -> Reasoned:
    """The audit needs only whether each quote was found."""
    quotes = tuple(Quote(text="", verified=quote.verified) for quote in record.quotes)
    return record.model_copy(update=_NO_EXPLANATION | {"quotes": quotes})
