"""Giving each of some items one label: ask every member, vote, and verify."""

import math
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import BaseModel

from transect_site.judging.estimate import Cost
from transect_site.judging.judges import Session, together
from transect_site.judging.requests import (
    VERDICT_FIELDS,
    Request,
    Verdict,
    batches,
    fitted,
    room,
    rubric,
)
from transect_site.judging.rules import Evidence, RuleJudge
from transect_site.judging.votes import SPOT_CHECK_SHARE, overruled, review, tally, weaknesses
from transect_site.run import ToolUse
from transect_site.settings import Member
from transect_site.spec.vocabulary import Vocabulary
from transect_site.support.text import clip
from transect_site.tables.judged import Purpose, Status
from transect_site.tables.layers import ItemVote, JudgedItem

_REVIEWING = (
    "Another judge's answer is marked [EARLIER ANSWER]. Give the label that fits best, which may "
    "be the same. Be confident of another only where the evidence shows it."
)
_WITH_CONTEXT = "What is headed CONTEXT came just before or after. Read it, but do not label it."
_EACH = "Answer for each ITEM on its own merits."
_ONE_FORM = f"Reply with JSON alone, in this form:\n{{{VERDICT_FIELDS}}}"
_MANY_FORM = (
    "Reply with JSON alone, in this form:\n"
    f'{{"answers": [{{"item": <its number>, {VERDICT_FIELDS}}}, ...]}}'
)
_HEADING = re.compile(r"^(?=ITEM\b|CONTEXT\b|\[EARLIER ANSWER)", re.MULTILINE)
_EARLIER_ANSWER_BYTES = 1_000
_DOUBTFUL_SHARE = 0.15
_TOKENS_PER_VERDICT = 50


@dataclass(frozen=True)
class Item:
    """Something to be labelled: judges see its `text`, and its `fields` join its row."""

    text: str
    """What a model judge is shown."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Columns for its row of the results, such as a turn's `place`."""
    name: str = ""
    """What the audit calls it. By default, its turn."""
    said: str | None = None
    """What a rule's `text` is matched against, if not `text`."""
    tools: Sequence[ToolUse] = ()
    """What a rule's `tool` and `arguments` are matched against."""


@dataclass(frozen=True)
class Window:
    """Items that are judged together, among neighbours that are only shown."""

    items: Sequence[Item]
    before: Sequence[Item] = ()
    after: Sequence[Item] = ()
    context: int = 0
    """How many neighbours on each side a judge sees."""


class _Numbered(Verdict):
    item: int


class _Verdicts(BaseModel):
    answers: list[_Numbered]

    def about(self, item: int) -> Verdict | None:
        return next((answer for answer in self.answers if answer.item == item), None)


@dataclass(frozen=True)
class Task:
    """What the judges are asked of every item."""

    job: str
    vocabulary: Vocabulary
    batch: bool = False

    def instructions(self, *, reviewing: bool = False, context: bool = False) -> str:
        many = self.batch and not reviewing
        notes = [_WITH_CONTEXT] * context + [_EACH] * many + [_REVIEWING] * reviewing
        form = _MANY_FORM if many else _ONE_FORM
        return "\n\n".join([self.job, *notes, rubric(self.vocabulary), form])

    def room(self, window: int | None) -> int | None:
        left = room(window, self.instructions(reviewing=True, context=True) + _MANY_FORM)
        return None if left is None else left - _EARLIER_ANSWER_BYTES


