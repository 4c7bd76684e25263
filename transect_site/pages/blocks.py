"""Keeping what is gathered from many runs, in blocks, so that a new run costs only its block."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from transect_site.store.records import Entry
from transect_site.support.names import digest

_RUNS_IN_A_BLOCK = 200
"""On average."""


@dataclass(frozen=True)
class BlockCache:
    """Its files belong to a generated folder, whose ledger removes those that fall out of use."""

    folder: Path
    keys: Mapping[str, str] | None
    """By run, all that its own files were made from. None if some failed, so nothing is kept."""

    def gathered(
        self, entries: Sequence[Entry], gather: Callable[[Sequence[Entry]], bytes]
    ) -> dict[str, bytes]:
        """What `gather` makes of each block, in order, under the name by which it is kept."""
        files = {}
        for number, block in enumerate(_blocks(entries)):
            key = self.keys and digest([self.keys[entry.slug] for entry in block])
            path = self.folder / (name := f".blocks/{key or number}")
            files[name] = path.read_bytes() if key and path.is_file() else gather(block)
        return files


def _blocks(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    """A run's name decides whether a block ends with it, so a new run moves no other boundary."""
    start = 0
    for end, entry in enumerate(entries, start=1):
        if end == len(entries) or zlib.crc32(entry.slug.encode()) % _RUNS_IN_A_BLOCK == 0:
            yield entries[start:end]
            start = end
