"""What is too large to stand in a page: images, very long texts, and judges' prompts."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from transect_site.pages.folder import File
from transect_site.run import Image
from transect_site.tables.judged import JudgeCall

LONGEST_TEXT = 30_000


@dataclass(frozen=True, slots=True)
class ClippedText:
    text: str
    left: int = 0
    """The number of characters that were cut."""
    whole: str | None = None
    """The address of the whole text, relative to the run's folder."""


class Attachments:
    """Collects files for one run's folder as its pages ask for them."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._exchanges: dict[str, str] = {}

    def text(self, text: str) -> ClippedText:
        if len(text) <= LONGEST_TEXT:
            return ClippedText(text)
        return ClippedText(text[:LONGEST_TEXT], len(text) - LONGEST_TEXT, self._text_file(text))

    def image(self, image: Image) -> str | None:
        """The image's address, or None if its data is damaged."""
        try:
            data = base64.b64decode(image.base64 + "==")
        except ValueError:
            return None
        return self._add(data, image.media_type.removeprefix("image/"))

    def exchange(self, call: JudgeCall) -> str:
        """The address of a judge call's prompt and raw reply."""
        if call.call_id not in self._exchanges:
            reply = f"(None came. {call.problem})" if call.reply is None else call.reply
            text = f"PROMPT TO {call.model}\n\n{call.prompt}\n\n\nREPLY\n\n{reply}\n"
            self._exchanges[call.call_id] = self._text_file(text)
        return self._exchanges[call.call_id]

    def _text_file(self, text: str) -> str:
        # Without a byte-order mark, a browser guesses the encoding of a local text file.
        return self._add(text.encode("utf-8-sig"), "txt")

    def _add(self, data: bytes, suffix: str) -> str:
        name = f"files/{hashlib.sha256(data).hexdigest()[:16]}.{suffix}"
        self._files[name] = data
        return name

    def drain(self) -> Iterator[File]:
        while self._files:
            yield self._files.popitem()
