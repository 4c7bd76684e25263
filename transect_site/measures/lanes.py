"""Tokens per model call, sub-agents, and their tool activity."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from transect_site.measures.tokens import MeasuredCalls, totals
from transect_site.run import Call, Lane, LooseTool, Run, ToolUse
from transect_site.support.names import MAIN
from transect_site.tables.measured import LaneActivity, ModelCall, Subagent, TokenCounts, Work


def _failures(tools: Iterable[ToolUse]) -> int:
    return sum(tool.error is not None for tool in tools)


def work(
    turns: Sequence[Call],
    measures: Iterable[TokenCounts],
    loose: Iterable[LooseTool],
    lanes: Iterable[Lane],
) -> Work:
    tools = [*(tool for turn in turns for tool in turn.tools), *(use.tool for use in loose)]
    sums = totals(measures).model_dump()
    reported = sum(lane.reported_tool_calls or 0 for lane in lanes)
    return Work(**sums, tool_calls=len(tools) + reported, failed_tool_calls=_failures(tools))


def model_calls(run: Run, calls: MeasuredCalls) -> list[ModelCall]:
    return [_call(run, call, measures) for call, measures in calls]


def _call(run: Run, call: Call, measures: TokenCounts) -> ModelCall:
    is_turn = call.kind == "agent"
    return ModelCall(
        kind=call.kind,
        lane=call.lane,
        session=call.session,
        lane_turn=call.lane_turn if is_turn else None,
        turn=call.turn if is_turn and call.lane == MAIN else None,
        model_turn=call.model_turn if is_turn else None,
        agent_span_id=run.lane[call.lane].span_id,
        model=call.model,
        requested_model=call.requested_model,
        stop_reason=call.stop_reason,
        abandoned=call.abandoned,
        total_cost=call.cost,
        time=call.time,
        tool_calls=len(call.tools),
        failed_tool_calls=_failures(call.tools),
        **call.usage.model_dump(),
        **measures.model_dump(),
    )


def lane_activity(run: Run) -> Iterator[LaneActivity]:
    groups: dict[object, tuple[Call | LooseTool, list[ToolUse]]] = {
        turn.order: (turn, list(turn.tools)) for turn in run.turns if turn.tools
    }
    for use in run.loose_tools:
        groups.setdefault((use.lane, use.turn), (use, []))[1].append(use.tool)
    for first, tools in sorted(groups.values(), key=lambda group: group[0].order):
        if first.lane != MAIN:
            yield LaneActivity(
                lane=first.lane,
                lane_turn=first.lane_turn if isinstance(first, Call) else None,
                model_turn=first.model_turn if isinstance(first, Call) else None,
                turn=first.turn,
                time=first.time,
                agent_span_id=run.lane[first.lane].span_id,
                tool_calls=len(tools),
                failed_tool_calls=_failures(tools),
                tools=", ".join(dict.fromkeys(tool.name for tool in tools)),
            )


def subagents(run: Run, calls: MeasuredCalls) -> Iterator[Subagent]:
    measures, loose = defaultdict(list), defaultdict(list)
    for call, spent in calls:
        if call.kind == "agent":
            measures[call.lane].append(spent)
    for use in run.loose_tools:
        loose[use.lane].append(use)
    for lane in run.subagents:
        turns = run.lane_turns[lane.id]
        yield Subagent(
            agent_span_id=lane.span_id,
            lane=lane.id,
            name=lane.name,
            parent_lane=lane.parent,
            depth=lane.depth,
            spawn_turn=lane.spawn_turn,
            end_turn=lane.end_turn,
            turns=len(turns),
            task=lane.task,
            task_source=lane.task_source,
            result=lane.result,
            reported_context=lane.reported_context,
            **work(turns, measures[lane.id], loose[lane.id], [lane]).model_dump(),
        )
