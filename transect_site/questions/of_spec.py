"""The questions that a Spec asks of every run, and whether the judges can answer them."""

from collections.abc import Callable, Iterable

from transect_site.judging.judges import Judges
from transect_site.judging.requests import LEAST_ROOM_BYTES, room
from transect_site.judging.rules import matching_rules
from transect_site.questions import phases, roles
from transect_site.questions.items import room_for_items
from transect_site.questions.phases import prompts
from transect_site.questions.question import Question
from transect_site.questions.transcripts.prompts import least_room
from transect_site.questions.transcripts.question import TranscriptQuestion
from transect_site.questions.transcripts.reading import WINDOW_IF_UNKNOWN
from transect_site.questions.transcripts.sections import sections_of
from transect_site.run import Run
from transect_site.settings import JudgeSettings
from transect_site.spec import Spec
from transect_site.spec.matches import RuleMatches
from transect_site.spec.questions import name_key
from transect_site.spec.vocabulary import vocabularies
from transect_site.support.names import SIGNAL_LAYER
from transect_site.support.problems import Code, TransectError
from transect_site.tables.answers import ROLES

_QUESTIONS: dict[str, Callable[[Run, Spec, Judges], Question]] = {
    phases.SCANNER: phases.PhaseQuestion,
    roles.SCANNER: roles.RoleQuestion,
}
_LEAST_TRANSCRIPT_BYTES = 800
"""A transcript can be read in any number of parts, so it needs less room than a digest does."""


def spec_scanners(spec: Spec, settings: JudgeSettings) -> list[str]:
    """The scanners of all that a Spec asks these judges."""
    return [*_label_scanners(spec, settings), *(question.scanner for question in spec.questions)]


def _label_scanners(spec: Spec, settings: JudgeSettings) -> list[str]:
    if spec.questions and not (settings.first_model or spec.has_label_rules):
        return []
    categories = {phases.SCANNER: spec.phases, roles.SCANNER: spec.subagent_labels}
    return [scanner for scanner, given in categories.items() if given]


def spec_questions(run: Run, spec: Spec, judges: Judges) -> list[Question]:
    labels = (
        _QUESTIONS[name](run, spec, judges) for name in _label_scanners(spec, judges.settings)
    )
    sections = sections_of(run) if spec.questions else ()
    own = (TranscriptQuestion(run, asked, spec, judges, sections) for asked in spec.questions)
    return [*labels, *own]


def rule_matches(questions: Iterable[Question]) -> RuleMatches:
    """Find the rules that match any item, even where another rule would win.

    The rules of a Spec's `questions` are left out: they may rightly match nothing.
    """
    return {
        question.vocabulary.surface: matching_rules(question.vocabulary, question.evidence)
        for question in questions
        if question.items
        and not question.of
        and any(member.is_rules for member in question.judges.settings.members)
    }


def check_question_names(spec: Spec, layers: Iterable[str]) -> None:
    """Questions share the audit, the colours and the rates with layers and users' signals."""
    taken = {}
    for layer in layers:
        name = layer.removeprefix(SIGNAL_LAYER)
        taken[name_key(name)] = "layer" if name == layer else "signal"
    for question in spec.questions:
        if kind := taken.get(name_key(question.name)):
            detail = f"The question {question.name} has the name of a {kind}, so choose another."
            raise TransectError(Code.SPEC_INVALID, _place(spec), detail)


def check_can_judge(spec: Spec, judges: Judges) -> None:
    """Refuse what could only waste calls or give empty labels."""
    place, settings = _place(spec), judges.settings
    if not spec_scanners(spec, settings):
        detail = "To be judged, it needs `phases`, `subagent_labels` or `questions`."
        raise TransectError(Code.SPEC_INVALID, place, detail)
    by_rules = any(member.is_rules for member in settings.members)
    if by_rules and not (spec.has_rules or (spec.questions and not settings.first_model)):
        detail = "To be judged by rules, it needs `match` rules."
        raise TransectError(Code.SPEC_INVALID, place, detail)
    rooms = []
    if spec.phases:
        rooms.append(room(judges.window, prompts.instructions(spec, "verify")))
    if spec.subagent_labels:
        text, vocabulary = roles.question_text(settings), vocabularies(spec)[ROLES]
        rooms.append(room_for_items(text, vocabulary, judges.window))
    if any(left is not None and left < LEAST_ROOM_BYTES for left in rooms):
        detail = f"Its definitions leave no room for turns in a window of {judges.window:,} tokens."
        raise TransectError(Code.RUBRIC_TOO_LONG, place, detail)
    for question in spec.questions if settings.models else ():
        if least_room(question, spec.context, judges.window) < _LEAST_TRANSCRIPT_BYTES:
            window = f"a window of {judges.window or WINDOW_IF_UNKNOWN:,} tokens"
            detail = f"The question {question.name} leaves no room for turns in {window}."
            raise TransectError(Code.RUBRIC_TOO_LONG, place, detail)


def _place(spec: Spec) -> str:
    return f"Spec {spec.name or ''}".strip()
