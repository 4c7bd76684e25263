"""Describing each lane once the walk is over: who started it, when, and with what task."""

from typing import Literal

from transect_site.run import Lane
from transect_site.sources.base import REPORTED
from transect_site.sources.convert.layout import SubagentScope
from transect_site.sources.convert.walk import EventWalk
from transect_site.support.names import MAIN

_TASK_ARGUMENTS = ("input", "task", "prompt", "instructions")


def lanes_of(walk: EventWalk) -> tuple[Lane, ...]:
    """Describe every lane, and note on each tool call the lanes that it started."""
    layout = walk.layout
    name = layout.main_name if layout.peers else "orchestrator"
    lanes = {MAIN: Lane(id=MAIN, name=walk.read.text(name or MAIN), ended=layout.tree.root.ended)}
    for sub in layout.subagents:
        lanes[sub.lane] = _subagent(walk, sub, lanes.get(sub.parent or ""))
    return tuple(lanes.values())


def _subagent(walk: EventWalk, sub: SubagentScope, parent: Lane | None) -> Lane:
    scope, latest = sub.scope, walk.draft.latest_turn
    launched_at = scope.first
    if launch := walk.calls.run_by(sub.launch):
        launch.fields.setdefault("spawned", []).append(sub.lane)
        launched_at = launch.caller.index
    parent_turn = latest(launched_at, sub.parent) if sub.parent else None
    task, task_source = _task(walk, sub)
    reported = scope.metadata.get(REPORTED) or {}
    return Lane(
        id=sub.lane,
        name=walk.read.text(scope.name),
        span_id=walk.read.text(scope.id),
        parent=sub.parent,
        depth=parent.depth + 1 if parent else 0,
        task=task,
        task_source=task_source,
        result=walk.read.optional(reported.get("result")),
        reported_tool_calls=reported.get("tool_calls"),
        reported_context=reported.get("context"),
        parent_turn=parent_turn,
        spawn_turn=parent.spawn_turn if parent and parent.id != MAIN else parent_turn,
        end_turn=latest(scope.last, MAIN),
        spawn_model_turn=latest(launched_at, None),
        end_model_turn=latest(scope.last, None),
        started=scope.started,
        ended=scope.ended,
    )


def _task(
    walk: EventWalk, sub: SubagentScope
) -> tuple[str, Literal["arguments", "message", "handoff"]] | tuple[None, None]:
    state = walk.lanes[sub.lane]
    told = "\n\n".join(state.task)
    if sub.launch and (launch := walk.calls.run_by(sub.launch)):
        passed = (launch.fields["arguments"].get(name) for name in _TASK_ARGUMENTS)
        argument = next((text for text in passed if text and isinstance(text, str)), None)
        # A tool may write the brief itself, from an argument that is only its topic.
        if argument and (argument == told or not state.task_is_certain):
            return argument, "arguments"
        if sub.launch.agent and (said := launch.caller.fields.get("text")):
            return said, "handoff"
    told = told or walk.read.optional(sub.scope.metadata.get("task")) or ""
    return (told, "message") if told else (None, None)
