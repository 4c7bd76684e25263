"""What the phase judges are told, and the shapes of their replies."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from pydantic import BaseModel

from transect_site.judging.judges import Judges
from transect_site.judging.requests import (
    VERDICT_FIELDS,
    Prose,
    R,
    Request,
    Verdict,
    batches,
    fitted,
    room,
    rubric,
)
from transect_site.questions.digests import turn_digests
from transect_site.run import Run
from transect_site.spec import Spec
from transect_site.spec.vocabulary import vocabularies
from transect_site.support.text import clip
from transect_site.tables.judged import Purpose

_READING = (
    "You are reading digests of an AI agent's turns. [THINKING] is its reasoning, [SAYS] its "
    "message, [DELEGATES] work that it handed to a sub-agent, and [TOOL] a tool call. Long text "
    "is clipped."
)
_JOBS: dict[Purpose, str] = {
    "classify": (
        "Divide the turns into segments of consecutive turns with one activity each, and label "
        "every segment by what the agent is doing, not by how well. Cover each turn shown exactly "
        "once. A segment may be a single turn."
    ),
    "verify": (
        "Each phase below was given a label by another judge. Give each the label that fits its "
        "turns best, which may be the one that it has. Be confident of another label only where "
        "the turns show it."
    ),
    "narrate": (
        "Describe each phase below for a reviewer who has not read the log. Give it a headline of "
        "at most twelve words and a summary of one to three sentences, and divide it into one to "
        "five groups of consecutive turns, each with a short title. State only what the turns "
        "show, and do not grade the agent."
    ),
}
_FORMS: dict[Purpose, str] = {
    "classify": f'{{"segments": [{{"start": <turn>, "end": <turn>, {VERDICT_FIELDS}}}]}}',
    "verify": f'{{"reviews": [{{"phase": <its number>, {VERDICT_FIELDS}}}]}}',
    "narrate": (
        '{"phases": [{"phase": <its number>, "headline": "...", "summary": "...", '
        '"groups": [{"start": <first turn>, "title": "..."}]}]}'
    ),
}


class _Range(BaseModel):
    start: int
    end: int


class _OfPhase(BaseModel):
    phase: int


class Segment(Verdict, _Range):
    pass


class Segmentation(BaseModel):
    segments: list[Segment]

    def about(self, turn: int) -> Verdict | None:
        return next((one for one in self.segments if one.start <= turn <= one.end), None)


class PhaseVerdict(Verdict, _OfPhase):
    pass


class PhaseVerdicts(BaseModel):
    reviews: list[PhaseVerdict]

    def about(self, phase: int) -> Verdict | None:
        return next((verdict for verdict in self.reviews if verdict.phase == phase), None)


class GroupTitle(BaseModel):
    start: int
    title: Prose


class Narrative(_OfPhase):
    headline: Prose
    summary: Prose = ""
    groups: list[GroupTitle] = []


class Narration(BaseModel):
    phases: list[Narrative]


def instructions(spec: Spec, purpose: Purpose) -> str:
    context = spec.context.strip() and f"About this evaluation:\n{spec.context.strip()}"
    labels = rubric(vocabularies(spec)["phases"]) if purpose != "narrate" else ""
    form = f"Reply with JSON alone, in this form:\n{_FORMS[purpose]}"
    return "\n\n".join(filter(None, (_READING, _JOBS[purpose], context, labels, form)))


class PhasePrompts:
    """One run as its phase judges are to see it."""

    def __init__(self, run: Run, spec: Spec, judges: Judges) -> None:
        self._run, self._spec = run, spec
        self.settings, self._window = judges.settings, judges.window
        self.vocabulary = vocabularies(spec)["phases"]

    @cached_property
    def digests(self) -> dict[int, str]:
        """By turn."""
        limit, whole = self._frame("classify")[2], turn_digests(self._run, self.settings)
        return {turn: fitted(text, limit) for turn, text in whole.items()}

    def _frame(self, purpose: Purpose) -> tuple[str, str, int | None]:
        """The instructions, the task, and the room that they leave."""
        told = instructions(self._spec, purpose)
        limit = room(self._window, told)
        task = clip(self._run.task_prompt or "", self.settings.task_chars)
        task = task and f"[TASK] {fitted(task, limit and limit // 4)}\n\n"
        return told, task, limit and limit - len(task.encode())

    def requests(
        self, purpose: Purpose, reply: type[R], items: Iterable[tuple[int, str]], most: int
    ) -> Iterator[Request[R]]:
        """Put numbered turns or phases into as few requests as fit."""
        told, task, limit = self._frame(purpose)
        noun = "turns" if purpose == "classify" else "phases"
        for batch in batches(items, most, limit):
            numbers = [number for number, _ in batch]
            data = task + "\n\n".join(text for _, text in batch)
            unit = f"{noun} {numbers[0]}-{numbers[-1]}"
            yield Request(purpose, unit, self.vocabulary, told, data, reply, numbers, noun)
