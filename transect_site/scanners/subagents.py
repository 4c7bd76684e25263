"""`subagent_classification`: one role for each sub-agent."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from inspect_scout import Result, Scanner, Transcript, scanner

from transect_site.frames.judged import Review, SubagentVote
from transect_site.frames.structural import Subagent
from transect_site.frames.tables import Tables
from transect_site.judging.digests import subagent_digest, tools_of
from transect_site.judging.estimate import Cost
from transect_site.judging.judges import Judges, Session, together
from transect_site.judging.requests import VERDICT_FIELDS, Request, Verdict, fitted, room, rubric
from transect_site.judging.rules import Evidence, RuleJudge
from transect_site.judging.votes import SPOT_CHECK_SHARE, overruled, review, tally, weaknesses
from transect_site.run import Lane, Run, ToolUse
from transect_site.scanners.definitions import definitions
from transect_site.scanners.loading import as_result, run_of, whole_run
from transect_site.scanners.token_timeline import subagent_rows
from transect_site.settings import JudgeSettings, Member
from transect_site.spec import Spec
from transect_site.spec.vocabulary import vocabularies
from transect_site.text import clip

_SCANNER = "subagent_classification"

_AS_ASKED = (
    "An AI agent gave a sub-agent the instructions below. Label the work that they ask for, "
    "whatever the sub-agent went on to do."
)
_AS_DONE = (
    "An AI agent gave a sub-agent the instructions below. After them may come excerpts of what the "
    "sub-agent said, and counts of the tools that it used. Label its work as a whole. Where what "
    "it did differs from what was asked, go by what it did."
)
_REVIEWING = (
    "Another judge's answer is marked [EARLIER ANSWER]. Give the label that fits best, which may "
    "be the same. Be confident of another only where the evidence shows it."
)
_EARLIER_ANSWER_BYTES = 1_000
_DOUBTFUL_SHARE = 0.15
_TOKENS_PER_VERDICT = 50


def instructions(spec: Spec, settings: JudgeSettings, reviewing: bool = False) -> str:
    """As in the paper, these leave out the Spec's context."""
    job = [_AS_DONE if settings.activity else _AS_ASKED, *([_REVIEWING] if reviewing else [])]
    form = f"Reply with JSON alone, in this form:\n{{{VERDICT_FIELDS}}}"
    return "\n\n".join([*job, rubric(vocabularies(spec)["subagents"]), form])


@dataclass(frozen=True)
class _Judged:
    row: Subagent
    votes: list[SubagentVote]
    review: Review | None = None


@scanner(loader=whole_run(), name=_SCANNER)
def subagent_scanner(spec: Spec, judges: Judges) -> Scanner[Transcript]:
    """Label each sub-agent from its instructions, or from those and its activity."""

    async def scan(transcript: Transcript) -> Result:
        roles = _Roles(run_of(transcript), spec, judges)
        judged = await together(map(roles.judge, subagent_rows(roles.run)))
        return as_result(
            Tables(
                subagents=tuple(one.row for one in judged),
                subagent_votes=tuple(vote for one in judged for vote in one.votes),
                label_definitions=definitions(roles.vocabulary),
                verifier_reviews=tuple(one.review for one in judged if one.review),
                judge_calls=roles.session.calls,
            )
        )

    return scan


def subagent_costs(run: Run, spec: Spec, judges: Judges) -> Iterator[Cost]:
    roles, settings = _Roles(run, spec, judges), judges.settings
    requests = [request for lane in run.subagents if (request := roles.request(lane))]
    for member in settings.members:
        due = [r for r in requests if not (member.is_rules or roles.session.is_kept(member, r))]
        given, written = sum(r.tokens for r in due), len(due) * _TOKENS_PER_VERDICT
        yield Cost(_SCANNER, "classify", member.model, len(due), given, written)
    if settings.verifier:
        due = requests[: math.ceil(len(requests) * min(_DOUBTFUL_SHARE + roles.spot_share, 1))]
        given, written = sum(r.tokens for r in due), len(due) * _TOKENS_PER_VERDICT
        yield Cost(_SCANNER, "verify", settings.verifier, len(due), given, written)


class _Roles:
    def __init__(self, run: Run, spec: Spec, judges: Judges) -> None:
        self.run, self.settings = run, judges.settings
        self.session = Session(judges, run.transcript_id)
        self.vocabulary = vocabularies(spec)["subagents"]
        self.asking = instructions(spec, self.settings)
        self.reviewing = instructions(spec, self.settings, reviewing=True)
        self.room = room(judges.window, self.reviewing)
        share = self.settings.verify_sample
        self.spot_share = SPOT_CHECK_SHARE if share is None else share

    def request(self, lane: Lane) -> Request[Verdict] | None:
        digest = subagent_digest(self.run, lane, self.settings)
        if digest is None:
            return None
        data = fitted(digest, self.room and self.room - _EARLIER_ANSWER_BYTES)
        return Request("classify", lane.id, self.vocabulary, self.asking, data, Verdict)

    async def judge(self, row: Subagent) -> _Judged:
        lane = self.run.lane[row.lane]
        request = self.request(lane)
        if request is None:
            return _Judged(row.model_copy(update={"status": "no_task"}), [])
        votes = await together(self._vote(m, lane, request) for m in self.settings.members)
        decided = tally([(vote.label, vote.confidence) for vote in votes if vote.label])
        status = "ok" if decided.voted_label else votes[0].status
        fields = {"label": decided.voted_label, "status": status, "digest": request.data}
        row = row.model_copy(update=decided.model_dump() | fields)
        seen = await self._verify(row, votes, request)
        if seen and seen.applied:
            row = row.model_copy(update={"label": seen.proposed_label, **overruled(seen)})
        return _Judged(row, votes, seen)

    async def _vote(self, member: Member, lane: Lane, request: Request[Verdict]) -> SubagentVote:
        row = partial(SubagentVote, **member._asdict(), lane=lane.id, agent_span_id=lane.span_id)
        if member.is_rules:
            # What the parent did was to call this agent, so a `tool` pattern can match its name.
            did = [ToolUse(name=lane.name, arguments={})]
            did += tools_of(self.run, lane) if self.settings.activity else []
            judge = RuleJudge(member.model, self.vocabulary)
            label, reason = judge.decide(Evidence(lane.task or "", did))
            return row(label=label, status="ok" if label else "abstained", explanation=reason)
        answer = await self.session.ask(member, request)
        said = (
            answer.value.model_dump()
            if answer.value
            else {"label": None, "explanation": answer.problem}
        )
        return row(status=answer.status, call_id=answer.call_id, **said)

    async def _verify(
        self, row: Subagent, votes: list[SubagentVote], request: Request[Verdict]
    ) -> Review | None:
        verifier = self.settings.verifier
        if verifier is None or row.label is None:
            return None
        drawn = random.Random(f"{self.run.transcript_id}/{row.lane}").random() < self.spot_share
        triggers = weaknesses([row]) or (["random_sample"] if drawn else [])
        if not triggers:
            return None
        reason = next(vote.explanation for vote in votes if vote.label == row.label)
        data = f'{request.data}\n[EARLIER ANSWER] "{row.label}": {clip(reason or "", 250)}'
        again = replace(request, purpose="verify", instructions=self.reviewing, data=data)
        answer = await self.session.ask(Member(verifier, 0), again)
        return review(
            row.label, triggers, verifier, answer, answer.value, surface="subagents", lane=row.lane
        )
