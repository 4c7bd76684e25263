"""Deciding which sessions are the orchestrator's, and which agent each repeated message is from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from transect_site.sources.openclaw.content import child_session
from transect_site.sources.openclaw.identity import RESPONSE, Key
from transect_site.sources.openclaw.session_keys import is_conversation, is_delegated
from transect_site.sources.openclaw.telemetry import (
    LoggedMessage,
    Telemetry,
    TelemetrySession,
    ToolLine,
)
from transect_site.support.names import MAIN


@dataclass(frozen=True)
class OpenClawAgent:
    """The orchestrator or one sub-agent, with each of its messages once."""

    sessions: Sequence[TelemetrySession]
    entries: list[LoggedMessage]

    @property
    def tool_lines(self) -> list[ToolLine]:
        lines = (line for session in self.sessions for line in session.tool_lines)
        return sorted(lines, key=lambda line: line.number)

    @property
    def system_prompt(self) -> str | None:
        return next((s.system_prompt for s in self.sessions if s.system_prompt), None)


def agents_of(telemetry: Telemetry) -> dict[str, OpenClawAgent]:
    """The orchestrator under `MAIN`, and then each sub-agent under its session's key."""
    own = _orchestrator_keys(telemetry)
    sessions = [telemetry.sessions[key] for key in own]
    agents = {MAIN: OpenClawAgent(sessions, _merged(sessions))}
    # A sub-agent that was forked from its parent replays the parent's messages.
    replayable = _keys(entry for entry in agents[MAIN].entries if _is_distinctive(entry))
    for key, session in telemetry.sessions.items():
        if key not in own:
            entries = [entry for entry in session.entries if replayable.isdisjoint(entry.keys)]
            agents[key] = OpenClawAgent([session], entries)
            replayable |= {found for found in _keys(entries) if found[0] == RESPONSE}
    return agents


def _orchestrator_keys(telemetry: Telemetry) -> list[str]:
    sessions = telemetry.sessions
    spawned = {
        child_session(entry.message)
        for session in sessions.values()
        for entry in session.entries
        if entry.message.get("role") == "toolResult"
        and entry.message.get("toolName") in ("sessions_spawn", None)
    }
    unspawned = [key for key in sessions if key not in spawned and not is_delegated(key)]
    known = [key for key in unspawned if is_conversation(key, telemetry.channels)]
    # If no other session holds a conversation, those of unknown kinds had nobody to work for.
    return known if any(sessions[key].entries for key in known) else unspawned


def _merged(sessions: Sequence[TelemetrySession]) -> list[LoggedMessage]:
    """Merge sessions' messages. A chat thread copies its channel's, and those count once."""
    entries = (entry for session in sessions for entry in session.entries)
    seen: set[Key] = set()
    merged = []
    for entry in sorted(entries, key=lambda entry: entry.number):
        if seen.isdisjoint(entry.keys):
            merged.append(entry)
        seen |= entry.keys
    return merged


def _is_distinctive(entry: LoggedMessage) -> bool:
    """Whether it has a time or an id. Without either, equal words are no proof of a copy."""
    return bool(entry.message.get("timestamp") or entry.message.get("responseId"))


def _keys(entries: Iterable[LoggedMessage]) -> set[Key]:
    return {key for entry in entries for key in entry.keys}
