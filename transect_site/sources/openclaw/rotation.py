"""The files of one run, which the plugin rotates from `x.jsonl` to `x.jsonl.1.gz`, and so on.

Each file's snapshots repeat the turns of the file before, so reading the files as separate runs
would count those turns twice.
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
class RotatedFile:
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


def read_rotated_file(path: Path, sha256: str | None = None) -> RotatedFile | None:
    """Identify a file, if it is telemetry. Pass its own `sha256` if that is known already."""
    return _read_rotated_file(path, sha256, version_of(path))


# Every later file asks again for all those before it.
@lru_cache(maxsize=1024)
def _read_rotated_file(path: Path, sha256: str | None, _version: object) -> RotatedFile | None:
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
    return RotatedFile(path, digest(opening), began, *measure(path, sha256))


def earlier_files(last: RotatedFile) -> list[RotatedFile]:
    """The files beside this one that were rotated before it, with any copies of them."""
    name, age = _name_and_age(last.path)
    found = []
    for path in sorted(last.path.parent.iterdir()):
        other_name, other_age = _name_and_age(path)
        if other_name == name and other_age > age and path.is_file():
            # A damaged file is named where it is opened as a log, and leaves a gap here.
            with suppress(BadGzipFile, zlib.error):
                file = read_rotated_file(path)
                # A second download is numbered like a rotated file, but begins as the first does.
                if file and file.origin != last.origin:
                    found.append(file)
    return found


def in_order(files: list[RotatedFile]) -> list[RotatedFile]:
    """Sort files oldest first, keeping only the largest copy of each."""
    fullest = {file.origin: file for file in sorted(files, key=lambda file: file.size)}
    return sorted(fullest.values(), key=lambda file: -file.age)


def _name_and_age(path: Path) -> tuple[str, int]:
    name, age, _ = _SUFFIX.split(path.name, maxsplit=1)
    return name, int(age or 0)
