"""Reading the words and images out of Inspect's content types."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    ContentData,
    ContentDocument,
    ContentImage,
    ContentReasoning,
    ContentText,
    ContentToolUse,
)

from transect_site.run import Image, ToolUse
from transect_site.sources.chat import image_of
from transect_site.sources.rebuilding import not_shown
from transect_site.support.limits import Limit, OverLimitError
from transect_site.support.text import well_formed

_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")


@dataclass
class ParsedContent:
    text: str = ""
    reasoning: str = ""
    images: tuple[Image, ...] = ()
    tools: list[ToolUse] = field(default_factory=list)
    """Tools that the provider ran on its own servers."""


class ContentReader:
    """Resolves attachments as it goes, so that only the text that is kept is looked up."""

    def __init__(self, attachments: Mapping[str, str]) -> None:
        self._attachments = attachments
        self._deepest = Limit.JSON_DEPTH.most
        self.missing: set[str] = set()

    def text(self, text: str) -> str:
        if reference := _ATTACHMENT.fullmatch(text):
            if reference[1] not in self._attachments:
                self.missing.add(reference[1])
                return f"[missing from the log: {text}]"
            text = self._attachments[reference[1]]
        return well_formed(text)

    def optional(self, text: object) -> str | None:
        return None if text is None else self.text(str(text))

    def json(self, value: Any, depth: int = 1) -> Any:
        if isinstance(value, dict | list | tuple) and depth > self._deepest:
            raise OverLimitError(Limit.JSON_DEPTH)
        if isinstance(value, dict):
            return {well_formed(str(k)): self.json(item, depth + 1) for k, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.json(item, depth + 1) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None  # As the store has it, since JSON cannot spell it.
        return value if isinstance(value, int | float | None) else self.text(str(value))

    def words(self, message: ChatMessage) -> str:
        return self.body(message.content).text

    def body(self, content: Any) -> ParsedContent:
        """Read a message's content or a tool's result."""
        if isinstance(content, str):
            return ParsedContent(self.text(content))
        body, said, thought = ParsedContent(), [], []
        for part in content if isinstance(content, list) else [content]:
            match part:
                case str() | int() | float():
                    said.append(self.text(str(part)))
                case ContentText():
                    said.append(self.text(part.text))
                case ContentReasoning():
                    # Redacted reasoning is ciphertext; only its summary can be read.
                    readable = "" if part.redacted else self.text(part.reasoning)
                    thought.append(readable or self.text(part.summary or ""))
                case ContentImage() if image := image_of(self.text(part.image)):
                    body.images += (image,)
                case ContentImage():
                    where = self.text(part.image).partition(";base64,")[0]
                    said.append(f"[image, not shown: {where}]")
                case ContentToolUse():
                    body.tools.append(self._server_tool(part))
                case ContentDocument():
                    said.append(f"[document, not shown: {self.text(part.filename)}]")
                case ContentData():
                    pass  # The provider's own bookkeeping.
                case _:
                    said.append(not_shown(part.type))
        body.text = "\n\n".join(filter(None, said))
        body.reasoning = "\n\n".join(filter(None, thought))
        return body

    def _server_tool(self, use: ContentToolUse) -> ToolUse:
        written = self.text(use.arguments)
        try:
            arguments = json.loads(written)
        except ValueError:
            arguments = written
        return ToolUse(
            name=self.text(use.name),
            arguments=self.json(arguments if isinstance(arguments, dict) else {"input": written}),
            result=self.text(use.result),
            error=self.optional(use.error),
        )
