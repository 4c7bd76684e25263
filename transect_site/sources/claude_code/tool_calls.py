"""Joining each of an agent's tool calls to its result, although their ids may be reused."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from inspect_ai.tool import ToolCall

from transect_site.sources.anthropic_api import blocks_of, text_of
from transect_site.sources.claude_code.lines import Line
from transect_site.sources.claude_code.responses import Response
from transect_site.sources.jsonl import Record, get

_SPAWNING = ("Task", "Agent")
_AGENT_ID = re.compile(r"^agentId: ([\w-]+)", re.MULTILINE)


@dataclass(eq=False)
class LoggedCall:
    """A tool call, with its result once there is one."""

    id: str
    name: str
    arguments: Record
    line: Line
    answer: Line | None = None
    result: list[Record] = field(default_factory=list)
    failed: bool = False
    agent_id: str = ""
    """The id of the sub-agent that it ran, if the log says."""

    @property
    def details(self) -> Record:
        return get(self.answer.record, "toolUseResult", dict) if self.answer else {}

    @property
    def tool_call(self) -> ToolCall:
        return ToolCall(self.id, self.name, self.arguments)

    @property
    def spawns(self) -> bool:
        return self.name in _SPAWNING

    @property
    def prompt(self) -> str:
        return get(self.arguments, "prompt", str).strip()


class ToolCalls:
    """One agent's tool calls. A result answers the latest response that used its id."""

    def __init__(self, lines: Sequence[Line], responses: Sequence[Response]) -> None:
        self.made_in: dict[Response, list[LoggedCall]] = {response: [] for response in responses}
        self.answered_by: dict[Line, list[LoggedCall]] = defaultdict(list)
        self._latest: dict[str, list[LoggedCall]] = {}
        response_of = {line: response for response in responses for line in response.lines}
        for line in lines:
            if line.is_reply:
                self._add_calls(line, response_of[line])
            else:
                self._add_progress(line)
                self._add_results(line)

    def __iter__(self) -> Iterator[LoggedCall]:
        return (call for calls in self.made_in.values() for call in calls)

    def _add_calls(self, line: Line, response: Response) -> None:
        made = self.made_in[response]
        for number, block in enumerate(response.new_blocks[line]):
            if block.get("type") == "tool_use":
                logged_id, name = get(block, "id", str), get(block, "name", str) or "unknown"
                call_id = logged_id or f"{line.uuid}/{number}"
                call = LoggedCall(call_id, name, get(block, "input", dict), line)
                made.append(call)
                same_id = [other for other in self._latest.get(logged_id, ()) if other in made]
                self._latest[logged_id] = [*same_id, call]

    def _add_progress(self, line: Line) -> None:
        """Take a sub-agent's id from a progress line, which comes long before its result."""
        data = get(line.record, "data", dict)
        if not (agent_id := get(data, "agentId", str)):
            return
        calls = self._latest.get(get(line.record, "parentToolUseID", str), [])
        unnamed = [call for call in calls if not call.agent_id]
        if unnamed and all(call.agent_id != agent_id for call in calls):
            prompt = get(data, "prompt", str).strip()
            max(unnamed, key=lambda call: (call.spawns, call.prompt == prompt)).agent_id = agent_id

    def _add_results(self, line: Line) -> None:
        for block in line.blocks_of_type("tool_result"):
            calls = self._latest.get(get(block, "tool_use_id", str), ())
            if waiting := [call for call in calls if call.answer is None]:
                call = max(waiting, key=lambda call: _points_to(line, call))
                self.answered_by[line].append(call)
                _answer(call, line, block)


def _points_to(result: Line, call: LoggedCall) -> tuple[bool, bool]:
    """Rank how well a result fits a call, for calls of one response that share an id."""
    prompt = get(get(result.record, "toolUseResult", dict), "prompt", str).strip()
    source = get(result.record, "sourceToolAssistantUUID", str)
    return bool(prompt) and prompt == call.prompt, source == call.line.uuid


def _answer(call: LoggedCall, line: Line, block: Record) -> None:
    call.answer, call.result = line, blocks_of(block.get("content"))
    call.failed = block.get("is_error") is True
    call.agent_id = get(call.details, "agentId", str) or call.agent_id
    if call.spawns and not call.agent_id:
        # Sub-agents' files leave out the details, so only the result's last words have the id.
        written = _AGENT_ID.findall(text_of(call.result))
        call.agent_id = written[-1] if written else get(call.arguments, "resume", str)
