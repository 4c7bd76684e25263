"""OpenClaw's telemetry-hal JSONL. A file is one run."""

import re
from contextlib import nullcontext
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from transect_site.names import digest, run_slug
from transect_site.sources.base import Candidate, Log
from transect_site.sources.jsonl import read_records
from transect_site.sources.openclaw.events import FORMAT, to_transcript
from transect_site.sources.openclaw.telemetry import read_telemetry, time_of

_RECORD = re.compile(
    rb'"type"\s*:\s*"(agent\.(start|end)|tool\.(start|end)|message\.in|llm\.usage)"'
)
_OPENING_RECORDS = 50


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the run of the file that starts with `head`, if it is OpenClaw telemetry."""
    if not _RECORD.search(head):
        return None
    # The file has no run id. Its first records stay the same as it grows, but they tell two
    # runs of one task apart only once they include a time.
    opening, began = [], None
    for record in islice(read_records(path, []), _OPENING_RECORDS):
        opening.append(record)
        timed = (record, *(record.get("messages") or [])[:1])
        if began := next(filter(None, map(time_of, timed)), None):
            break
    if not opening:
        raise ValueError("no line of it is a whole JSON object")
    origin = digest(opening)
    sample_id = f"{datetime.fromtimestamp(began, UTC):%Y%m%d-%H%M%S}" if began else origin[:8]
    candidate = Candidate(
        slug=run_slug(sample_id, 1, origin),
        origin=origin,
        family=FORMAT,
        sample_id=sample_id,
        epoch=1,
        fingerprint=sha256,
        recency=path.stat().st_size,
    )
    return Log(
        path,
        sha256,
        FORMAT,
        [candidate],
        lambda: nullcontext(lambda run: to_transcript(read_telemetry(path), run)),
    )
