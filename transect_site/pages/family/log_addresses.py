"""Where a reader should put each log, and the files that were read with it, to read it again."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from transect_site.store.records import Source
from transect_site.store.redaction import Redactor
from transect_site.support.names import digest
from transect_site.support.text import visible

_SELF_CONTAINED_FORMATS = (None, "inspect")
"""The other readers look at a log's neighbours, and could take a stranger for a part of it."""


@dataclass(frozen=True)
class PlacedLog:
    source: Source
    address: str
    """From the reader's working folder, with forward slashes."""

    @property
    def parts(self) -> dict[str, str]:
        """The SHA-256 of each further file, by its address."""
        folder = posixpath.dirname(self.address)
        return {
            posixpath.normpath(posixpath.join(folder, part.path)): part.sha256
            for part in self.source.parts
        }


def place_logs(sources: Iterable[Source], redactor: Redactor) -> dict[Source, PlacedLog]:
    """Give each log one address. Logs that would get in each other's way get a folder each."""
    distinct = list(dict.fromkeys(sources))
    tops = set(map(_top_folder, distinct))
    by_content: dict[object, PlacedLog] = {}
    placed = {}
    for source in distinct:
        # One file may have been given by itself to one command, and in its folder to another.
        content = source.path, source.sha256, source.parts
        placed[source] = by_content.setdefault(
            content, PlacedLog(source, _address(source, tops, redactor))
        )
    clashing = set(_clashing(list(by_content.values())))
    return {source: _set_apart(log) if log in clashing else log for source, log in placed.items()}


def _top_folder(source: Source) -> PurePath | None:
    """The folder that holds a log and all its parts, if that is above the log's own."""
    depth = max((part.path.split("/").count("..") for part in source.parts), default=0)
    return PurePath(source.path).parents[depth] if depth else None


def _address(source: Source, tops: set[PurePath | None], redactor: Redactor) -> str:
    """The log's path from the folder that was given, or from any top folder above that.

    Readers go by the names in between, such as a Harbor trial's and its `agent`.
    """
    parents = PurePath(source.path).parents
    depth = max((n for n, parent in enumerate(parents, start=1) if parent in tops), default=0)
    if depth <= len(source.within):
        return "/".join([*source.within, source.name])
    # Unlike `within`, the path has not been through the door.
    names = (redactor.text(visible(parent.name)) for parent in reversed(parents[:depth]))
    return "/".join([*filter(None, names), source.name])


def _clashing(logs: list[PlacedLog]) -> Iterator[PlacedLog]:
    hashes: dict[str, set[str | None]] = defaultdict(set)
    origins: dict[str, set[PurePath]] = defaultdict(set)
    for log in logs:
        for address, sha256 in [(log.address, log.source.sha256), *log.parts.items()]:
            hashes[address].add(sha256)
        origins[posixpath.dirname(log.address)].add(PurePath(log.source.path).parent)
    parts = {address for log in logs for address in log.parts}
    for log in logs:
        has_new_neighbours = len(origins[posixpath.dirname(log.address)]) > 1
        if (
            any(len(hashes[address]) > 1 for address in (log.address, *log.parts))
            or log.address in parts
            or (has_new_neighbours and log.source.format not in _SELF_CONTAINED_FORMATS)
        ):
            yield log


def _set_apart(log: PlacedLog) -> PlacedLog:
    sha256, parts = log.source.sha256, log.parts
    folder = digest(sha256, parts) if parts else sha256 or "unread"
    return replace(log, address=f"{folder[:8]}/{log.address}")
