"""Reading the content and usage of a snapshot's messages."""

import re

from transect_site.run import Usage
from transect_site.sources.chat import ChatContent, image_block, read_content, text_block
from transect_site.sources.jsonl import Record, of_type
from transect_site.sources.rebuilding import not_shown, token_count
from transect_site.sources.usage import Spend, spend_by_total

_FAILED_TURN = "[assistant turn failed"
_CHILD = re.compile(r'"childSessionKey"\s*:\s*"([^"]+)"')
_RECEIPT_MODELS = ("delivery-mirror", "gateway-injected")
_RECEIPT_MARKS = ("openclawDeliveryMirror", "openclawMessageToolMirror")


def blocks_of(message: Record) -> list[Record]:
    content = message.get("content") or []
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)]


def text_of(message: Record) -> str:
    return "\n".join(block.get("text") or "" for block in of_type(blocks_of(message), "text"))


def content_of(message: Record) -> ChatContent:
    blocks = (block for block in blocks_of(message) if block.get("type") != "toolCall")
    return read_content([_chat_block(block) for block in blocks])


def _chat_block(block: Record) -> Record:
    match block.get("type"):
        case "text" | "thinking":
            return block
        case "image":
            return image_block(f"data:{block.get('mimeType')};base64,{block.get('data') or ''}")
        case other:
            return text_block(not_shown(other))


def call_id(spelling: object) -> str:
    """A tool call's id without punctuation. Later snapshots respell `toolu_01` as `toolu01`."""
    return "".join(filter(str.isalnum, str(spelling)))


def tool_calls_of(message: Record) -> list[Record]:
    return of_type(blocks_of(message), "toolCall")


def child_session(result: Record) -> str | None:
    """The key of the session that a `sessions_spawn` call started."""
    child = _CHILD.search(text_of(result))
    return child[1] if child else None


def is_receipt(message: Record) -> bool:
    """Whether OpenClaw itself wrote it in the assistant's name, to note that it was delivered."""
    if message.get("role") != "assistant":
        return False
    model = message.get("model")
    # `acp-runtime` stands for an outside harness, whose replies are a model's.
    is_own = message.get("provider") == "openclaw" and model != "acp-runtime"
    is_marked = not message.keys().isdisjoint(_RECEIPT_MARKS)
    return model in _RECEIPT_MODELS or ((is_own or is_marked) and not tokens_used(message))


def error_of(message: Record) -> str | None:
    text = text_of(message)
    if message.get("stopReason") == "error" or text.startswith(_FAILED_TURN):
        return str(message.get("errorMessage") or text or "The call failed.")
    return None


def tokens(record: Record, name: str) -> int | None:
    number = record.get(name)
    if number is None:
        return None
    if (counted := token_count(number)) is None:
        raise ValueError(f"a message's `{name}` is no count of tokens")
    return counted


def tokens_used(message: Record) -> int:
    used = message.get("usage") or {}
    return sum(tokens(used, name) or 0 for name in ("input", "output", "cacheRead", "cacheWrite"))


def spend_of(message: Record) -> Spend:
    used = message.get("usage") or {}
    usage = Usage(
        input_tokens=tokens(used, "input"),
        output_tokens=tokens(used, "output"),
        total_tokens=tokens(used, "totalTokens"),
        input_tokens_cache_read=tokens(used, "cacheRead"),
        input_tokens_cache_write=tokens(used, "cacheWrite"),
    )
    return spend_by_total(usage, str(message.get("model")), _cost(used))


def _cost(used: Record) -> float | None:
    """The cost in dollars, if known. OpenClaw logs 0 for a model whose price it lacks."""
    match used.get("cost"):
        case {"total": float(total) | int(total)} if total > 0:
            return total
    return None


def context_of(message: Record) -> int | None:
    """The input's size in the call's last request, where `usage` sums several."""
    match message.get("usage"):
        case {"contextUsage": {"promptTokens": size}}:
            return token_count(size)
    return None
