"""Putting a run's agents together as one Scout transcript."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

from inspect_ai.event import SpanBeginEvent, ToolEvent

from transect_site.sources.base import NO_TIME, Candidate, Extras, Recording
from transect_site.sources.openclaw.agents import Agent, agents_of
from transect_site.sources.openclaw.events import Stream
from transect_site.sources.openclaw.session_keys import is_delegated, session_kind
from transect_site.sources.openclaw.telemetry import Session, Telemetry
from transect_site.sources.rebuilding import Timed, in_time_order, transcript, usual_model
from transect_site.support.names import MAIN
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count, listing

FORMAT = "openclaw"

_ROLES = {"user", "assistant", "toolResult", "compactionSummary", "custom"}


def to_transcript(telemetry: Telemetry, run: Candidate) -> Recording:
    agents = agents_of(telemetry)
    streams = {key: Stream(key, agent, telemetry.inbound) for key, agent in agents.items()}
    spawns = {
        event.agent_span_id: (position, event)
        for stream in streams.values()
        for position, event in stream.events
        if isinstance(event, ToolEvent) and event.agent_span_id
    }
    timed = list(streams[MAIN].events)
    for key, stream in list(streams.items())[1:]:
        timed += _subagent(telemetry.sessions[key], stream, spawns.get(key))
    problems = _problems(telemetry, agents, spawns.keys())
    workspace = next((s.workspace for s in agents[MAIN].sessions if s.workspace), None)
    setup: dict[str, Any] = {"workspace": workspace} if workspace else {}
    if len(telemetry.paths) > 1:
        setup["log"] = {"files": [path.name for path in telemetry.paths]}
    return transcript(
        FORMAT,
        telemetry.paths[-1],
        run,
        Extras(setup=setup, problems=tuple(problems)),
        model=usual_model(streams[MAIN].events),
        messages=streams[MAIN].thread,
        events=in_time_order(timed),
    )


def _subagent(
    session: Session, stream: Stream, spawn: tuple[float, ToolEvent] | None
) -> list[Timed]:
    """Open a sub-agent's span, and keep all its events after the call that spawned it."""
    key = session.key
    first = min((position for position, _ in stream.events), default=session.first_position)
    start, call = spawn or (first, None)
    times = [event.timestamp for _, event in stream.events if event.timestamp != NO_TIME]
    begin = SpanBeginEvent(
        id=key,
        type="agent",
        name=str((call and call.arguments.get("label")) or session_kind(key) or "agent"),
        uuid=key,
        timestamp=call.timestamp if call else min(times, default=NO_TIME),
        metadata={"delegated": True, "task": session.prompt},
    )
    return [(start, begin), *((max(start, position), e) for position, e in stream.events)]


def _problems(
    telemetry: Telemetry, agents: Mapping[str, Agent], spawned: Set[str]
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
