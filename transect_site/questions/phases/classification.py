"""Each member's label for each digested turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from transect_site.judging.judges import Answer, Session, together
from transect_site.judging.rules import Evidence, RuleJudge
from transect_site.questions.phases.prompts import Brief, Segment, Segmentation
from transect_site.settings import Member
from transect_site.support.names import MAIN
from transect_site.tables.judged import Basis, PhaseTurnVote

FILL_CONFIDENCE = 0.3


async def classify(brief: Brief, session: Session) -> list[PhaseTurnVote]:
    """Return a row for each turn and member, by turn and then in the members' order."""
    passes = await together(_one_pass(brief, session, member) for member in brief.settings.members)
    return [vote for votes in zip(*passes, strict=True) for vote in votes]


async def _one_pass(brief: Brief, session: Session, member: Member) -> list[PhaseTurnVote]:
    if member.is_rules:
        return list(_by_rules(brief, member))
    votes: list[PhaseTurnVote] = []
    for turns, request in brief.chunks:
        before = votes[-1].phase if votes else None
        hint = f"Label turns {turns[0]} to {turns[-1]}."
        if before:
            hint += f' The turn before them was labelled "{before}".'
        answer = await session.ask(member, replace(request, hint=hint), partial(_check, turns))
        votes += _from_answer(member, turns, answer, before)
    return votes


def _covering(reply: Segmentation, turn: int) -> Segment | None:
    return next((s for s in reply.segments if s.start <= turn <= s.end), None)


def _check(turns: Sequence[int], reply: Segmentation) -> None:
    if not any(_covering(reply, turn) for turn in turns):
        raise ValueError("it labels none of the turns that were shown")


def _from_answer(
    member: Member, turns: Sequence[int], answer: Answer[Segmentation], before: str | None
) -> Iterator[PhaseTurnVote]:
    row = partial(PhaseTurnVote, **member._asdict(), status=answer.status, call_id=answer.call_id)
    for turn in turns:
        if answer.value is None:
            basis: Basis = "refusal" if answer.status == "refusal" else "no_answer"
            yield row(turn=turn, phase=None, basis=basis, explanation=answer.problem)
        elif segment := _covering(answer.value, turn):
            before = segment.label
            yield row(
                turn=turn,
                phase=before,
                basis="judged",
                confidence=segment.confidence,
                explanation=segment.explanation,
            )
        else:
            yield row(
                turn=turn,
                phase=before,
                basis="filled" if before else "missing_turn",
                confidence=FILL_CONFIDENCE if before else None,
                explanation="The reply left this turn out.",
            )


def _by_rules(brief: Brief, member: Member) -> Iterator[PhaseTurnVote]:
    judge, turns = RuleJudge(member.model, brief.vocabulary), brief.run.lane_turns[MAIN]
    for digest in brief.digests:
        turn = turns[digest.turn]
        label, reason = judge.decide(Evidence(turn.text.strip() or turn.reasoning, turn.tools))
        yield PhaseTurnVote(
            model=member.model,
            roll=member.roll,
            turn=digest.turn,
            phase=label,
            basis="judged" if label else "missing_turn",
            status="ok" if label else "abstained",
            explanation=reason,
        )
