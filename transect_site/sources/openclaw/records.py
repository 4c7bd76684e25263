"""Parsing a file's records quickly. Nearly all their bytes repeat earlier records' messages."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from transect_site.sources.jsonl import Record, read_records
from transect_site.support.problems import Problem

RECORD_TYPES = (
    *("agent.start", "agent.end", "tool.start", "tool.end"),
    *("message.in", "message.sending", "message.out", "llm.usage", "system.prompt"),
)

# Several times what the contexts of all open sessions hold.
_MESSAGES_REMEMBERED = 2**13
_YEAR_9999 = 253_370_764_800_000


class _RecordFields(TypedDict, total=False):
    """The fields that are read of any record. The parser skips all others."""

    type: Any
    seq: Any
    ts: Any
    timestamp: Any
    sessionKey: Any
    sessionId: Any
    channel: Any
    # agent.*
    messages: list[msgspec.Raw]
    messageCount: Any
    newMessages: Any
    newMessagesTruncated: Any
    prompt: Any
    promptLength: Any
    markdown: Any
    # tool.*
    toolName: Any
    toolCallId: Any
    params: Any
    success: Any
    error: Any
    # message.in and system.prompt
    content: Any
    text: Any


def records_of(paths: Sequence[Path], problems: list[Problem]) -> Iterator[Record]:
    """Yield the files' records. A message whose bytes were seen before is the same object."""
    decoder = msgspec.json.Decoder(_RecordFields)
    message = lru_cache(_MESSAGES_REMEMBERED)(json.loads)

    def parse(line: bytes) -> Any:
        try:
            record = decoder.decode(line)
        except msgspec.DecodeError:
            # JavaScript writes a lone surrogate where it cuts a string, which msgspec refuses.
            return json.loads(line)
        if "messages" not in record:
            return record
        return {**record, "messages": [message(bytes(m)) for m in record["messages"]]}

    for path in paths:
        yield from read_records(path, problems, parse)


def time_of(record: Record) -> float | None:
    """The seconds since 1970 at which a record or a message was made, if it says."""
    milliseconds: Any = record.get("timestamp") or record.get("ts")
    is_time = isinstance(milliseconds, int | float) and 0 < milliseconds < _YEAR_9999
    return milliseconds / 1000 if is_time else None
