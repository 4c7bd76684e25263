"""Reading a BibTeX file as people save it."""

import codecs
import re
from collections import UserDict
from pathlib import Path
from typing import NamedTuple

from pybtex.database.input.bibtex import LowLevelParser
from pybtex.exceptions import PybtexError

from transect_site.layers.bundled.references.mentions import CitedWork, from_bibtex

# The parser reads every @ as a command, even in an entry that is commented out.
_COMMENTED_OUT = re.compile(r"(?m)^[ \t]*%[^\n]*")


class BibEntry(NamedTuple):
    """One item of a bibliography."""

    work: CitedWork
    key: str | None = None
    year: int | None = None


class _Strings(UserDict[str, str]):
    """`@string` definitions. Journals' and months' are often in some other file."""

    def __setitem__(self, name: str, text: str) -> None:
        self.data[name.lower()] = text

    def __getitem__(self, name: str) -> str:
        return self.data.get(name.lower(), "")


def read_bibtex(path: Path) -> list[BibEntry]:
    """A file's entries, without exact repeats. Two that share only a key are both kept."""
    text = _COMMENTED_OUT.sub("", _read(path))
    try:
        # The higher parser refuses repeated keys and fields, and names with too many commas.
        commands = list(LowLevelParser(text, macros=_Strings()))
    except PybtexError as error:
        raise ValueError(f"{path.name} is not valid BibTeX: {error}.") from None
    entries = [
        _entry(*body) for kind, body in commands if kind.lower() not in ("string", "preamble")
    ]
    if not entries:
        raise ValueError(f"{path.name} has no BibTeX entries.")
    return list(dict.fromkeys(entries))


def _read(path: Path) -> str:
    try:
        data = path.expanduser().read_bytes()
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _entry(key: str, pairs: list[tuple[str, list[str]]]) -> BibEntry:
    fields = {name.lower(): "".join(parts) for name, parts in reversed(pairs)}
    year = re.search(r"\d{4}", fields.get("year") or fields.get("date", ""))
    return BibEntry(from_bibtex(fields), key, int(year[0]) if year else None)
