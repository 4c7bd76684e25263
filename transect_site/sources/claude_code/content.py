"""Anthropic's content blocks, as Inspect's."""

from collections.abc import Iterable, Iterator

from inspect_ai.model import ContentImage, ContentReasoning, ContentText

from transect_site.sources.claude_code.lines import get
from transect_site.sources.jsonl import Record
from transect_site.sources.rebuilding import not_shown


def content_of(blocks: Iterable[Record]) -> Iterator[ContentText | ContentImage]:
    """What blocks say and show, apart from thinking, tool calls and their results."""
    for block in blocks:
        source = get(block, "source", dict)
        match get(block, "type", str):
            case "text":
                yield ContentText(text=get(block, "text", str))
            case "image" if data := get(source, "data", str):
                yield ContentImage(image=f"data:{get(source, 'media_type', str)};base64,{data}")
            case "tool_reference":
                yield ContentText(text=get(block, "tool_name", str))
            case "thinking" | "redacted_thinking" | "tool_use" | "tool_result":
                pass
            case "advisor_tool_result" | "compaction" | "fallback":
                pass  # These are shown with the requests that they came from.
            case other:
                yield not_shown(other)


def reasoning_of(blocks: Iterable[Record]) -> list[ContentReasoning]:
    return [ContentReasoning(reasoning=text) for b in blocks if (text := get(b, "thinking", str))]
