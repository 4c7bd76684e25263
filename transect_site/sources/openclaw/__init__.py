"""OpenClaw's telemetry-hal JSONL. A file, with the files rotated out of it, is one run."""

import re
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

from transect_site.sources.base import Candidate, Log, Recording
from transect_site.sources.jsonl import require_records
from transect_site.sources.openclaw.recording import FORMAT, to_recording
from transect_site.sources.openclaw.records import RECORD_TYPES
from transect_site.sources.openclaw.rotation import (
    RotatedFile,
    earlier_files,
    in_order,
    read_rotated_file,
)
from transect_site.sources.openclaw.telemetry import read_telemetry
from transect_site.sources.rebuilding import single_run
from transect_site.support.limits import Limit
from transect_site.support.names import digest
from transect_site.support.problems import Code, Problem

_RECORD = re.compile(rf'"type"\s*:\s*"({"|".join(map(re.escape, RECORD_TYPES))})"'.encode())


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the run of the file that starts with `head`, if it is OpenClaw telemetry."""
    typed = _RECORD.search(head)
    # The type of a long first record may lie beyond the head.
    if not typed and b"\n" in head.strip():
        return None
    last = read_rotated_file(path, sha256)
    if last is None:
        if typed:
            require_records(path)
        return None
    earlier = earlier_files(last)
    files = in_order([*earlier, last])
    first, size = files[0], sum(file.size for file in files)
    Limit.RUN_BYTES.check(size)
    began = first.began and datetime.fromtimestamp(first.began, UTC)
    sample_id = f"{began:%Y%m%d-%H%M%S}" if began else first.origin[:8]
    fingerprint = digest([file.sha256 for file in files]) if earlier else last.sha256
    run = single_run(FORMAT, sample_id, first.origin, fingerprint=fingerprint, recency=size)
    reader, parts = nullcontext(partial(_read, files)), tuple(file.path for file in earlier)
    return Log(path, sha256, FORMAT, [run], lambda: reader, parts=parts)


def _read(files: list[RotatedFile], run: Candidate) -> Recording:
    telemetry = read_telemetry([file.path for file in files])
    for before, after in pairwise(files):
        if before.age - after.age > 1:
            detail = f"What was rotated between this and {before.path.name} is missing."
            telemetry.problems.append(Problem.of(Code.LOG_INCOMPLETE, after.path.name, detail))
    try:
        return to_recording(telemetry, run)
    except (AttributeError, TypeError) as error:
        raise ValueError("a message is not as the plugin writes it") from error
