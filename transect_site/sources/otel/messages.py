"""What a span was told and what it answered, from attributes, numbered attributes or events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from transect_site.run import Image
from transect_site.sources.chat import image_of, paragraphs, parse_arguments, read_content
from transect_site.sources.jsonl import Record, get, objects
from transect_site.sources.otel.attributes import INPUT, OUTPUT, SYSTEM, first, first_text, parsed
from transect_site.sources.otel.spans import Span
from transect_site.sources.rebuilding import not_shown
from transect_site.support.text import as_text, natural_key

_ROLES = {"model": "assistant", "ai": "assistant", "developer": "system", "function": "tool"}
_ROLE_OF_EVENT = {
    f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")
}
_PART_TYPES = {
    "text": ("text", "input_text", "output_text"),
    "reasoning": ("reasoning", "thinking", "redacted_thinking"),
    "call": ("tool_call", "server_tool_call", "tool-call", "tool_use", "function_call"),
    "result": (
        *("tool_call_response", "server_tool_call_response", "tool-result", "tool_result"),
        "function_call_output",
    ),
    "media": ("blob", "binary", "file", "uri", "image", "image_url", "input_image"),
    "compaction": ("compaction",),
}
_PART_KEYS = {
    "call": ("function_call", "functionCall", "toolUse"),
    "result": ("function_response", "functionResponse", "toolResult"),
    "media": ("inline_data", "inlineData"),
}
"""Gemini's and Bedrock's parts have no type, and hold their fields under one of these."""
_CALL_ID = ("tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "call_id", "id")
_TOOL_NAME = ("name", "toolName", "tool.name")
_ARGUMENTS = ("arguments", "args", "input", "tool.args", "server_tool_call")
_RESULT = ("response", "result", "output", "content", "server_tool_call_response")
_OPENINFERENCE_WRAPPERS = ("message", "message_content", "tool_call")


@dataclass
class ToolRequest:
    id: str
    name: str
    arguments: object


@dataclass
class ToolReply:
    id: str
    name: str
    text: str
    images: list[Image]
    failed: bool


@dataclass
class SpanMessage:
    role: str
    text: str = ""
    reasoning: str = ""
    images: list[Image] = field(default_factory=list)
    requests: list[ToolRequest] = field(default_factory=list)
    replies: list[ToolReply] = field(default_factory=list)
    compaction: str | None = None
    """The summary, if the provider compacted the context. It may be empty."""
    finish_reason: str = ""


def input_of(spans: Sequence[Span]) -> list[SpanMessage]:
    """The messages that a call was given, from the first of its spans that has them."""
    told = next(filter(None, map(_input, spans)), [])
    system = first(spans, SYSTEM)
    if system and not any(message.role == "system" for message in told):
        return [_message({"content": system}, "system"), *told]
    return told


def output_of(spans: Sequence[Span]) -> SpanMessage | None:
    """A call's answer. Some libraries log its reasoning, words and calls as separate messages."""
    if not (messages := next(filter(None, map(_output, spans)), [])):
        return None
    answer = SpanMessage("assistant")
    for message in messages:
        _add_message(answer, message)
    return answer if answer != SpanMessage("assistant") else None


def read_reply(result: Any, id: str = "", name: str = "", failed: bool = False) -> ToolReply:
    """Read a tool's result. Only a list of content blocks is shown as other than it was logged."""
    match result:
        case {"type": "text" | "json" | "content" | "error-text" | "error-json", "value": value}:
            return read_reply(value, id, name, result["type"].startswith("error"))  # Vercel's
        case list() if _are_parts(result):
            content = _message({"content": result}, "user")
            return ToolReply(id, name, content.text, content.images, failed)
    fields = parsed(result)
    is_mcp_error = isinstance(fields, dict) and fields.get("isError") is True
    return ToolReply(
        id, name, "" if result is None else as_text(result), [], failed or is_mcp_error
    )


def _input(span: Span) -> list[SpanMessage]:
    events = [
        {"role": _ROLE_OF_EVENT[name]} | event
        for event in _events(span)
        if (name := get(event, "event.name", str)) in _ROLE_OF_EVENT
    ]
    numbered = _numbered(span, "gen_ai.prompt.", "llm.input_messages.")
    logged = _listed(first([span], INPUT)) or numbered or events
    return [_message(message, "user") for message in logged]


def _output(span: Span) -> list[SpanMessage]:
    choices = [
        event | (get(event, "message", dict) or {"content": _any_of(event, "message", "content")})
        for event in _events(span)
        if event.get("event.name") == "gen_ai.choice"
    ]
    numbered = _numbered(span, "gen_ai.completion.", "llm.output_messages.")
    logged = _listed(first([span], OUTPUT)) or numbered or choices or _vercel_output(span)
    return [_message(message, "assistant") for message in logged]


def _vercel_output(span: Span) -> list[Record]:
    answer = {
        "content": first_text([span], ("ai.response.text", "ai.response.object")),
        "reasoning": first_text([span], ("ai.response.reasoning",)),
        "tool_calls": first([span], ("ai.response.toolCalls",)),
    }
    return [answer] if any(answer.values()) else []


def _events(span: Span) -> list[Record]:
    """Early Pydantic AI keeps its events in an attribute. ADK's have no words unless asked to."""
    events = (*span.events, *objects(parsed(span.attributes.get("events"))))
    return [event for event in events if event.get("content") != "<elided>"]


def _listed(value: object) -> list[Record]:
    """The messages in an attribute, which may instead be the content of one."""
    items = parsed(value)
    messages = objects(items if isinstance(items, list) else [items])
    if any("role" in one and one.keys() & {"parts", "content", "tool_calls"} for one in messages):
        return messages
    return [{"content": value}] if items else []


