"""Finding secrets in text, and putting a visible mark in their place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import PurePath
from typing import Self

from ahocorasick_rs import AhoCorasick

from transect_site.patterns import UserPattern
from transect_site.store.credentials import CERTAIN_NAME, CREDENTIALS, POSSIBLE_NAME, Shape

_MARK = "[REDACTED: {}]"
_SHORTEST_REMEMBERED = 6
_MOST_WORDS = 30


class PlacedPattern(str):
    """A user's pattern that knows where they wrote it. Its own text may be the secret."""

    place: str

    def __new__(cls, pattern: str, place: str = "") -> Self:
        placed = super().__new__(cls, pattern)
        placed.place = place
        return placed


@cache
def _users_shape(pattern: str, place: str) -> Shape:
    return Shape("pattern", (), UserPattern(str(pattern), place))


class _Shapes:
    """Picks the shapes that a text could hold, with one pass over it for all their hints."""

    def __init__(self, shapes: tuple[Shape, ...]) -> None:
        self.all = shapes
        self._hints = sorted({hint for shape in shapes for hint in shape.hints})
        self._finder = AhoCorasick(self._hints)
        self._unhinted = [shape for shape in shapes if not shape.hints]

    def possible_in(self, text: str) -> list[Shape]:
        if not (found := self._finder.find_matches_as_indexes(text.lower(), overlapping=True)):
            return self._unhinted
        hints = {self._hints[number] for number, _, _ in found}
        return [s for s in self.all if not s.hints or not hints.isdisjoint(s.hints)]


_shapes_of = lru_cache(maxsize=8)(_Shapes)


class Redactor:
    def __init__(self, patterns: Iterable[str], credentials: bool, folders: Iterable[str]) -> None:
        """`folders` are those of the machine that read the log."""
        self.counts: Counter[str] = Counter()
        self.found: dict[str, str] = {}
        """Each secret so far, and its kind."""
        self._credentials = credentials
        shapes = [
            _users_shape(pattern, getattr(pattern, "place", f"redaction pattern {number}"))
            for number, pattern in enumerate(patterns, start=1)
        ]
        shapes += CREDENTIALS if credentials else ()
        # A folder such as /root or /tmp names nobody, and an agent's sandbox has one too.
        telling = [folder for folder in folders if len(PurePath(folder).parts) > 2]
        for folder in sorted(telling, key=len, reverse=True):
            for written in dict.fromkeys([folder, folder.replace("\\", "\\\\")]):
                pattern = re.compile(re.escape(written) + r"(?![\w-])")
                shapes.append(Shape("local path", (written.lower(),), pattern))
        self._shapes = _shapes_of(tuple(shapes))

    def remember(self, found: Mapping[str, str]) -> None:
        """Know these secrets without what gave them away, as excerpts and judges repeat them."""
        patterns: dict[str, list[str]] = defaultdict(list)
        for secret, kind in sorted(found.items(), key=lambda pair: (-len(pair[0]), pair)):
            # A password such as "password" is a word with other uses.
            telling = kind == "pattern" or not secret.isalpha()
            known = " " not in secret and (0, len(secret)) in [s[:2] for s in self._spans(secret)]
            if telling and not known and len(secret.strip()) >= _SHORTEST_REMEMBERED:
                patterns[kind] += _whole_or_cut(secret)
        more = (Shape(kind, (), re.compile("|".join(forms))) for kind, forms in patterns.items())
        self._shapes = _shapes_of((*self._shapes.all, *more))

    def _spans(self, text: str) -> list[tuple[int, int, str]]:
        if not (shapes := self._shapes.possible_in(text)):
            return []
        spans = (
            (*match.span(shape.pattern.groupindex.get("secret", 0)), shape.kind)
            for shape in shapes
            for match in shape.pattern.finditer(text)
        )
        # Of two that start together, the earlier shape has the more exact name.
        return sorted((span for span in spans if span[0] < span[1]), key=lambda span: span[0])

    def text(self, text: str) -> str:
        """Find every secret first, so that removing one cannot hide another that overlaps it."""
        pieces, done = [], 0
        for start, end, kind in self._spans(text):
            self.found.setdefault(text[start:end], kind)
            if done <= start:
                pieces += [text[done:start], _MARK.format(kind)]
                self.counts[kind] += 1
            done = max(done, end)
        return "".join([*pieces, text[done:]]) if pieces else text

    def named(self, name: str, value: str) -> str:
        """Redact a value knowing its name, as that of a tool's argument."""
        if self._credentials and POSSIBLE_NAME.fullmatch(name):
            opening = f'{name}="'
            anyway = [(len(opening) + s[0], len(opening) + s[1]) for s in self._spans(value)]
            for start, end, kind in self._spans(f'{opening}{value}"'):
                if not any(first <= start and end <= last for first, last in anyway):
                    self.found.setdefault(value, kind)
                    self.counts[kind] += 1
                    return _MARK.format(kind)
        return self.text(value)


def inherited(parent: str, name: str) -> str:
    """The name that a nested value goes by: all that lies under `credentials` is secret."""
    return parent if CERTAIN_NAME.fullmatch(parent) else name


def _whole_or_cut(secret: str) -> list[str]:
    """An excerpt joins lines, and may end after any word."""
    words = [re.escape(word) for word in secret.split()[:_MOST_WORDS]]
    starts = [r"\s+".join(words[:length]) for length in range(len(words), 0, -1)]
    return [starts[0], *(f"{start}(?=…)" for start in starts[1:])]
