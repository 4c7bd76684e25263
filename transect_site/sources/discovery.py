"""Finding logs in files and folders, and telling each one's format by its content."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from transect_site.files import sha256_of
from transect_site.problems import Code, Problem
from transect_site.sources import inspect_log, openclaw
from transect_site.sources.base import Log
from transect_site.text import clip

_FORMATS = (inspect_log.list_runs, openclaw.list_runs)
_SUFFIXES = {".eval", ".json", ".jsonl", ".ndjson"}
_HEAD_BYTES = 64 * 1024
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# Inspect writes these indexes into log folders.
_NOT_LOGS = {"logs.json", "listing.json", "eval-set.json"}


def find_files(path: Path, ignore: Iterable[Path]) -> Iterator[Path]:
    """Yield a file itself, or what may be a log in a folder, at any depth."""
    if not path.is_dir():
        yield path
        return
    ignored = {folder for folder in ignore if folder != path}
    for child in sorted(path.iterdir()):
        if child.name.startswith(".") or child in ignored:
            continue
        if child.is_dir():
            if not (child.is_symlink() and path.resolve().is_relative_to(child.resolve())):
                yield from find_files(child, ignored)
        elif child.suffix.lower() in _SUFFIXES and child.name not in _NOT_LOGS:
            yield child


def open_log(path: Path) -> Log | Problem:
    """List a file's runs, or say why it has none to list."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        sha256 = sha256_of(path)
        for list_runs in _FORMATS:
            if log := list_runs(path, head, sha256):
                return log
    except Exception as error:  # One bad file must not cost the good ones beside it.
        return damaged(path.name, error)
    if head.startswith(_LFS_POINTER):
        return Problem.of(Code.LOG_IS_POINTER, path.name, "This is a Git LFS pointer, not a log.")
    if not head.strip():
        return Problem.of(Code.LOG_DAMAGED, path.name, "The file is empty.")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return Problem.of(Code.LOG_UNKNOWN, path.name, "This is UTF-16 text; logs must be UTF-8.")
    if path.suffix == ".eval":
        return Problem.of(Code.LOG_DAMAGED, path.name, "It does not hold an Inspect log.")
    detail = "This is neither an Inspect log nor OpenClaw telemetry."
    return Problem.of(Code.LOG_UNKNOWN, path.name, detail)


def damaged(place: str, error: Exception) -> Problem:
    """Say in one line why a log, or a run in it, could not be read."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    elif isinstance(error, OSError) and error.strerror:
        cause = error.strerror
    else:
        cause = str(error) or type(error).__name__
    return Problem.of(Code.LOG_DAMAGED, place, f"It is cut short or damaged ({clip(cause, 160)}).")
