"""OpenClaw's telemetry-hal JSONL. A file, with the pieces rotated out of it, is one run."""

import re
from contextlib import nullcontext
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from transect_site.sources.base import Candidate, Log, Recording
from transect_site.sources.jsonl import require_records
from transect_site.sources.openclaw.pieces import Piece, earlier_pieces, in_order, read_piece
from transect_site.sources.openclaw.records import RECORD_TYPES
from transect_site.sources.openclaw.telemetry import read_telemetry
from transect_site.sources.openclaw.transcript import FORMAT, to_transcript
from transect_site.support.limits import Limit
from transect_site.support.names import digest, run_slug
from transect_site.support.problems import Code, Problem

_RECORD = re.compile(rf'"type"\s*:\s*"({"|".join(map(re.escape, RECORD_TYPES))})"'.encode())


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the run of the file that starts with `head`, if it is OpenClaw telemetry."""
    typed = _RECORD.search(head)
    # The type of a long first record may lie beyond the head.
    if not typed and b"\n" in head.strip():
        return None
    last = read_piece(path, sha256)
    if last is None:
        if typed:
            require_records(path)
        return None
    earlier = earlier_pieces(last)
    pieces = in_order([*earlier, last])
    first, size = pieces[0], sum(piece.size for piece in pieces)
    Limit.RUN_BYTES.check(size)
    began = first.began and datetime.fromtimestamp(first.began, UTC)
    sample_id = f"{began:%Y%m%d-%H%M%S}" if began else first.origin[:8]
    candidate = Candidate(
        slug=run_slug(sample_id, 1, first.origin),
        origin=first.origin,
        family=FORMAT,
        sample_id=sample_id,
        epoch=1,
        fingerprint=digest([piece.sha256 for piece in pieces]) if earlier else last.sha256,
        recency=size,
    )
    return Log(
        path,
        sha256,
        FORMAT,
        [candidate],
        lambda: nullcontext(lambda run: _read(pieces, run)),
        parts=tuple(piece.path for piece in earlier),
    )


def _read(pieces: list[Piece], run: Candidate) -> Recording:
    telemetry = read_telemetry([piece.path for piece in pieces])
    for before, after in pairwise(pieces):
        if before.age - after.age > 1:
            detail = f"What was rotated between this and {before.path.name} is missing."
            telemetry.problems.append(Problem.of(Code.LOG_INCOMPLETE, after.path.name, detail))
    try:
        return to_transcript(telemetry, run)
    except (AttributeError, TypeError) as error:
        raise ValueError("a message is not as the plugin writes it") from error
