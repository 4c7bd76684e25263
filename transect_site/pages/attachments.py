"""What is too large to stand in a page: images, and the whole of a very long text."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from transect_site.pages.folder import File
from transect_site.run import Image

LONGEST_TEXT = 30_000


@dataclass(frozen=True, slots=True)
class Shown:
    text: str
    left: int = 0
    """The number of characters that were cut."""
    whole: str | None = None
    """Where all of it is, from the run's folder."""


class Attachments:
    """Collects files for one run's folder as its pages ask for them."""

    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}

    def text(self, text: str) -> Shown:
        if len(text) <= LONGEST_TEXT:
            return Shown(text)
        # Without a byte-order mark, a browser guesses the encoding of a local text file.
        whole = self._add(text.encode("utf-8-sig"), "txt")
        return Shown(text[:LONGEST_TEXT], len(text) - LONGEST_TEXT, whole)

    def image(self, image: Image) -> str | None:
        """The image's address, or None if its data is damaged."""
        try:
            data = base64.b64decode(image.base64 + "==")
        except ValueError:
            return None
        return self._add(data, image.media_type.removeprefix("image/"))

    def _add(self, data: bytes, suffix: str) -> str:
        name = f"files/{hashlib.sha256(data).hexdigest()[:16]}.{suffix}"
        self._files[name] = data
        return name

    def drain(self) -> Iterator[File]:
        while self._files:
            yield self._files.popitem()
