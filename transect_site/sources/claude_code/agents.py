"""Finding the call that spawned each sub-agent, and assigning each line to exactly one agent."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from transect_site.sources.claude_code import repeats
from transect_site.sources.claude_code.lines import Line
from transect_site.sources.claude_code.responses import ResponseKey, response_key
from transect_site.sources.claude_code.rewinds import abandoned_lines
from transect_site.sources.claude_code.threads import Thread
from transect_site.sources.claude_code.tool_calls import LoggedCall, ToolCalls
from transect_site.sources.jsonl import get
from transect_site.support.limits import Limit
from transect_site.support.names import MAIN


@dataclass(eq=False)
class SessionAgent:
    thread: Thread
    """Its own lines, without repeats. Empty if it was spawned but not recorded."""
    inherited: list[Line]
    """The lines that a fork copied from another session."""
    abandoned: set[Line]
    """The first line of each response that the person took back by rewinding."""
    launch: LoggedCall | None
    ancestors: Sequence["SessionAgent"]
    resumptions: list[LoggedCall] = field(default_factory=list)
    """The later calls that ran it again."""
    children: dict[LoggedCall, "SessionAgent"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        known = self.thread.meta | (self.launch.arguments if self.launch else {})
        names = (get(known, k, str) for k in ("name", "description", "subagent_type", "agentType"))
        return next(filter(None, names), "agent")

    @cached_property
    def calls(self) -> ToolCalls:
        return ToolCalls(self.thread.lines, self.thread.responses)

    @cached_property
    def history(self) -> set[str | ResponseKey]:
        """The keys by which a replay of its lines can be recognised in another agent's thread."""
        lines = [*self.inherited, *self.thread.lines]
        times = (key for line in lines for key in repeats.time_keys(line))
        return {*times, *(response_key(line) for line in lines if line.is_reply)}


def find_agents(threads: Sequence[Thread], is_copy: Callable[[Line], bool]) -> list[SessionAgent]:
    """List a run's agents, parents first. `is_copy` says if a line is another session's."""
    return _AgentFinder(threads, is_copy).agents


