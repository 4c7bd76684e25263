"""One run's judged tables, arranged for its pages to look things up in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from transect_site.reliability.audit import Ballot, Unit
from transect_site.settings import JudgeSettings
from transect_site.store.records import Analysis
from transect_site.support.names import MAIN, turn_page
from transect_site.tables.answers import AnswerSet
from transect_site.tables.judged import Decided, JudgeCall, PhaseTurnVote, Review, Vote
from transect_site.tables.layers import LayerResult
from transect_site.tables.run_tables import Tables

SURFACES = {"phases": "Phases", "subagents": "Sub-agent roles"}


@dataclass(frozen=True)
class Why:
    """All that lies behind one turn's or sub-agent's label."""

    anchor: str
    surface: str
    label: str | None
    basis: str
    decided: Decided
    votes: Sequence[tuple[str | None, Vote]]
    """Each member's record, with its label if that is a vote."""
    review: Review | None
    phase_index: int | None = None

    def unit(self, name: str, href: str) -> Unit:
        ballots = [_ballot(label, vote) for label, vote in self.votes]
        return Unit(name, href, self.label, self.basis, self.decided, ballots, self.review)


@dataclass(frozen=True)
class Judgements:
    tables: Tables
    settings: JudgeSettings
    rubric: str
    """The hash of the Spec that they were made under."""
    audited = True

    def describe(self, surface: str) -> tuple[str, str]:
        """A surface's title, and what one of its units is."""
        return SURFACES[surface], "turn" if surface == "phases" else "sub-agent"

    @cached_property
    def definitions(self) -> dict[str, dict[str, str]]:
        """By surface, for those that were judged, and then by label."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for row in self.tables.label_definitions:
            found[row.surface][row.label] = row.description
        return dict(found)

    @cached_property
    def calls(self) -> dict[str, JudgeCall]:
        return {call.call_id: call for call in self.tables.judge_calls}

    def reviews(self, surface: str) -> list[Review]:
        return [review for review in self.tables.verifier_reviews if review.surface == surface]

    @cached_property
    def turns(self) -> list[Why]:
        """Indexed by turn."""
        votes = defaultdict(list)
        for vote in self.tables.phase_turn_votes:
            votes[vote.turn].append((vote.phase if vote.basis == "judged" else None, vote))
        reviews = {
            turn: review
            for review in self.reviews("phases")
            for turn in range(review.turn_start or 0, (review.turn_end or 0) + 1)
        }
        return [
            Why(
                f"why-{t.turn}",
                "phases",
                t.phase,
                t.basis,
                t,
                votes[t.turn],
                reviews.get(t.turn),
                t.phase_index,
            )
            for t in self.tables.phase_turns
        ]

    @cached_property
    def subagents(self) -> dict[str, Why]:
        """By lane."""
        votes = defaultdict(list)
        for vote in self.tables.subagent_votes:
            votes[vote.lane].append((vote.label, vote))
        reviews = {review.lane: review for review in self.reviews("subagents")}
        return {
            sub.lane: Why(
                "why",
                "subagents",
                sub.label,
                "judged" if sub.label else sub.status,
                sub,
                votes[sub.lane],
                reviews.get(sub.lane),
            )
            for sub in self.tables.subagents
            if sub.status
        }

    def why(self, surface: str, lane: str, turn: int | None) -> Why | None:
        return (
            self.subagents.get(lane)
            if turn is None
            else next(iter(self.turns[turn : turn + 1]), None)
        )

    def units(self, surface: str, folder: str = "", title: str = "") -> list[Unit]:
        """What was put to the judges. A family's page gives the run's `folder` and `title`."""
        if surface == "phases":
            places = [
                (f"turn {number}", turn_page(MAIN, number), why)
                for number, why in enumerate(self.turns)
                if why.basis != "attributed"
            ]
        else:
            places = [(lane, turn_page(lane, 0), why) for lane, why in self.subagents.items()]
        return [
            why.unit(f"{title}, {name}" if title else name, f"{folder}{page}#{why.anchor}")
            for name, page, why in places
        ]


class LayerJudgements:
    """The same for the labels of one layer, whose name is its surface."""

    def __init__(self, result: LayerResult, judging: AnswerSet) -> None:
        self.name, self.title, self.audited = result.name, result.title, result.audited
        self.settings, self.rubric, self.question = (
            judging.settings,
            judging.rubric,
            judging.question,
        )
        self.definitions = {self.name: {row.label: row.description for row in judging.definitions}}
        self.calls = {call.call_id: call for call in judging.calls}
        self._items = judging.items
        self._whys = [
            Why(
                f"why-{self.name}-{number}",
                self.name,
                item.label,
                "judged" if item.label else item.status,
                item,
                [(vote.label, vote) for vote in item.votes],
                item.review,
            )
            for number, item in enumerate(judging.items)
        ]
        self.at: dict[tuple[str | None, int | None], list[Why]] = defaultdict(list)
        """By lane and turn."""
        for item, why in zip(self._items, self._whys, strict=True):
            self.at[item.lane, item.lane_turn].append(why)

    @classmethod
    def of(cls, results: Sequence[LayerResult]) -> list[Self]:
        return [cls(result, result.judging) for result in results if result.judging]

    def describe(self, surface: str) -> tuple[str, str]:
        one_each = len(self.at) == len(self._items) and (None, None) not in self.at
        return self.title, "turn" if one_each else "item"

    def reviews(self, surface: str) -> list[Review]:
        return [item.review for item in self._items if item.review]

    def why(self, surface: str, lane: str, turn: int | None) -> Why | None:
        return next(iter(self.at.get((lane, turn), ())), None)

    def units(self, surface: str, folder: str = "", title: str = "") -> list[Unit]:
        units = []
        for item, why in zip(self._items, self._whys, strict=True):
            page = "index.html#coverage"
            if item.lane and item.lane_turn is not None:
                page = f"{turn_page(item.lane, item.lane_turn)}#{why.anchor}"
            units.append(why.unit(f"{title}, {item.name}" if title else item.name, folder + page))
        return units


Judged = Judgements | LayerJudgements


def judged_of(analysis: Analysis, layers: Sequence[LayerResult]) -> list[Judged]:
    built_in = analysis.judging and Judgements(
        analysis.all_tables, analysis.judging, analysis.spec_key
    )
    return [*([built_in] if built_in else []), *LayerJudgements.of(layers)]


def _ballot(label: str | None, vote: Vote) -> Ballot:
    outcome: str = "judged" if label else vote.status
    if outcome == "ok" and isinstance(vote, PhaseTurnVote):
        outcome = vote.basis
    return Ballot((vote.model, vote.roll), label, outcome)
