"""A file of a Scout transcript database, read by its documented schema.

Scout's own reader takes a whole folder, not a file, and is asynchronous.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile, read_schema

from transect_site.sources.base import Candidate, Log, Reader, Recording
from transect_site.sources.jsonl import Record
from transect_site.sources.scout_db.rows import FORMAT, native_id, scores_of, to_recording
from transect_site.support.limits import Limit
from transect_site.support.names import digest, run_slug

PARQUET = b"PAR1"
_SCAN_FILES = ("_scan.json", "_summary.json", "_errors.jsonl")

Place = tuple[int, int]
"""A row group, and a row in it."""


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the runs of the file that starts with `head`, if it holds Scout transcripts."""
    if not head.startswith(PARQUET):
        return None
    schema = read_schema(path)
    texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
    places: dict[str, Place] = {}
    log = partial(Log, path, sha256, FORMAT, open=partial(_open, path, places))
    if {"scan_id", "scanner_name"} <= texts:
        # A scan's results often lie beside the database. They hold no run, and are no fault.
        return log([], parts=tuple(path.with_name(name) for name in _SCAN_FILES))
    if "transcript_id" not in schema.names or not texts & {"messages", "events"}:
        return None
    candidates = []
    with ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            for number, batch in enumerate(_row_group(file, group).to_batches(max_chunksize=1)):
                candidates.append(_candidate(*batch.to_pylist()))
                places[candidates[-1].fingerprint] = group, number
    return log(candidates)


def _row_group(file: ParquetFile, group: int) -> pa.Table:
    """Read a row group, the least that Parquet can unpack, if it is within the size limit."""
    Limit.RUN_BYTES.check(file.metadata.row_group(group).total_byte_size)
    return file.read_row_group(group)


def _candidate(row: Record) -> Candidate:
    transcript_id, repeat = str(row["transcript_id"]), row.get("task_repeat")
    task_id = row.get("task_id")
    sample_id = transcript_id if task_id in (None, "") else str(task_id)
    epoch = 1 if repeat is None else int(repeat)
    source = [str(row.get(name)) for name in ("source_id", "task_set", "agent", "model")]
    # A file's columns are those of any of its rows, so the empty ones say nothing of this one.
    content = repr(sorted((name, cell) for name, cell in row.items() if cell is not None)).encode()
    return Candidate(
        slug=run_slug(sample_id, epoch, (source, transcript_id)),
        # Traces share their task id, which is a function's name, without being its epochs.
        origin=digest(source, transcript_id if repeat is None else None),
        family=str(row.get("task_set") or "").rpartition("/")[2] or FORMAT,
        sample_id=sample_id,
        epoch=epoch,
        fingerprint=hashlib.sha256(content).hexdigest(),
        recency=len(content),
        scores=scores_of(row),
        native_id=native_id(row),
    )


@contextmanager
def _open(path: Path, places: dict[str, Place]) -> Iterator[Reader]:
    with ParquetFile(path) as file:
        row_group = lru_cache(maxsize=1)(partial(_row_group, file))

        def read(run: Candidate) -> Recording:
            group, number = places[run.fingerprint]
            (row,) = row_group(group).slice(number, 1).to_pylist()
            return to_recording(row, run)

        yield read
