"""Collecting a run's records during the walk, and numbering them once all turns are known."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from inspect_ai.event import Event

from transect_site.run import Placed
from transect_site.sources.convert.conversation import Conversation
from transect_site.sources.convert.scopes import Scope, recorded
from transect_site.support.names import MAIN
from transect_site.support.text import well_formed

P = TypeVar("P", bound=Placed)


@dataclass(eq=False)
class LaneState:
    """What the walk has learnt of one lane so far."""

    id: str
    session: str
    conversation: Conversation
    agent: Scope | None = None
    """The agent that spoke last; in `main` several may follow one another."""
    sessions: dict[Scope, str] = field(default_factory=dict)
    system: list[str] = field(default_factory=list)
    task: list[str] = field(default_factory=list)
    task_is_certain: bool = False
    """Whether `task` is known to be the agent's input, and not just its first message."""
    typed: str = ""
    """What a person entered at a prompt since the lane's last turn."""
    compaction_prompt: str | None = None
    memory_warning: str | None = None


class WalkPosition(NamedTuple):
    number: int
    """The event's index, in the log's order."""
    event: Event | None
    """It is None once the walk is past the last event."""
    lane: LaneState


@dataclass(eq=False)
class RecordDraft:
    """A record whose fields later events may still complete."""

    kind: type[Placed]
    index: int
    """The index of the event that it came from."""
    lane: str
    order: int
    fields: dict[str, Any]
    model_turn: int | None = None


class RunDraft:
    def __init__(self) -> None:
        self._drafts: list[RecordDraft] = []
        self._all_turns: list[RecordDraft] = []
        self.turns: dict[str, list[RecordDraft]] = defaultdict(list)

    def add(self, record: type[Placed], at: WalkPosition, /, **fields: Any) -> RecordDraft:
        fields["session"] = at.lane.session
        if at.event:
            fields["event_id"] = at.event.uuid and well_formed(at.event.uuid)
            fields.setdefault("time", recorded(at.event.timestamp))
        draft = RecordDraft(record, at.number, at.lane.id, len(self._drafts), fields)
        self._drafts.append(draft)
        if fields.get("kind") == "agent":
            draft.model_turn = len(self._all_turns)
            self._all_turns.append(draft)
            self.turns[draft.lane].append(draft)
        return draft

    def latest_turn(self, index: int, lane: str | None) -> int | None:
        """The number of the last turn up to an event, in one lane or, given None, in all."""
        turns = self._all_turns if lane is None else self.turns[lane]
        before = bisect_right(turns, index, key=lambda turn: turn.index)
        return before - 1 if before else None

    def placed(self, kind: type[P]) -> tuple[P, ...]:
        return tuple(
            kind(**draft.fields, **self._place(draft))
            for draft in self._drafts
            if draft.kind is kind
        )

    def _place(self, draft: RecordDraft) -> dict[str, Any]:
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
