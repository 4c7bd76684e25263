"""Gemini's `parts`, in which messages and tools' results are written."""

import re
from dataclasses import dataclass, field

from transect_site.run import Image
from transect_site.sources.chat import image_of, paragraphs
from transect_site.sources.jsonl import Record, get, objects
from transect_site.sources.rebuilding import not_shown
from transect_site.support.text import as_text

_SHELL_ENDING = re.compile(
    r"(?:\nExit Code: (?P<code>.*))?(?:\nSignal: (?P<signal>.*))?(?:\nBackground PIDs: .*)?"
    r"\nProcess Group PGID: .*(?:\n</untrusted_context>)?\s*\Z"
)


@dataclass
class GeminiContent:
    """Parts, sorted by kind."""

    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    calls: list[Record] = field(default_factory=list)
    responses: list[Record] = field(default_factory=list)

    @property
    def text(self) -> str:
        return paragraphs(self.texts)


def read_parts(parts: object) -> GeminiContent:
    """Read a string, a part, or a list of either."""
    content = GeminiContent()
    listed = parts if isinstance(parts, list) else [parts]
    for part in objects([{"text": one} if isinstance(one, str) else one for one in listed]):
        if call := get(part, "functionCall", dict):
            content.calls.append(call)
        elif response := get(part, "functionResponse", dict):
            content.responses.append(response)
        elif data := get(part, "inlineData", dict) or get(part, "fileData", dict):
            kind = get(data, "mimeType", str)
            if image := image_of(f"data:{kind};base64,{get(data, 'data', str)}"):
                content.images.append(image)
            else:
                content.texts.append(not_shown(kind or "file"))
        elif text := get(part, "text", str):
            (content.thoughts if part.get("thought") else content.texts).append(text)
    return content


def response_text(response: Record) -> str:
    """The text of a `functionResponse`."""
    body = get(response, "response", dict)
    if body.keys() <= {"output", "error"}:
        return paragraphs(as_text(value) for value in body.values() if value)
    return as_text(body)


def shell_exit_code(result: str) -> int | None:
    """Read the lines that follow a command's output. Later versions leave out a code of 0."""
    if (ending := _SHELL_ENDING.search(result)) is None:
        return None
    if ending["code"] is None:
        return None if ending["signal"] or "\nError: " in result else 0
    return int(ending["code"]) if re.fullmatch(r"-?\d{1,10}", ending["code"]) else None
