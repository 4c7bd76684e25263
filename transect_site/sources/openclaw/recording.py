"""Putting a run's agents together as one `Recording`."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

from inspect_ai.event import ToolEvent

from transect_site.sources.base import NO_TIME, Candidate, Extras, Recording
from transect_site.sources.openclaw.agents import OpenClawAgent, agents_of
from transect_site.sources.openclaw.events import OpenClawRecorder
from transect_site.sources.openclaw.session_keys import is_delegated, session_kind
from transect_site.sources.openclaw.telemetry import Telemetry, TelemetrySession
from transect_site.sources.recorder import AgentRecorder, Stamp, Timed
from transect_site.support.names import MAIN
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count, listing

FORMAT = "openclaw"

_ROLES = {"user", "assistant", "toolResult", "compactionSummary", "custom"}


def to_recording(telemetry: Telemetry, run: Candidate) -> Recording:
    agents = agents_of(telemetry)
    recorders = {
        key: OpenClawRecorder(key, agent, telemetry.inbound) for key, agent in agents.items()
    }
    spawns = {
        event.agent_span_id: (position, event)
        for recorder in recorders.values()
        for position, event in recorder.events
        if isinstance(event, ToolEvent) and event.agent_span_id
    }
    delegated: list[Timed] = []
    for key, recorder in list(recorders.items())[1:]:
        delegated += _subagent(telemetry.sessions[key], recorder, spawns.get(key))
    problems = _problems(telemetry, agents, spawns.keys())
    workspace = next((s.workspace for s in agents[MAIN].sessions if s.workspace), None)
    setup: dict[str, Any] = {"workspace": workspace} if workspace else {}
    if len(telemetry.paths) > 1:
        setup["log"] = {"files": [path.name for path in telemetry.paths]}
    extras = Extras(setup=setup, problems=tuple(problems))
    return recorders[MAIN].to_recording(FORMAT, telemetry.paths[-1], run, delegated, extras=extras)


def _subagent(
    session: TelemetrySession, recorder: OpenClawRecorder, spawn: tuple[float, ToolEvent] | None
) -> list[Timed]:
    """Open a sub-agent's span, and keep all its events after the call that spawned it."""
    key = session.key
    first = min((position for position, _ in recorder.events), default=session.first_position)
    start, call = spawn or (first, None)
    times = [event.timestamp for _, event in recorder.events if event.timestamp != NO_TIME]
    time = call.timestamp if call else min(times, default=None)
    name = str((call and call.arguments.get("label")) or session_kind(key) or "agent")
    opening = AgentRecorder()
    opening.open_subagent(Stamp(key, time, start), key, name, task=session.prompt)
    return [*opening.events, *((max(start, position), e) for position, e in recorder.events)]


def _problems(
    telemetry: Telemetry, agents: Mapping[str, OpenClawAgent], spawned: Set[str]
) -> Iterator[Problem]:
    name = telemetry.paths[-1].name
    yield from telemetry.problems
    if not any(agent.entries for agent in agents.values()):
        what = "only the lengths of messages" if telemetry.lengths_only else "no conversation"
        yield Problem.of(Code.LOG_WITHOUT_TEXT, name, f"This telemetry records {what}.")
    if telemetry.dropped_messages:
        dropped = count(telemetry.dropped_messages, "message")
        yield Problem.of(Code.LOG_INCOMPLETE, name, f"The plugin left out {dropped}.")
    roles = {str(e.message.get("role")) for a in agents.values() for e in a.entries}
    if unknown := roles - _ROLES:
        detail = f"Messages of an unknown role were left out: {listing(unknown)}."
        yield Problem.of(Code.LOG_INCOMPLETE, name, detail)
    for key in list(agents)[1:]:
        if not (is_delegated(key) or key in spawned):
            yield Problem.of(Code.SESSION_UNKNOWN, name, f"The session {key} is of no known kind.")
    if unrecorded := len(spawned - agents.keys()):
        detail = f"The log has no record from {count(unrecorded, 'spawned sub-agent')}."
        yield Problem.of(Code.SUBAGENT_UNRECORDED, name, detail)