class Panel:
    """The judging of one window."""

    def __init__(self, session: Session, task: Task, window: Window) -> None:
        self._session, self._task, self._window = session, task, window
        self._settings, self._items = session.judges.settings, window.items
        share = self._settings.verify_sample
        self._spot_share = SPOT_CHECK_SHARE if share is None else share
        # Neighbours get a third of the room between them.
        limit, self._neighbour_limit = task.room(session.judges.window), None
        if limit is not None and window.context:
            limit, self._neighbour_limit = limit * 2 // 3, limit // (6 * window.context) - 20
        numbered = ((number, _HEADING.sub(" ", i.text)) for number, i in enumerate(self._items))
        self._groups = list(batches(numbered, len(self._items) if task.batch else 1, limit))
        self._shown = {number: text for group in self._groups for number, text in group}

    def _request(self, numbers: Sequence[int], earlier: str = "") -> Request[Any]:
        window, many = self._window, self._task.batch and not earlier
        every, offset = [*window.before, *self._items, *window.after], len(window.before)
        start, end = offset + numbers[0], offset + numbers[-1] + 1
        before, after = (
            [f"CONTEXT\n{fitted(_HEADING.sub(' ', i.text), self._neighbour_limit)}" for i in side]
            for side in (
                every[max(start - window.context, 0) : start],
                every[end:][: window.context],
            )
        )
        headed = many or window.context
        asked = [f"ITEM {n}\n{self._shown[n]}" if headed else self._shown[n] for n in numbers]
        data = "\n\n".join([*before, *asked, *after]) + earlier
        unit = " to ".join(dict.fromkeys(self._items[n].name for n in (numbers[0], numbers[-1])))
        told = self._task.instructions(reviewing=bool(earlier), context=bool(window.context))
        reply: type[BaseModel] = _Verdicts if many else Verdict
        purpose: Purpose = "verify" if earlier else "classify"
        return Request(purpose, unit, self._task.vocabulary, told, data, reply)

    def costs(self, scanner: str) -> Iterator[Cost]:
        asked = [(len(g), self._request([number for number, _ in g])) for g in self._groups]
        for member in self._settings.members:
            kept = partial(self._session.is_kept, member)
            due = [(n, request) for n, request in asked if not (member.is_rules or kept(request))]
            given, verdicts = sum(r.tokens for _, r in due), sum(n for n, _ in due)
            written = verdicts * _TOKENS_PER_VERDICT
            yield Cost(scanner, "classify", member.model, len(due), given, written)
        if verifier := self._settings.verifier:
            reviews = math.ceil(len(self._items) * min(_DOUBTFUL_SHARE + self._spot_share, 1))
            given = sum(self._request([number]).tokens for number in range(reviews))
            yield Cost(scanner, "verify", verifier, reviews, given, reviews * _TOKENS_PER_VERDICT)

    async def judge(self) -> list[JudgedItem]:
        passes = await together(map(self._one_pass, self._settings.members))
        by_item = enumerate(zip(*passes, strict=True))
        return await together(self._decide(number, votes) for number, votes in by_item)

    def stand_ins(self) -> list[JudgedItem]:
        """Made-up labels, with which a layer is tried before any judge is paid."""
        labels, (model, roll) = self._task.vocabulary.labels, self._settings.members[0]
        vote = partial(ItemVote, model=model, roll=roll, status="ok", confidence=1)
        return [
            self._tallied(number, [vote(label=labels[number % len(labels)])])
            for number in range(len(self._items))
        ]

    async def _one_pass(self, member: Member) -> list[ItemVote]:
        if member.is_rules:
            judge = RuleJudge(member.model, self._task.vocabulary)
            return [_by_rules(judge, member, item) for item in self._items]
        asked = (self._ask(member, [number for number, _ in group]) for group in self._groups)
        return [vote for votes in await together(asked) for vote in votes]

    async def _ask(self, member: Member, numbers: Sequence[int]) -> list[ItemVote]:
        def verdicts(reply: Verdict | _Verdicts | None) -> list[Verdict | None]:
            return [reply.about(n) if isinstance(reply, _Verdicts) else reply for n in numbers]

        def check(reply: Verdict | _Verdicts) -> None:
            if not any(verdicts(reply)):
                raise ValueError("it labels none of the items that were shown")

        answer = await self._session.ask(member, self._request(numbers), check)
        vote = partial(ItemVote, **member._asdict(), call_id=answer.call_id)
        missing = vote(
            label=None,
            status="no_answer" if answer.value else answer.status,
            explanation=answer.problem or "The reply left it out.",
        )
        return [
            vote(status="ok", **verdict.model_dump(exclude={"item"})) if verdict else missing
            for verdict in verdicts(answer.value)
        ]

    def _tallied(self, number: int, votes: Sequence[ItemVote]) -> JudgedItem:
        decided = tally([(vote.label, vote.confidence) for vote in votes if vote.label])
        return JudgedItem(
            **decided.model_dump(exclude={"digest"}),
            digest=self._shown[number],
            name=self._items[number].name,
            label=decided.voted_label,
            status="ok" if decided.voted_label else votes[0].status,
            votes=tuple(votes),
        )

    async def _decide(self, number: int, votes: Sequence[ItemVote]) -> JudgedItem:
        item, verifier = self._tallied(number, votes), self._settings.verifier
        if verifier is None or item.label is None:
            return item
        lot = random.Random(f"{self._session.transcript_id}/{item.name}").random()
        triggers = weaknesses([item]) or (["random_sample"] if lot < self._spot_share else [])
        if not triggers:
            return item
        reason = next(vote.explanation for vote in votes if vote.label == item.label)
        earlier = f'\n[EARLIER ANSWER] "{item.label}": {clip(reason or "", 250)}'
        answer = await self._session.ask(Member(verifier, 0), self._request([number], earlier))
        surface = self._task.vocabulary.surface
        seen = review(item.label, triggers, verifier, answer, answer.value, surface=surface)
        change = {"label": seen.proposed_label, **overruled(seen)} if seen.applied else {}
        return item.model_copy(update={"review": seen, **change})


def _by_rules(judge: RuleJudge, member: Member, item: Item) -> ItemVote:
    label, reason = judge.decide(
        Evidence(item.text if item.said is None else item.said, item.tools)
    )
    status: Status = "ok" if label else "abstained"
    return ItemVote(**member._asdict(), label=label, status=status, explanation=reason)
