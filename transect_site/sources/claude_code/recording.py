"""Putting a session's agents together as one `Recording`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import JsonValue

from transect_site.sources.base import Candidate, Extras, Recording
from transect_site.sources.claude_code.agents import SessionAgent, find_agents
from transect_site.sources.claude_code.events import ClaudeCodeRecorder
from transect_site.sources.claude_code.files import short_name
from transect_site.sources.claude_code.forks import Fork, forked_from
from transect_site.sources.claude_code.lines import Line
from transect_site.sources.claude_code.requests import has_final_usage
from transect_site.sources.claude_code.responses import group_responses
from transect_site.sources.claude_code.threads import read_threads
from transect_site.sources.jsonl import get
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count, listing

FORMAT = "claude-code"

_SETUP = {"session": "sessionId", "version": "version", "permission_mode": "permissionMode"}


def to_recording(path: Path, parts: Sequence[Path], fork: Fork, run: Candidate) -> Recording:
    problems: list[Problem] = []
    recorders: dict[SessionAgent, ClaudeCodeRecorder] = {}
    starts: dict[SessionAgent, float] = {}
    for agent in find_agents(read_threads(path, parts, problems), fork.is_copy):
        recorders[agent] = ClaudeCodeRecorder(agent, starts.get(agent, 0))
        starts |= recorders[agent].starts
    orchestrator = next(iter(recorders))
    main, *others = recorders.values()
    problems += _missing_records(path.name, list(recorders))
    problems += _copied_turns(path.name, orchestrator.inherited, fork)
    setup = _setup([*orchestrator.thread.lines, *orchestrator.inherited])
    extras = Extras(setup={"agent": setup}, problems=tuple(problems))
    delegated = (pair for recorder in others for pair in recorder.events)
    return main.to_recording(FORMAT, path, run, delegated, extras=extras)


def _setup(lines: Sequence[Line]) -> dict[str, JsonValue]:
    """The first value that the session gives for each setting."""
    return {
        name: value
        for name, key in _SETUP.items()
        if (value := next(filter(None, (get(line.record, key, str) for line in lines)), None))
    }


def _missing_records(place: str, agents: Sequence[SessionAgent]) -> Iterator[Problem]:
    if unrecorded := sum(not agent.thread.lines for agent in agents if agent.launch):
        detail = f"The log has no record from {count(unrecorded, 'spawned sub-agent')}."
        yield Problem.of(Code.SUBAGENT_MISSING, place, detail)
    own, *delegated = (
        sum(not has_final_usage(response) for response in agent.thread.responses)
        for agent in agents
        if agent.thread.purpose == "agent"
    )
    partial = {"orchestrator turn": own, "sub-agent turn": sum(delegated)}
    if turns := " and ".join(count(n, noun) for noun, n in partial.items() if n):
        yield Problem.of(Code.USAGE_PARTIAL, place, f"The log may lack the final usage of {turns}.")


def _copied_turns(place: str, inherited: Sequence[Line], fork: Fork) -> Iterator[Problem]:
    if turns := len(group_responses(inherited)):
        originals = {*fork.originals, *map(forked_from, inherited)} - {""}
        names = listing(map(short_name, originals))
        source = f"session {names}" if len(originals) == 1 else f"sessions {names}"
        detail = f"It is a fork, and begins with {count(turns, 'turn')} copied from {source}."
        yield Problem.of(Code.TURNS_COPIED, place, detail)
