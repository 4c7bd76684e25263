"""From a label for each turn to phases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Literal

from transect_site.measures.tokens import phase_tokens
from transect_site.reliability.intervals import Mean, half_width
from transect_site.run import Run
from transect_site.settings import is_rules
from transect_site.support.names import MAIN, turn_name
from transect_site.tables.answers import Answer
from transect_site.tables.judged import PhaseRow, TurnGroup


@dataclass(frozen=True)
class Stretch:
    """Consecutive turns with one label."""

    index: int
    label: str
    turns: list[Answer]

    @property
    def start(self) -> int:
        return self.turns[0].lane_turn or 0

    @property
    def end(self) -> int:
        return self.turns[-1].lane_turn or 0

    @property
    def digested(self) -> list[Answer]:
        return [turn for turn in self.turns if turn.votes]


@dataclass(frozen=True)
class Story:
    """What a phase's card says."""

    headline: str
    summary: str
    source: Literal["model", "facts", "fallback"]
    groups: list[TurnGroup]


def every_turn(run: Run, digested: Sequence[Answer]) -> list[Answer]:
    """Add the turns that had no digest. Each takes the label before it, or else the first."""
    known = {answer.lane_turn: answer for answer in digested}
    neighbour = digested[0] if digested else None
    turns = []
    for turn in range(len(run.lane_turns[MAIN])):
        neighbour = known.get(turn, neighbour)
        unasked = Answer(
            name=turn_name(MAIN, turn),
            label=neighbour.label if neighbour else None,
            status="not_asked",
            review=neighbour.review if neighbour else None,
            lane=MAIN,
            lane_turn=turn,
        )
        turns.append(known.get(turn, unasked))
    return turns


def stretches_of(turns: Sequence[Answer]) -> list[Stretch]:
    """Merge neighbours that share a label. A turn with no label ends a phase, and is in none."""
    groups = groupby(turns, key=lambda turn: turn.label)
    labelled = ((label, list(alike)) for label, alike in groups if label is not None)
    return [Stretch(index, label, alike) for index, (label, alike) in enumerate(labelled)]


def phase_rows(
    run: Run, stretches: Sequence[Stretch], stories: Sequence[Story]
) -> Iterator[PhaseRow]:
    tokens_of = phase_tokens(run)
    for stretch, story in zip(stretches, stories, strict=True):
        changed = any(turn.label_source == "verifier" for turn in stretch.turns)
        # A model that states no confidence counts as 0. Rules have none to state.
        stated = [
            turn.confidence or 0.0
            for turn in stretch.digested
            if turn.confidence is not None or _backed_by_a_model(turn)
        ]
        yield PhaseRow(
            phase_index=stretch.index,
            phase=stretch.label,
            turn_start=stretch.start,
            turn_end=stretch.end,
            **tokens_of(stretch.start, stretch.end),
            confidence=round(fmean(stated), 9) if stated else None,
            confidence_spread=(0.0 if changed else half_width(stated)) if stated else None,
            judge_agreement=Mean.of(turn.judge_agreement for turn in stretch.turns).value,
            verifier_changed=changed,
            verifier_reviews=len({turn.review for turn in stretch.turns if turn.review}),
            headline=story.headline,
            summary=story.summary,
            narrative_source=story.source,
        )


def _backed_by_a_model(turn: Answer) -> bool:
    return any(vote.label == turn.label and not is_rules(vote.model) for vote in turn.votes)
