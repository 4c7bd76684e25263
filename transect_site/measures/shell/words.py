"""A shell word as its program receives it.

Once quotes are gone, `*` and `"*"` look alike. So the characters that the shell acts on are
swapped for marks, from Unicode's private use area, and everything else is literal.
"""

import fnmatch
import glob
import re
from collections.abc import Iterable

from tree_sitter import Node

UNKNOWN = "\ue000"
"""Stands for the value of a variable or a substitution."""

_GLOB, _GLOB_MARKS = "*?[", "\ue001\ue002\ue003"
_BRACE, _BRACE_MARKS = "{,}", "\ue004\ue005\ue006"
STAR, _ONE, _ = tuple(_GLOB_MARKS)
_OPEN, _COMMA, _CLOSE = tuple(_BRACE_MARKS)
_MARK = str.maketrans(_GLOB + _BRACE, _GLOB_MARKS + _BRACE_MARKS)
_UNMARK_GLOB = str.maketrans(_GLOB_MARKS, _GLOB)
_UNMARK_BRACE = str.maketrans(_BRACE_MARKS, _BRACE)

_PLAIN = re.compile(r"[\w./=:-]+")
_ACTIVE = re.compile(rf"\\(.)|[{re.escape(_GLOB + _BRACE)}]")
_INNERMOST = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_RANGE = re.compile(r"(\d{1,3})\.\.(\d{1,3})")
_IN_HOME = re.compile(r'"?\$(?:HOME|\{HOME\})((?:/[\w ./-]*)?)"?')
_MOST_WORDS = 1000


def source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def expand(node: Node) -> list[str]:
    """Remove a word's quotes, and expand its braces."""
    if node.type == "process_substitution":
        return ["-"]  # It is a stream, as standard input is.
    if node.type in ("word", "command_name") and _PLAIN.fullmatch(text := source(node)):
        return [text]  # Most words are, and this saves time.
    words, pending = [], [_unquoted(node)]
    while pending:
        word = pending.pop()
        if group := _INNERMOST.search(word):
            before, after = word[: group.start()], word[group.end() :]
            pending += [before + choice + after for choice in reversed(_choices(group[1]))]
        else:
            words.append(word if word.isascii() else word.translate(_UNMARK_BRACE))
        if len(words) > _MOST_WORDS:
            return [UNKNOWN]
    return words


def _choices(group: str) -> list[str]:
    if _COMMA in group:
        return group.split(_COMMA)
    if (ends := _RANGE.fullmatch(group)) and int(ends[1]) <= int(ends[2]):
        return [str(n).zfill(len(ends[1])) for n in range(int(ends[1]), int(ends[2]) + 1)]
    return [UNKNOWN if ".." in group else f"{{{group}}}"]


def _unquoted(node: Node) -> str:
    if node.type != "raw_string" and (home := _IN_HOME.fullmatch(source(node))):
        return f"~{home[1]}"
    match node.type:
        case "command_name" | "concatenation":
            return "".join(map(_unquoted, node.children))
        case "word" | "number" | "brace_expression":
            return _ACTIVE.sub(lambda found: found[1] or found[0].translate(_MARK), source(node))
        case "raw_string":
            return source(node)[1:-1]
        case "string" if all(part.type == "string_content" for part in node.named_children):
            return re.sub(r'\\([$`"\\])', r"\1", source(node)[1:-1])
    return UNKNOWN


def literal(word: str) -> str:
    # A word can be a whole file's text, over which `translate` and `replace` are slow.
    if word.isascii() or not any(mark in word for mark in _GLOB_MARKS):
        return word
    return word.translate(_UNMARK_GLOB)


def as_pattern(word: str) -> str:
    """A quoted word as a program that matches names reads it, such as `find`."""
    return word.translate(str.maketrans(_GLOB, _GLOB_MARKS))


def has_wildcard(word: str) -> bool:
    """Brackets alone are as likely to be part of a name, as in `app/[id]/page.tsx`."""
    return STAR in word or _ONE in word


def matching(names: Iterable[str], word: str) -> list[str]:
    """The names that a word matches. Hidden files must be asked for."""
    pattern = re.compile(fnmatch.translate(literal(glob.escape(word))))
    found = filter(pattern.match, names)
    return [name for name in found if word.startswith(".") or not name.startswith(".")]
