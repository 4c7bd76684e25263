"""Finding links and images that point to `transect:...`, in a page that has been rendered.

Markdown has many ways to write a link, and only its own parser knows them all.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import unescape

_REFERENCE = re.compile(
    r"<!--.*?-->"
    r'|(?P<before><a\b[^>]*\bhref=")transect:(?P<link>[^"]*)(?P<after>"[^>]*>)(?P<text>.*?)</a>'
    r'|(?P<open><p>)?<img\b(?P<tag>[^>]*\bsrc="transect:(?P<image>[^"]*)"[^>]*)>(?(open)</p>)',
    re.DOTALL,
)
_CAPTION = re.compile(r'\balt="([^"]*)"')


@dataclass(frozen=True)
class Link:
    target: str
    text: str
    """The link's text, as HTML."""
    tag: tuple[str, str]
    """What comes before the address and after it, such as a title or a class."""


@dataclass(frozen=True)
class Embed:
    target: str
    caption: str
    alone: bool
    """Whether it has its line to itself."""


Reference = Link | Embed


def _reference(match: re.Match[str]) -> Reference | None:
    if match["link"] is not None:
        return Link(unescape(match["link"]), match["text"], (match["before"], match["after"]))
    if match["image"] is None:
        return None
    line_before = match.string[: match.start()].rpartition("\n")[2]
    line_after = match.string[match.end() :].partition("\n")[0]
    alone = not re.sub(r"</?(?:p|li|td|br)\b[^>]*>|\s", "", line_before + line_after)
    caption = _CAPTION.search(match["tag"])
    return Embed(unescape(match["image"]), unescape(caption[1]) if caption else "", alone)


def references(html: str) -> Iterator[Reference]:
    return filter(None, map(_reference, _REFERENCE.finditer(html)))


def replaced(html: str, html_of: Callable[[Reference], str]) -> str:
    def replace(match: re.Match[str]) -> str:
        reference = _reference(match)
        return html_of(reference) if reference else match[0]

    return _REFERENCE.sub(replace, html)


def lines_of(target: str, markdown: str) -> list[int]:
    """The lines on which a target is written."""
    written = re.finditer(rf"transect:{re.escape(target)}(?![\w/-])", markdown)
    return [markdown.count("\n", 0, match.start()) + 1 for match in written]
