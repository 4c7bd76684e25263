"""Writing what a command found as a Scout scan, for `scout view` and `scan_results_df`.

A scan is a folder with a Parquet file for each scanner. Writing it ourselves spares each run the
25 ms that Scout takes for each scanner, and every process the seconds that importing Scout takes.
The tests read it back with Scout, whose version is bounded.
"""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import shortuuid
from pyarrow.parquet import ParquetWriter

from transect_site.run import Run
from transect_site.spec.questions import QUESTION_SCANNER
from transect_site.store.records import Scan
from transect_site.support.text import as_text
from transect_site.tables.answers import PHASES, ROLES, SUMMARY, SUMMARY_SCANNER
from transect_site.tables.run_tables import Tables

MEASURING_SCANNERS = {
    "token_timeline": ("token_timeline", "lane_activity", "subagents", "tool_calls", "checks"),
    "context_flush": ("flushes",),
    "human_intervention": ("interventions", "prompt_spans"),
    "eval_setup": ("transcript_info", "fields", "files_changed", "signals", "signal_coverage"),
}
"""The tables that Scout shows under each scanner's name. The names are the paper's."""

_JUDGING_SCANNERS = {
    "decision_phases": (PHASES, ("phases", "phase_turns", "phase_turn_votes", "turn_groups")),
    "subagent_classification": (ROLES, ("subagents", "subagent_votes")),
    SUMMARY_SCANNER: (SUMMARY, ("summary_sentences",)),
}
_QUESTION_TABLES = ("answers", "answer_votes", "evidence")
_SHARED_TABLES = ("label_definitions", "verifier_reviews", "judge_calls")

_FACTS = ("source_type", "task_set", "task_id", "agent", "model")
_EMPTY_JSON = {
    **dict.fromkeys(("transcript_metadata", "scan_metadata", "scanner_params"), "{}"),
    **dict.fromkeys(("metadata", "scan_model_usage"), "{}"),
    **dict.fromkeys(("scan_tags", "message_references", "event_references", "scan_events"), "[]"),
}
_TEXT_COLUMNS = (
    *("transcript_id", "transcript_source_uri", *(f"transcript_{name}" for name in _FACTS)),
    *("scan_id", "scanner_key", "scanner_name", "input_type", "input_ids", "input", "input_data"),
    *("uuid", "label", "value", "value_type", "answer", "explanation", "timestamp"),
    *("scan_error", "scan_error_traceback", "scan_error_type", *_EMPTY_JSON),
)
_SCHEMA = pa.schema(
    dict.fromkeys(_TEXT_COLUMNS, pa.large_string())
    | dict.fromkeys(("transcript_task_repeat", "scanner_version", "scan_total_tokens"), pa.int64())
)
_ROWS_IN_A_GROUP = 100

SCAN_DRAFT = ".scan-draft"
"""A folder beside the scans, for one that is being written or deleted."""
NOTHING_FOUND = (None, "", "{}", "[]", "false", "0")
"""The values that Scout's summary does not count as results."""

ResultRow = dict[str, Any]
"""A row of a scanner's Parquet file."""


def transcript_facts(run: Run) -> dict[str, Any]:
    """The fields of Scout's `TranscriptInfo` for a run."""
    return {
        "transcript_id": run.transcript_id,
        "source_type": "eval_log" if run.format == "inspect" else run.format,
        "task_set": run.task,
        "task_id": run.sample_id,
        "task_repeat": run.epoch,
        "agent": run.agent,
        "model": run.model,
    }


def scanner_value(scanner: str, tables: Tables) -> dict[str, Any]:
    """All of a scanner's rows as one value. A result for each would load 25 times slower."""
    if scanner in MEASURING_SCANNERS:
        own = set(MEASURING_SCANNERS[scanner])
    else:
        of_question = scanner.removeprefix(QUESTION_SCANNER), _QUESTION_TABLES
        surface, names = _JUDGING_SCANNERS.get(scanner, of_question)
        own = {*names, *_SHARED_TABLES}
        shared = {
            name: tuple(row for row in getattr(tables, name) if row.surface == surface)
            for name in _SHARED_TABLES
        }
        answers = {
            name: tuple(row for row in getattr(tables, name) if row.question == surface)
            for name in _QUESTION_TABLES
        }
        tables = tables.model_copy(update=shared | answers)
    return tables.model_dump(mode="json", include=own, exclude_defaults=True)


def result_row(run: Run, scanner: str, value: Any, error: str | None = None) -> ResultRow:
    """The row that Scout would record for a result about a whole run."""
    facts = transcript_facts(run)
    return _EMPTY_JSON | {
        "transcript_id": run.transcript_id,
        **{f"transcript_{name}": facts[name] for name in (*_FACTS, "task_repeat")},
        "scanner_key": scanner,
        "scanner_name": f"transect_site/{scanner}",
        "scanner_version": 0,
        "input_type": "transcript",
        "input_ids": json.dumps([run.transcript_id]),
        "input": json.dumps(facts | {"metadata": {}, "messages": [], "events": []}),
        "uuid": shortuuid.uuid(),
        "value": None if error else json.dumps(value),
        "value_type": "null" if error else "array" if isinstance(value, list) else "object",
        "scan_error": error,
        "scan_total_tokens": 0,
    }


@contextmanager
def writing_scan(scans: Path, scan: Scan, name: str) -> Iterator[Callable[[str, ResultRow], None]]:
    """Yield a function that takes a row, and the log in which `scout view` finds its transcript.

    The scan appears in `scans` whole or not at all. The caller holds the store's lock.
    """
    draft = scans.with_name(SCAN_DRAFT)
    shutil.rmtree(draft, ignore_errors=True)
    about = {"scan_id": scan.id, "timestamp": scan.time.isoformat()}
    files: dict[str, ParquetWriter] = {}
    waiting: dict[str, list[ResultRow]] = defaultdict(list)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    logs: dict[str, str] = {}

    def flush(scanner: str) -> None:
        if scanner not in files:
            draft.mkdir(parents=True, exist_ok=True)
            path = draft / f"{scanner}.parquet"
            files[scanner] = ParquetWriter(path, _SCHEMA, compression="zstd")
        files[scanner].write_table(pa.Table.from_pylist(waiting.pop(scanner), _SCHEMA))

    def add(log: str, row: ResultRow) -> None:
        scanner, text = row["scanner_key"], None if row["value"] is None else as_text(row["value"])
        waiting[scanner].append(row | about | {"transcript_source_uri": log, "value": text})
        logs[row["transcript_id"]] = log
        found = text not in NOTHING_FOUND
        counts[scanner].update(scans=1, results=found, errors=bool(row["scan_error"]))
        if len(waiting[scanner]) == _ROWS_IN_A_GROUP:
            flush(scanner)

    yield add
    if not logs:
        return
    for scanner in list(waiting):
        flush(scanner)
    for file in files.values():
        file.close()
    spec = about | {
        "scan_name": name,
        "packages": {key.replace("-", "_"): v for key, v in scan.versions.items()},
        "transcripts": {"type": "eval_log", "transcript_ids": logs},
        "scanners": {scanner: {"name": scanner} for scanner in files},
    }
    (draft / "_scan.json").write_bytes(json.dumps(spec).encode())
    summary = {"complete": True, "scanners": counts}
    (draft / "_summary.json").write_bytes(json.dumps(summary).encode())
    (draft / "_errors.jsonl").touch()
    scans.mkdir(exist_ok=True)
    draft.rename(scans / scan.folder)