def _numbered(span: Span, *prefixes: str) -> list[Record]:
    """Rebuild the messages that were flattened to names such as `gen_ai.prompt.0.role`."""
    tree: Record = {}
    for name, value in span.attributes.items():
        if name.startswith(prefixes):
            *path, last = (key for key in name.split(".") if key not in _OPENINFERENCE_WRAPPERS)
            branch = tree
            for key in path[2:]:
                branch[key] = get(branch, key, dict)
                branch = branch[key]
            branch[last] = value
    return objects(_with_lists({key: item for key, item in tree.items() if key.isdecimal()}))


def _with_lists(value: object) -> object:
    if not isinstance(value, dict):
        return value
    if all(key.isdecimal() for key in value):
        return [_with_lists(value[key]) for key in sorted(value, key=natural_key)]
    return {key: _with_lists(item) for key, item in value.items()}


def _message(logged: Record, default_role: str) -> SpanMessage:
    if "parts" in get(logged, "content", dict):  # ADK's events hold a whole message of Gemini's.
        logged = logged | logged["content"]
    role = get(logged, "role", str).lower() or default_role
    message = SpanMessage(_ROLES.get(role, role), finish_reason=get(logged, "finish_reason", str))
    content = _any_of(logged, "parts", "contents", "content")
    parts = parsed(content)
    if "role" not in logged and _part_kind(logged)[0]:  # An item of OpenAI's Responses API
        message.role, parts = "tool" if "output" in logged else "assistant", [logged]
    elif not (isinstance(content, list) or _are_parts(parts)):
        parts = [] if content is None else [{"text": as_text(content)}]
    for part in parts:
        _add_part(message, part if isinstance(part, dict) else {"text": as_text(part)})
    if message.role == "tool" and not message.replies:
        result = parts if logged.get("parts") else content
        reply = read_reply(result, _text_of(logged, _CALL_ID), _text_of(logged, _TOOL_NAME))
        return SpanMessage("tool", replies=[reply])
    if role == "thinking":
        return SpanMessage("assistant", reasoning=message.text)
    message.reasoning = message.reasoning or _text_of(logged, ("reasoning_content", "reasoning"))
    # Some libraries list a call both among the parts and beside them.
    calls = objects(parsed(logged.get("tool_calls"))) or objects([logged.get("function_call")])
    message.requests = message.requests or [_request(call) for call in calls]
    return message


def _are_parts(value: object) -> bool:
    """Whether it is a message's parts, and not an answer or a result that is a JSON list."""
    parts = objects(value)
    kinds = {_part_kind(part)[0] for part in parts}
    if not parts or parts != value or None in kinds:
        return False
    # The entries of a folder's listing have the type "file" too.
    return kinds != {"media"} or any(map(_image, parts)) or bool(read_content(parts).images)


def _part_kind(part: Record) -> tuple[str | None, Record]:
    """What a part is, and its fields."""
    for kind, types in _PART_TYPES.items():
        if part.get("type") in types:
            return kind, part
    for kind, keys in _PART_KEYS.items():
        if isinstance(fields := _any_of(part, *keys), dict):
            return kind, fields
    if "reasoningContent" in part:
        return "reasoning", get(get(part, "reasoningContent", dict), "reasoningText", dict)
    if "tool.name" in part:
        return "call", part
    filled = {key for key, value in part.items() if value is not None}
    if filled - {"thought", "thought_signature", "thoughtSignature"} == {"text"}:
        return "reasoning" if part.get("thought") else "text", part
    return None, part


def _add_part(message: SpanMessage, part: Record) -> None:
    kind, fields = _part_kind(part)
    text, found = _text_of(fields, ("content", "text", "thinking")), SpanMessage(message.role)
    match kind:
        case "text":
            found.text = text
        case "reasoning":
            found.reasoning = text or read_content(objects(fields.get("summary"))).text
        case "compaction":
            found.compaction = text
        case "call":
            found.requests = [_request(fields)]
        case "result":
            marked = fields.get("is_error") is True or fields.get("status") == "error"
            id, name = _text_of(fields, _CALL_ID), _text_of(fields, _TOOL_NAME)
            found.replies = [read_reply(_any_of(fields, *_RESULT), id, name, marked)]
        case "media" if image := _image(fields):
            found.images = [image]
        case _:
            content = read_content([fields] if "type" in fields else fields)
            found.text = not_shown("file") if kind and "type" not in fields else content.text
            found.images = content.images
    _add_message(message, found)


def _add_message(whole: SpanMessage, more: SpanMessage) -> None:
    whole.text = paragraphs([whole.text, more.text])
    whole.reasoning = paragraphs([whole.reasoning, more.reasoning])
    whole.images += more.images
    whole.requests += more.requests
    whole.replies += more.replies
    whole.finish_reason = more.finish_reason or whole.finish_reason
    if more.compaction is not None:
        whole.compaction = more.compaction


def _request(call: Record) -> ToolRequest:
    function = get(call, "function", dict) or call
    arguments = parse_arguments(_any_of(function, *_ARGUMENTS))
    return ToolRequest(_text_of(call, _CALL_ID), _text_of(function, _TOOL_NAME), arguments)


def _image(fields: Record) -> Image | None:
    media_type = _text_of(fields, ("mime_type", "mimeType", "media_type", "mediaType"))
    embedded = f"data:{media_type};base64,{_text_of(fields, ('content', 'data'))}"
    address = get(get(get(fields, "image", dict), "image", dict), "url", str)
    return image_of(embedded) or image_of(address or get(fields, "uri", str))


def _any_of(record: Record, *keys: str) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _text_of(record: Record, keys: Iterable[str]) -> str:
    value = _any_of(record, *keys)
    return "" if value is None else as_text(value)
