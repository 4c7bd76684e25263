"""Collecting what happens in a run, and numbering it once the last turn is known."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, TypeVar

from transect_site.run import Placed
from transect_site.sources.convert.scopes import recorded
from transect_site.sources.convert.state import Position
from transect_site.support.names import MAIN
from transect_site.support.text import well_formed

P = TypeVar("P", bound=Placed)


@dataclass(eq=False)
class Draft:
    """A record whose fields later events may still complete."""

    kind: type[Placed]
    index: int
    """Of the event that it came from."""
    lane: str
    order: int
    fields: dict[str, Any]
    model_turn: int | None = None


class Ledger:
    def __init__(self) -> None:
        self._drafts: list[Draft] = []
        self._all_turns: list[Draft] = []
        self.turns: dict[str, list[Draft]] = defaultdict(list)

    def add(self, record: type[Placed], at: Position, /, **fields: Any) -> Draft:
        fields["session"] = at.lane.session
        if at.event:
            fields["event_id"] = at.event.uuid and well_formed(at.event.uuid)
            fields.setdefault("time", recorded(at.event.timestamp))
        draft = Draft(record, at.number, at.lane.id, len(self._drafts), fields)
        self._drafts.append(draft)
        if fields.get("kind") == "agent":
            draft.model_turn = len(self._all_turns)
            self._all_turns.append(draft)
            self.turns[draft.lane].append(draft)
        return draft

    def latest_turn(self, index: int, lane: str | None) -> int | None:
        """The number of the last turn up to an event: in a lane, or with None over all lanes."""
        turns = self._all_turns if lane is None else self.turns[lane]
        before = bisect_right(turns, index, key=lambda turn: turn.index)
        return before - 1 if before else None

    def placed(self, kind: type[P]) -> tuple[P, ...]:
        return tuple(
            kind(**draft.fields, **self._place(draft))
            for draft in self._drafts
            if draft.kind is kind
        )

    def _place(self, draft: Draft) -> dict[str, Any]:
        turns = self.turns[draft.lane]
        following = bisect_left(turns, draft.order, key=lambda turn: turn.order)
        lane_turn = following if following < len(turns) else None
        return {
            "lane": draft.lane,
            "order": draft.order,
            "lane_turn": lane_turn,
            "model_turn": None if lane_turn is None else turns[lane_turn].model_turn,
            "turn": lane_turn if draft.lane == MAIN else self.latest_turn(draft.index, MAIN),
        }