class _AgentFinder:
    """Takes threads parents first, so that a replayed line stays with the agent that said it."""

    def __init__(self, threads: Sequence[Thread], is_copy: Callable[[Line], bool]) -> None:
        self.agents: list[SessionAgent] = []
        self._is_copy = is_copy
        # Housekeeping threads may replay any agent's lines, so they come last.
        self._waiting = {t.id: t for t in sorted(threads, key=lambda t: t.purpose != "agent")}
        self._taken: dict[str, SessionAgent] = {}
        self._uuid_keys: set[str] = set()
        self._unique_keys = repeats.unique_keys(thread.responses for thread in threads)
        calls = [call for thread in threads for call in ToolCalls(thread.lines, thread.responses)]
        self._named = {call.agent_id for call in calls}
        self._prompts = {call.prompt for call in calls if call.spawns}
        self._id_uses = Counter(call.id for call in calls)
        self._spawning_ids = {call.id for call in calls if call.spawns}
        self._by_call_id: dict[str, list[Thread]] = defaultdict(list)
        for thread in threads:
            self._by_call_id[get(thread.meta, "toolUseId", str)].append(thread)
        while self._waiting:
            queue = [self._take(next(iter(self._waiting)), launch=None, ancestors=())]
            for agent in queue:
                queue += self._children(agent)

    def _take(
        self, agent_id: str, launch: LoggedCall | None, ancestors: Sequence[SessionAgent]
    ) -> SessionAgent:
        """Make an agent of a waiting thread, without the lines that were logged before."""
        Limit.AGENT_DEPTH.check(len(ancestors))
        logged = self._waiting.pop(agent_id, Thread(agent_id))
        # Where no call says whose sub-agent it is, it may replay any other's lines.
        earlier = ancestors or self.agents
        repeated = repeats.repeated_responses(logged.responses, self._unique_keys)
        lines = [
            line
            for line in self._after_replay(logged, earlier)
            if line not in repeated and self._uuid_keys.isdisjoint(repeats.uuid_keys(line))
        ]
        self._uuid_keys.update(key for line in lines for key in repeats.uuid_keys(line))
        agent = self._taken[agent_id] = SessionAgent(
            thread=replace(logged, lines=[line for line in lines if not self._is_copy(line)]),
            inherited=[line for line in lines if self._is_copy(line)],
            abandoned=abandoned_lines(lines),
            launch=launch,
            ancestors=ancestors,
        )
        if launch or agent.thread.lines or agent_id == MAIN:  # Otherwise it was only a replay.
            self.agents.append(agent)
        return agent

    def _after_replay(self, thread: Thread, earlier: Sequence[SessionAgent]) -> list[Line]:
        """A thread's lines, without any opening replay of the earlier agents' history."""
        start = 0
        for number, line in enumerate(thread.lines):
            keys: list[str | ResponseKey] = [*repeats.time_keys(line)]
            if line.is_reply and response_key(line) in self._unique_keys:
                keys.append(response_key(line))
            same_uuid = not self._uuid_keys.isdisjoint(repeats.uuid_keys(line))
            if same_uuid or any(not other.history.isdisjoint(keys) for other in earlier):
                start = number + 1  # What precedes a replayed line is replayed too, under any id.
            elif line.is_reply:
                break
        return thread.lines[start:]

    def _children(self, parent: SessionAgent) -> Iterator[SessionAgent]:
        ancestors = [*parent.ancestors, parent]
        # Of a failed call and its retry, the retry has the first claim on their prompt.
        for call in sorted(parent.calls, key=lambda call: call.failed):
            child = self._child_id(call, ancestors)
            if child in self._taken:
                self._taken[child].resumptions.append(call)
            elif child in self._waiting or (call.spawns and not call.failed):
                parent.children[call] = self._take(child, call, ancestors)
                yield parent.children[call]

    def _child_id(self, call: LoggedCall, ancestors: Sequence[SessionAgent]) -> str:
        """The id of the sub-agent that a call ran. One is made up if the log has none."""
        if call.agent_id in self._waiting or call.agent_id in self._taken:
            return call.agent_id
        if launched := self._launched_by(call, ancestors):
            return launched
        if not call.spawns:
            return ""
        unclaimed = (
            thread
            for thread in self._waiting.values()
            if thread.id not in self._named
            and "toolUseId" not in thread.meta
            and thread.purpose == "agent"
        )
        if child := self._prompted_by(call, unclaimed, ancestors) or call.agent_id:
            return child
        in_use = call.id in self._taken or call.id in self._waiting
        return f"{call.id}/{len(self._taken)}" if in_use else call.id

    def _launched_by(self, call: LoggedCall, ancestors: Sequence[SessionAgent]) -> str | None:
        """Find the sub-agent whose `meta.json` has the call's id, which other calls may share."""
        threads = [t for t in self._by_call_id.get(call.id, ()) if t.id in self._waiting]
        if self._id_uses[call.id] == 1:
            return threads[0].id if threads else None
        if not call.spawns and call.id in self._spawning_ids:
            return None
        threads = [thread for thread in threads if thread.id not in self._named]
        reworded = (t for t in threads if self._prompt(t, ancestors) not in self._prompts)
        during = (thread.id for thread in reworded if _began_during(thread, call))
        return self._prompted_by(call, iter(threads), ancestors) or next(during, None)

    def _prompted_by(
        self, call: LoggedCall, threads: Iterator[Thread], ancestors: Sequence[SessionAgent]
    ) -> str | None:
        """Find a call's sub-agent by its prompt, which the harness may have wrapped in tags."""
        wrapped = None
        for thread in threads if call.prompt else ():
            prompt = self._prompt(thread, ancestors)
            if prompt == call.prompt:
                return thread.id
            if prompt.startswith("<") and call.prompt in prompt:
                wrapped = wrapped or thread.id
        return wrapped

    def _prompt(self, thread: Thread, ancestors: Sequence[SessionAgent]) -> str:
        return replace(thread, lines=self._after_replay(thread, ancestors)).prompt.strip()


def _began_during(thread: Thread, call: LoggedCall) -> bool:
    called, answered = call.line.time, call.answer.time if call.answer else None
    if called and thread.began < called.timestamp():
        return False
    return answered is None or thread.began <= answered.timestamp()
