"""One agent's messages and tool lines as Inspect events."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

from inspect_ai.event import CompactionEvent, ToolEvent
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ContentImage,
    ContentText,
)
from inspect_ai.tool import ToolCallError

from transect_site.sources.base import NO_TIME
from transect_site.sources.jsonl import Record
from transect_site.sources.openclaw.agents import Agent
from transect_site.sources.openclaw.content import (
    call_id,
    child_session,
    content_of,
    context_of,
    error_of,
    text_of,
    tokens,
    tool_calls_of,
    usage_of,
)
from transect_site.sources.openclaw.people import ANY_SESSION, from_people, task_prompt
from transect_site.sources.openclaw.records import time_of
from transect_site.sources.openclaw.telemetry import Entry, ToolLine
from transect_site.sources.rebuilding import Timed, model_call, tool_arguments, unanswered
from transect_site.sources.stop_reasons import stop_reason
from transect_site.support.names import MAIN


class Stream:
    def __init__(self, key: str, agent: Agent, inbound: list[Entry]) -> None:
        """`inbound` is what people sent."""
        self.key = key
        self.events: list[Timed] = []
        self.thread: list[ChatMessage] = []
        self.unseen: dict[str, list[ChatMessage]] = defaultdict(list)
        self.last_reply: dict[str, Record] = {}
        self.calls: dict[str, dict[str, list[ToolEvent]]] = defaultdict(dict)
        """By id and then by session, the calls of the latest turn to use that id."""
        people = from_people(agent.entries, inbound) if key == MAIN else []
        self.people = set(people)
        entries = sorted(dict.fromkeys([*agent.entries, *people]), key=lambda e: e.position)
        self.task = task_prompt(entries, self.people) if key == MAIN else None
        if agent.system_prompt and entries:
            prompt = ChatMessageSystem(id=f"{key}/system", content=agent.system_prompt)
            self.unseen[ANY_SESSION].append(prompt)
        for number, entry in enumerate(entries):
            self._add(entry, f"{key}/{number}")
        latest = {entry.session: entry for entry in entries}
        for session in [session for session, waiting in self.unseen.items() if waiting]:
            fields = self._fields({}, latest.get(session, entries[-1]), f"{key}/{session}")
            waiting = unanswered(self._take_unseen(session), **fields)
            self.events.append((entries[-1].position, waiting))
        for number, line in enumerate(self._unrepeated(agent.tool_lines)):
            self._add_tool_line(line, f"{key}/tool-{number}")

    def _fields(self, record: Record, at: Entry | ToolLine, uuid: str) -> dict[str, Any]:
        window = at.session if at.window == 1 else f"{at.session}#{at.window}"
        return {
            "uuid": uuid,
            "span_id": None if self.key == MAIN else self.key,
            "timestamp": _when(record) or NO_TIME,
            "metadata": {"session": window} if self.key == MAIN or at.window > 1 else {},
        }

    def _add(self, entry: Entry, uuid: str) -> None:
        message = entry.message
        match message.get("role"):
            case "assistant" if self._is_call(entry):
                self._add_call(entry, uuid)
            case "toolResult" if call := self._call_of(entry):
                _complete(call, message)
            case "compactionSummary":
                fields = self._fields(message, entry, uuid)
                fields["metadata"]["summary"] = message.get("summary")
                before = tokens(message, "tokensBefore")
                event = CompactionEvent(tokens_before=before, **fields)
                self.events.append((entry.position, event))
            case "user" | "custom":
                is_task = entry is self.task
                self.last_reply.pop(entry.session, None)
                said = ChatMessageUser(
                    id=uuid,
                    content=content_of(message),
                    source="input" if is_task else "operator" if entry in self.people else None,
                    metadata={"task": is_task, "time": _when(message)},
                )
                self.unseen[entry.session].append(said)
                self.thread.append(said)

    def _is_call(self, entry: Entry) -> bool:
        message = entry.message
        if message.get("responseId"):
            return True
        # The harness may close a run of turns with their last text and their summed usage.
        last = self.last_reply.get(entry.session, {})
        repeats = bool(last.get("responseId")) and text_of(last).strip() == text_of(message).strip()
        return not repeats or bool(tool_calls_of(message)) or error_of(message) is not None

    def _call_of(self, result: Entry) -> ToolEvent | None:
        """Of several calls with one id, a result answers the first in its session that waits."""
        by_session = self.calls[call_id(result.message.get("toolCallId"))]
        calls = by_session.get(result.session) or next(iter(by_session.values()), [])
        return next((call for call in calls if call.pending), calls[-1] if calls else None)

    def _take_unseen(self, session: str) -> list[ChatMessage]:
        return [*self.unseen.pop(ANY_SESSION, []), *self.unseen.pop(session, [])]

    def _add_call(self, entry: Entry, uuid: str) -> None:
        message, session = entry.message, entry.session
        if text_of(message).strip() or session not in self.last_reply:
            self.last_reply[session] = message
        calls = tool_calls_of(message)
        reply = ChatMessageAssistant(id=uuid, content=content_of(message), tool_calls=calls or None)
        event = model_call(
            self._take_unseen(session),
            reply,
            str(message.get("model") or ""),
            usage_of(message),
            stop_reason=stop_reason(message.get("stopReason")),
            context=context_of(message),
            error=error_of(message),
            **self._fields(message, entry, uuid),
        )
        self.events.append((entry.position, event))
        self.thread.append(reply)
        for call in calls:
            self.calls[call.id][session] = []
        for number, call in enumerate(calls):
            tool = ToolEvent(
                id=call.id,
                function=call.function,
                arguments=call.arguments,
                pending=True,
                **self._fields(message, entry, f"{uuid}/{number}"),
            )
            self.calls[call.id][session].append(tool)
            self.events.append((entry.position, tool))

    def _unrepeated(self, lines: list[ToolLine]) -> list[ToolLine]:
        """Drop the `tool.*` lines that repeat a turn's call.

        The plugin may redact a line's parameters, so what is left is matched by name alone.
        """
        calls = Counter(
            (event.function, json.dumps(event.arguments, sort_keys=True))
            for _, event in self.events
            if isinstance(event, ToolEvent)
        )
        rest = [
            line
            for line in lines
            if not _take(calls, (_name(line), json.dumps(line.start.get("params"), sort_keys=True)))
        ]
        names = Counter(name for name, _ in calls.elements())
        return [line for line in rest if not _take(names, _name(line))]

    def _add_tool_line(self, line: ToolLine, uuid: str) -> None:
        end = line.end or {}
        failed = end.get("success") is False
        fields = self._fields(line.start, line, uuid)
        fields["metadata"]["result_recorded"] = False
        event = ToolEvent(
            id=uuid,
            function=_name(line),
            arguments=tool_arguments(line.start.get("params")),
            error=ToolCallError("unknown", str(end.get("error") or "failed")) if failed else None,
            completed=_when(end),
            **fields,
        )
        self.events.append((line.position, event))


def _take(counts: Counter[Any], key: object) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _name(line: ToolLine) -> str:
    return str(line.start.get("toolName") or "unknown")


def _when(record: Record) -> datetime | None:
    seconds = time_of(record)
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def _complete(call: ToolEvent, result: Record) -> None:
    text = text_of(result)
    call.pending = None
    call.completed = _when(result)
    if result.get("isError"):
        call.error = ToolCallError("unknown", text or "failed")
    else:
        call.result = [c for c in content_of(result) if isinstance(c, ContentText | ContentImage)]
    if call.function == "sessions_spawn" and (child := child_session(result)):
        call.agent_span_id = child
