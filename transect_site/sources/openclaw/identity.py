"""Recognising a message when a later snapshot repeats it.

No id is enough alone. A gateway may give every response one id, and a model may number its tool
calls anew in each turn.
"""

import json
from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile

from transect_site.sources.jsonl import Record
from transect_site.sources.openclaw.content import blocks_of, call_id, text_of, tokens_used

Key = tuple[Hashable, ...]

RESPONSE = "response"
"""The first item in each key of a reply that has a `responseId`."""


def keys_of(snapshot: Sequence[Record], index: int) -> list[Key]:
    """Two messages that share any key are the same message."""
    message = snapshot[index]
    role, time = message.get("role"), message.get("timestamp")
    if role == "assistant":
        return _reply_keys(snapshot, index)
    if role == "toolResult":
        return [_result_key(snapshot, index)]
    return [(role, time, text_of(message), message.get("summary"), message.get("tokensBefore"))]


def _reply_keys(snapshot: Sequence[Record], index: int) -> list[Key]:
    message = snapshot[index]
    response, time = message.get("responseId"), message.get("timestamp")
    content = json.dumps(
        [
            [block.get(key) for key in ("text", "name", "arguments")]
            for block in blocks_of(message)
            # Thinking may be dropped from older turns, which does not make them new.
            if block.get("type") != "thinking"
        ],
        sort_keys=True,
    )
    if not response:
        return [("assistant", time, content)]
    used = tokens_used(message)
    if time is None:
        return [(RESPONSE, response, content, used)]
    keys: list[Key] = [(RESPONSE, response, time)]
    if used:
        # Under another time it is still a copy if it says and spends the same for one prompt.
        prompts = (m.get("timestamp") for m in _before(snapshot, index) if m.get("role") == "user")
        keys.append((RESPONSE, response, content, used, next(prompts, None)))
    return keys


def _result_key(snapshot: Sequence[Record], index: int) -> Key:
    """Identify a tool's result without its text, since old results are pruned."""
    message = snapshot[index]
    call = call_id(message.get("toolCallId"))
    siblings = list(takewhile(lambda m: m.get("role") == "toolResult", _before(snapshot, index)))
    repeats = sum(call_id(sibling.get("toolCallId")) == call for sibling in siblings)
    caller = index - len(siblings) - 1
    when = message.get("timestamp") or (keys_of(snapshot, caller)[0] if caller >= 0 else None)
    return ("toolResult", when, call, repeats)


def _before(snapshot: Sequence[Record], index: int) -> Iterator[Record]:
    """The earlier messages, nearest first."""
    return (snapshot[earlier] for earlier in reversed(range(index)))
