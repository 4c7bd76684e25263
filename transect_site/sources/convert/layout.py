"""Deciding which scopes are agents, which lane each is in, and which calls are turns."""

from collections import defaultdict
from typing import NamedTuple

from inspect_ai.event import CompactionEvent, ModelEvent, ToolEvent

from transect_site.run import CallKind
from transect_site.sources.convert.scopes import Scope, ScopeTree
from transect_site.support.names import MAIN, lane_slug

_SCORING = {"scorer", "scorers"}
# The spans of `@subtask`, `fork()` and `collect()`.
_BRANCHES = ("subtask", "task")
_NOT_THE_AGENT = {*_SCORING, "init", "sentinel"}
_ORIGINS: dict[str, CallKind] = {"compaction": "compaction", "scorer": "scorer"}


class SubagentScope(NamedTuple):
    scope: Scope
    lane: str
    parent: str | None
    launch: ToolEvent | None


class LaneLayout:
    """The lanes of one recording. Everything is attributed by id, never by time."""

    def __init__(self, tree: ScopeTree) -> None:
        self.tree = tree
        self._agents = self._find_agents()
        # `functools.cache` on a method would make a cycle, and keep every event in memory.
        self._agent_of: dict[Scope, Scope] = {}
        self.purposes = self._find_purposes()
        """What each model event was for, by index, whether or not it finished."""
        self._first_turn: dict[Scope, int] = {}
        for index, purpose in self.purposes.items():
            if purpose == "agent":
                self._first_turn.setdefault(self.agent_of(tree.events[index][1]), index)
        self._lanes: dict[Scope, str] = {}
        self.peers = False
        self.main_name: str | None = None
        self.subagents: list[SubagentScope] = []
        self._assign()

    def lane_of(self, scope: Scope) -> str:
        return self._lanes.get(self.agent_of(scope), MAIN)

    def agent_of(self, scope: Scope) -> Scope:
        if scope not in self._agent_of:
            agents = (s for s in scope.lineage() if s in self._agents)
            self._agent_of[scope] = next(agents, self.tree.root)
        return self._agent_of[scope]

    def _find_agents(self) -> set[Scope]:
        agents = {scope for scope in self.tree.scopes.values() if scope.type == "agent"}
        calls = {
            (scope, _calls_tools(event))
            for event, scope in self.tree.events
            if isinstance(event, ModelEvent) and event.origin in (None, "agent")
        }
        for scope, uses_tools in calls:
            enclosing = [s for s in scope.lineage() if s.type in ("agent", "tool", *_BRANCHES)]
            in_tool = next((s.type for s in enclosing if s.type not in _BRANCHES), None) == "tool"
            # A branch holds a conversation of its own. So does a tool, if its calls use tools.
            if enclosing and (uses_tools or not in_tool):
                agents.add(enclosing[0])
        return {a for a in agents if not any(s.type in _NOT_THE_AGENT for s in a.lineage())}

    def _find_purposes(self) -> dict[int, CallKind]:
        purposes: dict[int, CallKind] = {}
        indexes: dict[str | None, int] = {}
        latest: dict[Scope, int] = {}
        for index, (event, scope) in enumerate(self.tree.events):
            if isinstance(event, ModelEvent):
                purposes[index] = self._purpose(event, scope)
                indexes[event.uuid] = latest[self.agent_of(scope)] = index
            elif isinstance(event, CompactionEvent):
                named = (event.metadata or {}).get("model_events") or []
                summarisers = [indexes[uuid] for uuid in named if uuid in indexes]
                before = latest.pop(self.agent_of(scope), None)
                if not named and before is not None and self._summarised(before, event):
                    summarisers = [before]
                purposes |= {i: "compaction" for i in summarisers if purposes[i] != "scorer"}
        return purposes

    def _purpose(self, event: ModelEvent, scope: Scope) -> CallKind:
        if event.origin is not None and event.utility and not _calls_tools(event):
            return "utility"
        if event.origin is None or event.origin == "agent":
            return self._purpose_in(scope)
        return _ORIGINS.get(event.origin, "utility")

    def _purpose_in(self, scope: Scope) -> CallKind:
        lineage = list(scope.lineage())
        if any(s.type in _SCORING for s in lineage):
            return "scorer"
        in_tool = any(s.type == "tool" for s in lineage[: lineage.index(self.agent_of(scope))])
        return "utility" if in_tool or any(s.type in _NOT_THE_AGENT for s in lineage) else "agent"

    def _summarised(self, index: int, compaction: CompactionEvent) -> bool:
        """Whether the call before a compaction wrote its summary, in a log that does not say."""
        call = self.tree.events[index][0]
        return (
            isinstance(call, ModelEvent)
            and call.origin is None
            and compaction.type == "summary"
            and "Native" not in str((compaction.metadata or {}).get("strategy"))
            and not call.tools
            and not _calls_tools(call)
        )

    def _outer(self, agent: Scope) -> Scope:
        return self.agent_of(agent.parent or self.tree.root)

    def _launch(self, agent: Scope) -> tuple[bool, ToolEvent | None]:
        """Whether an agent was delegated to, and by which call if that is known."""
        lineage = list(agent.lineage())
        between = lineage[: lineage.index(self._outer(agent))]
        call = next((scope.tool for scope in between if scope.tool), None)
        through_tool = any(scope.type in ("tool", "handoff") for scope in between)
        return bool(call or through_tool), call

    def _top_level(self, agents: list[Scope]) -> tuple[list[Scope], set[Scope]]:
        """Find the outermost agents, looking through any that only wraps others."""
        inner: dict[Scope, list[Scope]] = defaultdict(list)
        for agent in agents:
            if not self._launch(agent)[0]:
                inner[self._outer(agent)].append(agent)
        top, wrappers, queue = [], set(), list(inner[self.tree.root])
        for agent in queue:
            if agent not in self._first_turn and inner[agent]:
                wrappers.add(agent)
                queue += inner[agent]
            else:
                top.append(agent)
        return sorted(top, key=lambda agent: agent.first), wrappers

    def _assign(self) -> None:
        agents = sorted(self._agents, key=lambda agent: agent.first)
        top, wrappers = self._top_level(agents)
        parallel = _overlapping(top)
        main = [agent for agent in top if agent not in parallel]
        speakers = [agent for agent in top if agent in self._first_turn]
        if speakers and not any(agent in self._first_turn for agent in [self.tree.root, *main]):
            self.peers = True
            main = [min(speakers, key=self._first_turn.__getitem__), *main]
        self.main_name = main[0].name if main else None
        in_main = {*main, *wrappers}
        others = [agent for agent in agents if agent not in in_main]
        self._lanes = {a: lane_slug(a.name, place) for place, a in enumerate(others, start=1)}
        for agent in others:
            parent = None if self.peers and agent in parallel else self.lane_of(self._outer(agent))
            _, launch = self._launch(agent)
            self.subagents.append(SubagentScope(agent, self._lanes[agent], parent, launch))


def _calls_tools(event: ModelEvent) -> bool:
    return bool(event.output.choices and event.output.message.tool_calls)


def _overlapping(scopes: list[Scope]) -> set[Scope]:
    """The scopes that are open at the same time as another. They must be sorted by their start."""
    found: set[Scope] = set()
    furthest = None
    for scope in scopes:
        if furthest and scope.first < furthest.last:
            found |= {scope, furthest}
        if furthest is None or scope.last > furthest.last:
            furthest = scope
    return found
