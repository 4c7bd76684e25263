"""JSON and JSON Lines, gzipped or not, within the limits."""

import gzip
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from io import BufferedIOBase, BufferedReader, FileIO
from pathlib import Path
from typing import Any, NamedTuple

from transect_site.support.limits import Limit, OverLimitError
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count

Record = dict[str, Any]

_GZIP = b"\x1f\x8b"
_PIECE = 1024**2


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP)) == _GZIP


def open_unpacked(path: Path) -> BufferedIOBase:
    return gzip.open(path) if is_packed(path) else BufferedReader(FileIO(path), _PIECE)


class Content(NamedTuple):
    """Of a file's unpacked bytes, so that a gzipped copy is known for one."""

    size: int
    sha256: str


def measure(path: Path, sha256: str | None = None) -> Content:
    """`sha256` is the file's own, if that is known."""
    if sha256 and not is_packed(path):
        return Content(path.stat().st_size, sha256)
    return _measure(path, version_of(path))


def version_of(path: Path) -> object:
    """Changes with a file, and so keys a cache of what was read from it."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@lru_cache(maxsize=1024)
def _measure(path: Path, _version: object) -> Content:
    size, content = 0, hashlib.sha256()
    with open_unpacked(path) as file, suppress(EOFError):  # Reading it will report a cut.
        while piece := file.read1(_PIECE):
            content.update(piece)
            size += len(piece)
            Limit.RUN_BYTES.check(size)
    return Content(size, content.hexdigest())


def unpacked_size(path: Path) -> int:
    """A gzip file states its size only modulo 4 GiB, so it is measured."""
    return measure(path).size if is_packed(path) else path.stat().st_size


def read_bytes(path: Path) -> bytes:
    Limit.RUN_BYTES.check(unpacked_size(path))
    with open_unpacked(path) as file:
        return file.read()


def read_json(path: Path) -> Any:
    return json.loads(read_bytes(path))


def read_records(
    path: Path, problems: list[Problem], parse: Callable[[bytes], Any] = json.loads
) -> Iterator[Record]:
    """Yield each whole line's object. Once exhausted, name any other lines in `problems`."""
    skipped: Counter[str] = Counter()
    first: dict[str, int] = {}
    for number, line in enumerate(_lines(path), start=1):
        if line.isspace():
            continue
        record, fault = None, "cut short or not JSON"
        try:
            record = parse(line)
        except UnicodeDecodeError:
            # The last line may have been cut inside a character.
            fault = "not in UTF-8" if line.endswith(b"\n") else fault
        except ValueError:
            pass
        if isinstance(record, dict):
            yield record
        else:
            skipped[fault] += 1
            first.setdefault(fault, number)
    for fault, lines in skipped.items():
        detail = f"Skipped {count(lines, 'line')} {fault}, from line {first[fault]}."
        problems.append(Problem.of(Code.LOG_INCOMPLETE, path.name, detail))


def require_records(path: Path) -> None:
    """For a file that has a format's keys, but may be an array or be indented."""
    if next(read_records(path, []), None) is None:
        raise ValueError("no line of it is a whole JSON object; JSONL has one on each line")


def _lines(path: Path) -> Iterator[bytes]:
    Limit.RUN_BYTES.check(unpacked_size(path))
    longest = Limit.LINE_BYTES.most
    with open_unpacked(path) as file:
        try:
            while line := file.readline(longest + 1):
                if len(line) > longest:
                    raise OverLimitError(Limit.LINE_BYTES)
                yield line
        except EOFError:
            yield b""  # A gzip file that was cut off ends in a line that is no JSON.
