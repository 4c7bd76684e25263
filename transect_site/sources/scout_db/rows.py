"""Turning a row of the database into a `Recording`."""

import dataclasses
import json
from contextlib import suppress
from typing import Any

from inspect_ai import scorer
from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalSample, resolve_sample_events_data

from transect_site.run import Score
from transect_site.sources.base import AS_LOGGED, NO_TIME, Candidate, Extras, Recording
from transect_site.sources.jsonl import Record
from transect_site.sources.scores import read_score, read_scores
from transect_site.sources.scout_db.imported_events import repair_trace, turns_of

FORMAT = "scout"

_INSPECT = "eval_log"
_TRACERS = ("langsmith", "logfire", "phoenix", "weave")
_TEXTS = ("source_id", "source_uri", "date", "task_set", "agent", "model", "error", "limit")
_STANDARD = {
    *(field.name for field in dataclasses.fields(Recording)),
    *("agent_args", "model_options", "score", "score_explanation", "success", "message_count"),
    *("total_tokens", "trust_content", "messages_from", "timelines", "events_data"),
}


def scores_of(row: Record) -> tuple[Score, ...]:
    """A row's scores. The `score` column has only one, but an imported Inspect log has all."""
    if row.get("source_type") == _INSPECT and isinstance(named := _value(row, "scores"), dict):
        return read_scores({name: scorer.Score.model_construct(**named[name]) for name in named})
    value = row.get("success") if row.get("score") is None else _value(row, "score")
    explanation, success = row.get("score_explanation"), row.get("success")
    return () if value is None else (read_score("score", value, explanation, success),)


def native_id(row: Record) -> str | None:
    """The `Candidate.native_id` of the log that a row was imported from."""
    source, session = row.get("source_type"), row.get("source_id")
    if source == _INSPECT:
        return str(row["transcript_id"])
    # Scout makes a row of each part of such a run, and gives them all its session's id.
    return f"{source}/{session}" if source in ("claude_code", "atif") and session else None


def to_recording(row: Record, run: Candidate) -> Recording:
    sample, source = _content(row), row.get("source_type")
    events = sample.events
    if source in _TRACERS:
        repair_trace(events, source)
    recorded = events if source == _INSPECT else any(isinstance(e, ModelEvent) for e in events)
    if not recorded:
        events = turns_of(sample.messages, events, row.get("model"))
    setup: dict[str, Any] = {
        "agent": _values(row, "agent_args", "model_options"),
        "task": _values(row, "task_args"),
        "log": _values(row, "source_type", "source_id", "date"),
        "sample": _values(row, "target"),
    }
    if facts := _value(row, "sample_metadata"):
        setup["sample"]["metadata"] = facts
    metadata = _values(row, *(name for name in row if name not in _STANDARD))
    # Scout writes "" for an Inspect sample's absent error or limit.
    texts: Record = {name: str(row[name]) for name in _TEXTS if row.get(name)}
    return Recording(
        transcript_id=str(row["transcript_id"]),
        source_type=FORMAT,
        task_id=str(run.sample_id),
        task_repeat=run.epoch,
        total_time=row.get("total_time"),
        metadata=metadata,
        extras=Extras(setup, run.scores),
        messages=sample.messages,
        events=events,
        **texts,
    )


def _content(row: Record) -> EvalSample:
    """Parse a row's messages and events as Inspect parses a sample's, which resolves its pools."""
    names = ("messages", "events", "events_data")
    fields = {name: json.loads(row[name]) for name in names if row.get(name)}
    for event in fields.get("events", ()):
        # Inspect would put in the present, and Scout's imports put in the year 1.
        if str(event.get("timestamp") or "0001-").startswith("0001-"):
            event["timestamp"] = NO_TIME
        if str(event.get("completed")).startswith("0001-"):
            del event["completed"]
    fields |= {"id": 0, "epoch": 1, "input": "", "target": ""}
    return resolve_sample_events_data(EvalSample.model_validate(fields, context=AS_LOGGED))


def _value(row: Record, name: str) -> Any:
    """A cell's value. Scout stores lists and mappings as JSON, and other text as it is."""
    cell = row.get(name)
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(cell)
    return cell


def _values(row: Record, *names: str) -> Record:
    values = {name: _value(row, name) for name in names}
    return {name: value for name, value in values.items() if value not in (None, "", {})}
