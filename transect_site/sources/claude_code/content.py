"""The blocks of a line that are shown as its words and images."""

from collections.abc import Iterable, Iterator

from transect_site.sources.chat import ChatContent, image_block, read_content, text_block
from transect_site.sources.jsonl import Record, get
from transect_site.sources.rebuilding import not_shown


def shown_blocks(blocks: Iterable[Record]) -> Iterator[Record]:
    """Yield text and images, without thinking, tool calls and their results."""
    for block in blocks:
        source = get(block, "source", dict)
        match get(block, "type", str):
            case "text":
                yield block
            case "image" if data := get(source, "data", str):
                yield image_block(f"data:{get(source, 'media_type', str)};base64,{data}")
            case "tool_reference":
                yield text_block(get(block, "tool_name", str))
            case "thinking" | "redacted_thinking" | "tool_use" | "tool_result":
                pass
            case "advisor_tool_result" | "compaction" | "fallback":
                pass  # These are shown with the requests that they came from.
            case other:
                yield text_block(not_shown(other))


def content_of(blocks: Iterable[Record]) -> ChatContent:
    return read_content(list(shown_blocks(blocks)))
