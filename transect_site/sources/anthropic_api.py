"""Content blocks and token usage in the shape of Anthropic's API, which many logs keep."""

from collections.abc import Iterable

from inspect_ai.model import ContentImage, ContentReasoning, ContentText, ModelUsage

from transect_site.sources.jsonl import Record, get, of_type
from transect_site.sources.rebuilding import not_shown, token_count, usage

_COUNTS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "input_tokens_cache_read": "cache_read_input_tokens",
    "input_tokens_cache_write": "cache_creation_input_tokens",
}


def blocks_of(content: object) -> list[Record]:
    """A message's content as a list of blocks, whether it was logged so or as a string."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def text_of(blocks: Iterable[Record]) -> str:
    return "\n\n".join(get(block, "text", str) for block in of_type(blocks, "text"))


def content_of(blocks: Iterable[Record]) -> list[ContentText | ContentImage]:
    """The text and images in blocks, without thinking, tool calls and their results."""
    content: list[ContentText | ContentImage] = []
    for block in blocks:
        source = get(block, "source", dict)
        match get(block, "type", str):
            case "text":
                content.append(ContentText(text=get(block, "text", str)))
            case "image" if data := get(source, "data", str):
                uri = f"data:{get(source, 'media_type', str)};base64,{data}"
                content.append(ContentImage(image=uri))
            case "tool_reference":
                content.append(ContentText(text=get(block, "tool_name", str)))
            case "thinking" | "redacted_thinking" | "tool_use" | "tool_result":
                pass
            case "advisor_tool_result" | "compaction" | "fallback":
                pass  # These are shown with the requests that they came from.
            case other:
                content.append(not_shown(other))
    return content


def reasoning_of(blocks: Iterable[Record]) -> list[ContentReasoning]:
    return [ContentReasoning(reasoning=text) for b in blocks if (text := get(b, "thinking", str))]


def counts_in(used: Record) -> dict[str, int]:
    """The counts that a `usage` or one of its iterations has, under Inspect's names."""
    counts = {name: token_count(used.get(key)) for name, key in _COUNTS.items()}
    return {name: number for name, number in counts.items() if number is not None}


def usage_in(used: Record) -> ModelUsage | None:
    counts = counts_in(used)
    return usage(total_tokens=sum(counts.values()), **counts) if counts else None


def input_size(used: Record) -> int:
    """The number of input tokens, cached or not, or 0 if it was not logged."""
    return sum(number for name, number in counts_in(used).items() if name != "output_tokens")
