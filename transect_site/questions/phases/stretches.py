"""From members' votes to a label for each turn, and from those to phases."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Literal

from transect_site.judging.votes import tally
from transect_site.measures.tokens import measured, total
from transect_site.questions.phases.classification import FILL_CONFIDENCE
from transect_site.questions.phases.prompts import Brief
from transect_site.reliability.intervals import Mean, half_width
from transect_site.run import Run
from transect_site.settings import Member
from transect_site.support.names import MAIN
from transect_site.tables.judged import Basis, Phase, PhaseTurn, PhaseTurnVote, Review, TurnGroup


@dataclass(frozen=True)
class Stretch:
    """Consecutive turns with one label."""

    index: int
    label: str
    turns: list[PhaseTurn]

    @property
    def start(self) -> int:
        return self.turns[0].turn

    @property
    def end(self) -> int:
        return self.turns[-1].turn

    @property
    def digested(self) -> list[PhaseTurn]:
        return [turn for turn in self.turns if turn.basis != "attributed"]


@dataclass(frozen=True)
class Story:
    headline: str
    summary: str
    source: Literal["model", "facts", "fallback"]
    groups: list[TurnGroup]


def decide_turns(brief: Brief, votes: Sequence[PhaseTurnVote]) -> list[PhaseTurn]:
    """Label each digested turn."""
    turns: list[PhaseTurn] = []
    by_turn = (list(group) for _, group in groupby(votes, key=lambda vote: vote.turn))
    for digest, rows in zip(brief.digests, by_turn, strict=True):
        decided = tally([(v.phase, v.confidence) for v in rows if v.phase and v.basis == "judged"])
        fields = decided.model_dump(exclude={"digest"})
        before = turns[-1].phase if turns else None
        basis = "judged" if decided.voted_label else _basis_without_votes(rows, before)
        if basis == "filled" and brief.settings.first_model:
            fields["confidence"] = FILL_CONFIDENCE
        label = before if basis == "filled" else decided.voted_label
        turns.append(
            PhaseTurn(turn=digest.turn, phase=label, basis=basis, digest=digest.text, **fields)
        )
    return turns


def _basis_without_votes(rows: Sequence[PhaseTurnVote], before: str | None) -> Basis:
    """Only a turn that was passed over is filled. One whose judging failed stays unlabelled."""
    failures = {row.basis for row in rows} & {"refusal", "no_answer"}
    if any(row.status == "ok" for row in rows) or not failures:
        return "filled" if before else "missing_turn"
    return "refusal" if failures == {"refusal"} else "no_answer"


def assemble(brief: Brief, digested: Sequence[PhaseTurn]) -> tuple[list[PhaseTurn], list[Stretch]]:
    """Add the turns that had no digest, and merge neighbours that share a label.

    Such a turn takes the label before it, or at the start the first there is. A turn with no
    label ends a phase, so that no band covers it.
    """
    known = {turn.turn: turn for turn in digested}
    label = digested[0].phase if digested else None
    every = []
    for number in range(len(brief.run.lane_turns[MAIN])):
        every.append(known.get(number) or PhaseTurn(turn=number, phase=label, basis="attributed"))
        label = every[-1].phase
    turns, stretches = [], list[Stretch]()
    for label, alike in groupby(every, key=lambda turn: turn.phase):
        index = None if label is None else len(stretches)
        placed = [turn.model_copy(update={"phase_index": index}) for turn in alike]
        turns += placed
        if label is not None:
            stretches.append(Stretch(len(stretches), label, placed))
    return turns, stretches


def phase_rows(
    run: Run,
    stretches: Sequence[Stretch],
    stories: Sequence[Story],
    reviews: Sequence[Review],
    votes: Sequence[PhaseTurnVote],
) -> Iterator[Phase]:
    own, delegated = _new_work(run)
    reviewed = Counter(review.phase_index for review in reviews)
    by_models = {(v.turn, v.phase) for v in votes if not Member(v.model, v.roll).is_rules}
    for stretch, story in zip(stretches, stories, strict=True):
        numbers = range(stretch.start, stretch.end + 1)
        launched = [tokens for number in numbers for tokens in delegated[number]]
        changed = any(turn.label_source == "verifier" for turn in stretch.turns)
        # A model that states no confidence counts as 0. Rules have none to state.
        stated = [
            turn.confidence or 0.0
            for turn in stretch.digested
            if turn.confidence is not None or (turn.turn, turn.phase) in by_models
        ]
        yield Phase(
            phase_index=stretch.index,
            phase=stretch.label,
            turn_start=stretch.start,
            turn_end=stretch.end,
            new_work_tokens=total(own[number] for number in numbers),
            delegated_new_work_tokens=total(launched) if launched else 0,
            confidence=round(fmean(stated), 9) if stated else None,
            confidence_spread=(0.0 if changed else half_width(stated)) if stated else None,
            judge_agreement=Mean.of(turn.judge_agreement for turn in stretch.turns).value,
            verifier_changed=changed,
            verifier_reviews=reviewed[stretch.index],
            headline=story.headline,
            summary=story.summary,
            narrative_source=story.source,
        )


def _new_work(run: Run) -> tuple[list[int | None], dict[int | None, list[int | None]]]:
    """Each orchestrator turn's own new work, and that of each sub-agent that it launched."""
    lanes: dict[str, list[int | None]] = defaultdict(list)
    for call, measures in measured(run):
        if call.kind == "agent":
            lanes[call.lane].append(measures.new_work)
    delegated = defaultdict(list)
    for lane in run.subagents:
        delegated[lane.spawn_turn].append(total(lanes[lane.id]))
    return lanes[MAIN], delegated
