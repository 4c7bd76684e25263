"""Chat messages in the shapes of OpenAI's and Anthropic's APIs, which many logs keep."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from transect_site.run import Image
from transect_site.sources.builder import LaneBuilder
from transect_site.sources.drafts import RecordDraft
from transect_site.sources.jsonl import Record, get, objects, of_type
from transect_site.sources.rebuilding import iso_time, not_shown, stop_reason
from transect_site.sources.usage import api_spend
from transect_site.support.text import as_text

_DATA_URI = re.compile(
    r"data:(?P<media_type>image/(?:png|jpeg|gif|webp));base64,(?P<base64>[A-Za-z0-9+/]+={0,2})"
)
_TEXT_BLOCKS = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal"}
_CALL_ITEMS = ("function_call", "custom_tool_call")
_YEAR_2001, _YEAR_5138 = 1e9, 1e11


@dataclass
class ChatContent:
    """A message's content, sorted by kind."""

    text: str = ""
    reasoning: str = ""
    images: list[Image] = field(default_factory=list)
    calls: list[Record] = field(default_factory=list)
    """Anthropic's `tool_use` blocks."""
    results: list[Record] = field(default_factory=list)
    """Anthropic's `tool_result` blocks."""


def read_content(content: object) -> ChatContent:
    """Read a message's content or a tool's result: a string, a list of blocks, or other JSON."""
    if not _is_blocks(content):
        return ChatContent("" if content is None else as_text(content))
    assert isinstance(content, list)
    parsed, said, thought = ChatContent(), [], []
    for block in content:
        block = {"text": block} if isinstance(block, str) else block
        kind = get(block, "type", str) or "text"
        if kind in _TEXT_BLOCKS:
            said.append(get(block, "text", str) or get(block, "refusal", str))
        elif kind in ("thinking", "reasoning", "redacted_thinking"):
            thought.append(get(block, kind, str) or get(block, "text", str))
        elif kind.endswith("tool_use"):
            parsed.calls.append(block)
        elif kind.endswith("tool_result"):
            parsed.results.append(block)
        elif image := image_of(_image_address(block)):
            parsed.images.append(image)
        else:
            said.append(not_shown(kind))
    parsed.text, parsed.reasoning = paragraphs(said), paragraphs(thought)
    return parsed


def _is_blocks(content: object) -> bool:
    """Whether it is a list of content blocks, and not a list that a tool returned as data."""
    return isinstance(content, list) and all(
        isinstance(block, str) or (isinstance(block, dict) and block.keys() & {"type", "text"})
        for block in content
    )


def _image_address(block: Record) -> str:
    if source := get(block, "source", dict):
        return f"data:{get(source, 'media_type', str)};base64,{get(source, 'data', str)}"
    return get(block, "image_url", str) or get(get(block, "image_url", dict), "url", str)


def image_of(address: str) -> Image | None:
    """The image in a `data:` address, if it is of a kind that pages show."""
    found = _DATA_URI.fullmatch(address)
    return Image.model_validate(found.groupdict()) if found else None


def image_block(address: str) -> Record:
    """A block for the image at an address, or one that says why it is not shown."""
    if _DATA_URI.fullmatch(address):
        return {"type": "image_url", "image_url": address}
    return text_block(f"[image, not shown: {address.partition(';base64,')[0]}]")


def text_block(text: str) -> Record:
    return {"type": "text", "text": text}


def blocks_of(content: object) -> list[Record]:
    """A message's content as a list of blocks, whether it was logged so or as a string."""
    return [text_block(content)] if isinstance(content, str) else objects(content)


def text_of(blocks: Iterable[Record]) -> str:
    return "\n\n".join(get(block, "text", str) for block in of_type(blocks, "text"))


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))


def parse_arguments(written: object) -> object:
    """A call's arguments, which OpenAI's shape keeps as a string of JSON that may be malformed."""
    if isinstance(written, str):
        with suppress(ValueError):
            parsed = json.loads(written or "{}")
            return parsed if isinstance(parsed, dict) else written
    return written


def time_of(written: object) -> datetime | None:
    """Read an ISO time, or seconds or milliseconds since 1970."""
    if isinstance(written, int | float):
        seconds = written if written < _YEAR_5138 else written // 1 / 1000 if written < 1e15 else 0
        return datetime.fromtimestamp(seconds, UTC) if _YEAR_2001 < seconds < _YEAR_5138 else None
    return iso_time(written)


