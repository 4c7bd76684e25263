"""The difference between two texts, by lines or by words, as a page shows it."""

import difflib
from collections.abc import Iterator
from typing import Literal

Element = Literal["del", "ins", "span"]


def stretches(
    old: list[str], new: list[str], autojunk: bool = True
) -> Iterator[tuple[Element, list[str]]]:
    """What was removed, added and kept, in reading order, with the HTML element for each."""
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=autojunk)
    for change, i1, i2, j1, j2 in matcher.get_opcodes():
        if change == "equal":
            yield "span", old[i1:i2]
            continue
        if i1 < i2:
            yield "del", old[i1:i2]
        if j1 < j2:
            yield "ins", new[j1:j2]
