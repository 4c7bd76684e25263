"""What each of the orchestrator's turns did, with all that it delegated."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from transect_site.measures.chapters.actions import Action, action_of
from transect_site.measures.chapters.cuts import CHANGING
from transect_site.measures.chapters.wording import counted
from transect_site.measures.cost import is_billed_to_run, total_cost
from transect_site.measures.files import FileEdit
from transect_site.measures.tokens import total
from transect_site.measures.tool_calls import placed_tools
from transect_site.run import Run
from transect_site.support.grouping import grouped
from transect_site.support.names import MAIN
from transect_site.tables.chapters import StretchWork
from transect_site.tables.measured import ModelCall, Priced
from transect_site.tables.tool_calls import ToolCall

_ACTIVITIES: dict[str, str | None] = {
    "started": "delegating",
    "failed to edit": None,
    **dict.fromkeys(("read", "searched", "listed"), "looking"),
    # Writing a script and running it take turns, and are one activity.
    **dict.fromkeys(("ran", "created", "edited", "deleted"), "trying"),
}


@dataclass
class TurnWork:
    actions: list[Action] = field(default_factory=list)
    edits: list[FileEdit] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    model_calls: list[ModelCall] = field(default_factory=list)
    has_unrecorded_lane: bool = False
    """Whether it launched a sub-agent whose turns, and so whose tokens and cost, the log lacks."""

    @property
    def activity(self) -> str | None:
        if not self.actions:
            return None
        first = self.actions[0]
        if first.verb != "started" and any(edit.kind != "scratch" for edit in self.edits):
            return CHANGING
        return _ACTIVITIES.get(first.verb, first.name)


def turn_work(
    run: Run,
    model_calls: Sequence[ModelCall],
    tool_calls: Sequence[ToolCall],
    edits: Sequence[FileEdit],
) -> list[TurnWork]:
    """`model_calls` and `tool_calls` are the run's whole tables."""
    work = [TurnWork() for _ in run.lane_turns[MAIN]]
    if not work:
        return []
    for lane in run.subagents:
        if lane.spawn_turn is not None:
            work[lane.spawn_turn].actions.append(Action("started", lane.id))
            work[lane.spawn_turn].has_unrecorded_lane |= not run.lane_turns[lane.id]
    for call, row in zip(run.calls, model_calls, strict=True):
        if is_billed_to_run(row):
            work[host_turn(run, call.lane, call.turn)].model_calls.append(row)
    edits_of = grouped((id(edit.tool), edit) for edit in edits)
    for (place, tool), use in zip(placed_tools(run), tool_calls, strict=True):
        host, made = work[host_turn(run, place.lane, place.turn)], edits_of.get(id(tool), [])
        host.tool_calls.append(use)
        host.edits += made
        host.actions += (Action(edit.change, edit.path) for edit in made)
        if action := action_of(tool, bool(use.failed), bool(made)):
            host.actions.append(action)
    return work


def host_turn(run: Run, lane: str, turn: int | None) -> int:
    """The orchestrator turn that something in a lane counts towards, given its own `turn`."""
    if (spawn := run.lane[lane].spawn_turn) is not None:
        return spawn
    if turn is not None:
        return turn
    return len(run.lane_turns[MAIN]) - 1 if lane == MAIN else 0


def summed(work: Sequence[TurnWork]) -> StretchWork:
    actions = [action for turn in work for action in turn.actions]
    tools = [tool for turn in work for tool in turn.tool_calls]
    calls = [call for turn in work for call in turn.model_calls]
    turns = [call for call in calls if call.kind == "agent"]
    delegated = [turn.new_work for turn in turns if turn.lane != MAIN]
    unrecorded = [Priced() for turn in work if turn.has_unrecorded_lane]
    return StretchWork(
        actions=counted(actions, tools),
        files_changed=len({edit.path for turn in work for edit in turn.edits}),
        tool_calls=len(tools),
        failed_tool_calls=sum(bool(tool.failed) for tool in tools),
        inferred_failures=sum(tool.failure_basis == "inferred" for tool in tools),
        subagents=sum(action.verb == "started" for action in actions),
        new_work_tokens=total(turn.new_work for turn in turns if turn.lane == MAIN),
        delegated_new_work_tokens=total(delegated) if delegated or unrecorded else 0,
        turns_without_usage=sum(turn.new_work is None for turn in turns),
        **total_cost([*calls, *unrecorded]).model_dump(),
    )
