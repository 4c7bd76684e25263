"""The files of one run, which the plugin rotates from `x.jsonl` to `x.jsonl.1.gz`, and so on.

Each piece's snapshots repeat the turns of the piece before, so pieces that were read as runs of
their own would count those turns twice.
"""

import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from gzip import BadGzipFile
from itertools import islice
from pathlib import Path

from transect_site.sources.jsonl import measure, read_records, version_of
from transect_site.sources.openclaw.records import RECORD_TYPES, time_of
from transect_site.support.names import digest

_SUFFIX = re.compile(r"(?:\.([0-9]+))?(?:\.gz)?\Z")
_OPENING_RECORDS = 50


@dataclass(frozen=True)
class Piece:
    path: Path
    origin: str
    """Stands in for a run id. A copy shares it, and it stays the same as the file grows."""
    began: float | None
    size: int
    sha256: str

    @property
    def age(self) -> int:
        """How many times it has been rotated."""
        return _name_and_age(self.path)[1]


def read_piece(path: Path, sha256: str | None = None) -> Piece | None:
    """None if the file is not telemetry. `sha256` is the file's own, if that is known."""
    return _read_piece(path, sha256, version_of(path))


# Every later piece asks again for all those before it.
@lru_cache(maxsize=1024)
def _read_piece(path: Path, sha256: str | None, _version: object) -> Piece | None:
    # The first records tell two runs of one task apart only once they include a time.
    opening, began = [], None
    for record in islice(read_records(path, []), _OPENING_RECORDS):
        opening.append(record)
        if record.get("type") in RECORD_TYPES:
            timed = (record, *(record.get("messages") or [])[:1])
            if began := next(filter(None, map(time_of, timed)), None):
                break
    if not any(record.get("type") in RECORD_TYPES for record in opening):
        return None
    return Piece(path, digest(opening), began, *measure(path, sha256))


def earlier_pieces(last: Piece) -> list[Piece]:
    """The pieces beside this one that were rotated before it, with any copies of them."""
    name, age = _name_and_age(last.path)
    found = []
    for path in sorted(last.path.parent.iterdir()):
        other_name, other_age = _name_and_age(path)
        if other_name == name and other_age > age and path.is_file():
            # A damaged piece is named where it is opened as a log, and leaves a gap here.
            with suppress(BadGzipFile, zlib.error):
                piece = read_piece(path)
                # A second download is numbered like a piece, but begins as the first does.
                if piece and piece.origin != last.origin:
                    found.append(piece)
    return found


def in_order(pieces: list[Piece]) -> list[Piece]:
    """Oldest first, with the fullest of each one's copies."""
    fullest = {piece.origin: piece for piece in sorted(pieces, key=lambda piece: piece.size)}
    return sorted(fullest.values(), key=lambda piece: -piece.age)


def _name_and_age(path: Path) -> tuple[str, int]:
    name, age, _ = _SUFFIX.split(path.name, maxsplit=1)
    return name, int(age or 0)
