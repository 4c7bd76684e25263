"""Taking rows out of scans, whether `results.py` or Scout itself wrote them."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from transect_site.scout.results import NOTHING_FOUND, SCAN_DRAFT
from transect_site.support.files import replacing, write_atomically

IsUnwanted = Callable[[str, str, datetime, str], bool]
"""Takes a transcript's id, a scan's folder name and time, and a scanner's name."""


@dataclass(frozen=True)
class ScanDeletion:
    """What is to go from one scan."""

    folder: Path
    rows: dict[str, set[str]]
    """The ids of the transcripts whose rows go, by scanner."""
    remaining: set[str]
    """The ids of the transcripts that keep a row. If there is none, the whole scan goes."""
    size: int
    """Bytes, on the assumption that all of a file's rows are of one size."""


def plan_deletions(scans: Path, is_unwanted: IsUnwanted) -> Iterator[ScanDeletion]:
    for spec_file in sorted(scans.glob("*/_scan.json")):
        folder, spec = spec_file.parent, json.loads(spec_file.read_bytes())
        time = datetime.fromisoformat(spec["timestamp"]).astimezone()
        # A transcript that is listed without rows is still named here, and may be in the errors.
        listed = set(_transcripts(spec))
        rows, remaining, size = {}, set[str](), 0
        for scanner in spec["scanners"]:
            file = folder / f"{scanner}.parquet"
            ids = _column(file, "transcript_id") if file.is_file() else []
            gone = {one for one in {*ids, *listed} if is_unwanted(one, folder.name, time, scanner)}
            rows[scanner] = gone
            remaining |= set(ids) - gone
            if deleted := sum(one in gone for one in ids):
                size += file.stat().st_size * deleted // len(ids)
        if size or (listed - remaining) & set().union(*rows.values()):
            yield ScanDeletion(folder, rows, remaining, size)


def delete_rows(deletion: ScanDeletion) -> None:
    """The list of transcripts changes last, so that a later plan finds what a kill left."""
    folder = deletion.folder
    if not deletion.remaining:
        draft = folder.parent.with_name(SCAN_DRAFT)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(folder.rename(draft))
        return
    if (errors := folder / "_errors.jsonl").is_file():
        kept = (
            line
            for line in errors.read_bytes().splitlines(keepends=True)
            if (error := json.loads(line))["transcript_id"] not in deletion.rows[error["scanner"]]
        )
        write_atomically(errors, b"".join(kept))
    counts = {}
    for scanner, ids in deletion.rows.items():
        if ids and (file := folder / f"{scanner}.parquet").is_file():
            _filter_rows(file, ids)
            counts[scanner] = _counts(file)
    if (summary_file := folder / "_summary.json").is_file():
        summary = json.loads(summary_file.read_bytes())
        for scanner, counted in summary["scanners"].items():
            counted |= counts.get(scanner, {})
        write_atomically(summary_file, json.dumps(summary).encode())
    spec = json.loads((folder / "_scan.json").read_bytes())
    for transcript_id in _transcripts(spec).keys() - deletion.remaining:
        del _transcripts(spec)[transcript_id]
    write_atomically(folder / "_scan.json", json.dumps(spec).encode())


def _transcripts(spec: dict[str, Any]) -> dict[str, str | None]:
    """Scout leaves them out of a scan that was stopped before it had listed them."""
    return (spec.get("transcripts") or {}).get("transcript_ids", {})  # type: ignore[no-any-return]


def _column(file: Path, name: str) -> list[Any]:
    with parquet.ParquetFile(file) as table:
        return list(table.read([name])[name].to_pylist())


def _filter_rows(file: Path, unwanted: set[str]) -> None:
    with (
        replacing(file) as draft,
        parquet.ParquetFile(file) as old,
        parquet.ParquetWriter(draft, old.schema_arrow, compression="zstd") as new,
    ):
        for group in map(old.read_row_group, range(old.num_row_groups)):
            wanted = [one not in unwanted for one in group["transcript_id"].to_pylist()]
            if any(wanted):
                new.write_table(group.filter(pa.array(wanted)))


def _counts(file: Path) -> dict[str, int]:
    """The numbers that Scout's summary has for a scanner."""
    results = 0
    for value, kind in zip(_column(file, "value"), _column(file, "value_type"), strict=True):
        if kind == "resultset":
            results += sum(bool(result.get("value")) for result in json.loads(value))
        elif value not in NOTHING_FOUND:
            results += 1
    errors = sum(error is not None for error in _column(file, "scan_error"))
    return {"scans": len(set(_column(file, "transcript_id"))), "results": results, "errors": errors}
