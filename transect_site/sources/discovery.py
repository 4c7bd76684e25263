"""Finding logs in files and folders, and telling each one's format by its content."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from transect_site.sources import atif, claude_code, inspect_log, openclaw, scout_db
from transect_site.sources.base import Log
from transect_site.sources.jsonl import HEAD_BYTES, is_packed, open_unpacked
from transect_site.support.files import sha256_of
from transect_site.support.limits import OverLimitError
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.text import clip

logger = logging.getLogger(__name__)

_FORMATS = (
    scout_db.list_runs,
    atif.list_runs,
    inspect_log.list_runs,
    claude_code.list_runs,
    openclaw.list_runs,
)
# OpenClaw's plugin numbers the files that it rotates.
_LOG_NAME = re.compile(r"(?i)\.(eval|parquet|(json|jsonl|ndjson)(\.\d+)?(\.gz)?)\Z")
_ARCHIVE_NAME = re.compile(
    r"(?i)\.(zip|7z|rar|tar|tgz|tbz2?|txz|(tar|eval|parquet|json|jsonl|ndjson)\.(gz|bz2|xz|zstd?))\Z"
)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# Inspect and Claude Code write these indexes into log folders.
_NOT_LOGS = {"logs.json", "listing.json", "eval-set.json", "sessions-index.json"}


def may_be_log(name: str) -> bool:
    return bool(_LOG_NAME.search(name) or _ARCHIVE_NAME.search(name)) and name not in _NOT_LOGS


def find_files(path: Path, ignore: Iterable[Path]) -> Iterator[Path]:
    """Yield a file itself, or what may be a log in a folder, at any depth."""
    # A folder that is closed to us is named with its cause when it is opened as a log.
    if not (path.is_dir() and os.access(path, os.R_OK | os.X_OK)):
        yield path
        return
    ignored = {folder for folder in ignore if folder != path}
    for child in sorted(path.iterdir()):
        if child.name.startswith(".") or child in ignored:
            continue
        if child.is_dir():
            if not (child.is_symlink() and path.resolve().is_relative_to(child.resolve())):
                yield from find_files(child, ignored)
        elif may_be_log(child.name):
            yield child


def open_log(path: Path) -> Log | Problem:
    """List a file's runs, or say why it has none to list."""
    try:
        head = _head(path)
        # Zip and Parquet are read from their ends, which a gzipped copy does not allow.
        if is_packed(path) and head.startswith((inspect_log.ZIP, scout_db.PARQUET)):
            return _packed(path)
        sha256 = sha256_of(path)
        for list_runs in _FORMATS:
            if log := list_runs(path, head, sha256):
                return log
    except Exception as error:  # One bad file must not cost the good ones beside it.
        logger.debug("Could not open %s as a log.", path, exc_info=True)
        return damaged(path.name, error)
    if head.startswith(_LFS_POINTER):
        return Problem.of(Code.LOG_IS_POINTER, path.name, "This is a Git LFS pointer, not a log.")
    if not head.strip():
        return Problem.of(Code.LOG_DAMAGED, path.name, "The file is empty.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return Problem.of(Code.LOG_UNKNOWN, path.name, "This is UTF-16 text; logs must be UTF-8.")
    if path.suffix == ".eval":
        return Problem.of(Code.LOG_DAMAGED, path.name, "It does not hold an Inspect log.")
    if head.startswith(inspect_log.ZIP) or (
        _ARCHIVE_NAME.search(path.name) and not _LOG_NAME.search(path.name)
    ):
        return _packed(path)
    detail = "This is in none of the formats that can be read."
    return Problem.of(Code.LOG_UNKNOWN, path.name, detail)


def _packed(path: Path) -> Problem:
    return Problem.of(Code.LOG_PACKED, path.name, "This is an archive, or a packed log.")


def _head(path: Path) -> bytes:
    head = b""
    with open_unpacked(path) as file, suppress(EOFError):
        while len(head) < HEAD_BYTES and (piece := file.read1(HEAD_BYTES - len(head))):
            head += piece
    return head


def damaged(place: str, error: Exception) -> Problem:
    """Say in one line why a log, or a run in it, could not be read."""
    if isinstance(error, TransectError):
        raise error
    if isinstance(error, OverLimitError):
        return Problem.of(Code.OVER_LIMIT, place, str(error))
    if isinstance(error, RecursionError):
        detail = "It is nested far past TRANSECT_MAX_JSON_DEPTH or TRANSECT_MAX_AGENT_DEPTH."
        return Problem.of(Code.OVER_LIMIT, place, detail)
    if isinstance(error, OSError) and error.strerror:
        return Problem.of(Code.LOG_DAMAGED, place, f"It cannot be read ({error.strerror}).")
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        cause = str(error) or type(error).__name__
    return Problem.of(Code.LOG_DAMAGED, place, f"It is cut short or damaged ({clip(cause, 160)}).")