def add_reply(lane: LaneBuilder, message: Record, **fields: Any) -> RecordDraft:
    """Record an assistant's message and its tool calls. `fields` override what it says itself."""
    content = read_content(message.get("content"))
    thinking = read_content(objects(message.get("thinking_blocks"))).reasoning
    thought = get(message, "reasoning_content", str) or get(message, "reasoning", str) or thinking
    logged: dict[str, Any] = {
        "text": content.text or get(message, "refusal", str),
        "reasoning": content.reasoning or thought,
        "images": content.images,
        "model": get(message, "model", str),
        "spend": api_spend(get(message, "usage", dict)),
        "time": time_of(message.get("timestamp")),
        "stop_reason": known_stop_reason(message.get("stop_reason", message.get("finish_reason"))),
    }
    turn = lane.turn(**logged | fields)
    for block in content.calls:
        lane.tool_call(get(block, "name", str), block.get("input"), call_id(block, "id"), turn=turn)
    # Before it had tools, OpenAI's API had one function call to a message.
    for call in objects(message.get("tool_calls")) or objects([message.get("function_call")]):
        function = get(call, "function", dict) or get(call, "custom", dict) or call
        name = get(function, "name", str) or get(call, "function", str)
        written = next((function[k] for k in ("arguments", "args", "input") if k in function), None)
        lane.tool_call(name, parse_arguments(written), call_id(call, "id"), turn=turn)
    add_results(lane, content.results)  # Tools on the provider's servers answer within the reply.
    return turn


def reply_of_items(items: list[Record]) -> Record:
    """The output items of one call to OpenAI's Responses API, as a chat message."""
    messages = (item for item in items if item.get("type", "message") == "message")
    thoughts = (item.get("summary") or item.get("content") for item in of_type(items, "reasoning"))
    return {
        "role": "assistant",
        "content": paragraphs(read_content(item.get("content")).text for item in messages),
        "reasoning": paragraphs(read_content(thought).text for thought in thoughts),
        "tool_calls": [
            {"id": item.get("call_id") or item.get("id"), "function": item}
            for item in of_type(items, *_CALL_ITEMS)
        ],
    }


def _from_items(messages: Iterable[Record]) -> Iterator[Record]:
    """Turn any items of the Responses API into messages. One reply is several items in a row."""

    def is_output(item: Record) -> bool:
        return item.get("role") == "assistant" or item.get("type") in ("reasoning", *_CALL_ITEMS)

    for from_model, group in groupby(messages, is_output):
        items = list(group)
        if from_model and any("role" not in item for item in items):
            yield reply_of_items(items)
            continue
        for item in items:
            is_result = get(item, "type", str).endswith("call_output")
            result = {"tool_call_id": item.get("call_id"), "content": item.get("output")}
            yield {"role": "tool", **result} if is_result else item


def known_stop_reason(logged: object) -> str | None:
    return None if (reason := stop_reason(logged)) == "unknown" else reason


def call_id(record: Record, key: str) -> str | None:
    return None if record.get(key) in (None, "") else str(record[key])


def add_results(lane: LaneBuilder, results: Iterable[Record], time: datetime | None = None) -> None:
    """Record Anthropic's `tool_result` blocks, or OpenAI's messages of the role `tool`."""
    for result in results:
        content = read_content(result.get("content"))
        answered = call_id(result, "tool_use_id") or call_id(result, "tool_call_id")
        failed = result.get("is_error") is True
        lane.result(content.text, answered, failed=failed, images=content.images, time=time)


def add_messages(
    lane: LaneBuilder, messages: Iterable[Record], on_user: Callable[..., None] | None = None
) -> None:
    """Record a conversation. The first `user` message is the task.

    `on_user` records each later one. By default that is `lane.message`, since the role alone does
    not show that a person wrote it.
    """
    for message in _from_items(messages):
        role, time = get(message, "role", str), time_of(message.get("timestamp"))
        if role == "assistant":
            add_reply(lane, message)
        elif role in ("tool", "function") or call_id(message, "tool_call_id"):
            add_results(lane, [message], time)
        else:
            content = read_content(message.get("content"))
            add_results(lane, content.results, time)
            if role in ("system", "developer"):
                lane.system(content.text, time=time)
            elif content.text or content.images:
                record = lane.task if lane.lane.task is None else on_user or lane.message
                record(content.text, images=content.images, time=time)
