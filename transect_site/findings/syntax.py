"""Finding `[text](transect:...)` links and `![caption](transect:...)` embeds in Markdown."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_REFERENCE = re.compile(r"(!?)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(\s*transect:([^)]*)\)")
_NOT_PROSE = re.compile(
    r"^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1[ \t]*$|<!--.*?-->|(`+)(?:(?!\n\n).)+?(?<!`)\2(?!`)",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Reference:
    target: str
    text: str
    embed: bool
    alone: bool
    """Whether it has its line to itself."""
    line: int
    span: tuple[int, int]


def references(markdown: str) -> Iterator[Reference]:
    """Every reference that is not in code or a comment."""
    skipped = [match.span() for match in _NOT_PROSE.finditer(markdown)]
    for match in _REFERENCE.finditer(markdown):
        start, end = match.span()
        if not any(first <= match.start(3) < last for first, last in skipped):
            before, after = markdown[:start].rpartition("\n")[2], markdown[end:].partition("\n")[0]
            line = markdown.count("\n", 0, start) + 1
            alone = not (before + after).strip()
            yield Reference(match[3].strip(), match[2], bool(match[1]), alone, line, (start, end))


def replaced(markdown: str, html_of: Callable[[Reference], str]) -> str:
    for reference in reversed(list(references(markdown))):
        start, end = reference.span
        markdown = markdown[:start] + html_of(reference) + markdown[end:]
    return markdown
