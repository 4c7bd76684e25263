"""Having Scout run a layer's scanner, and reading its results as rows on turns."""

import json
import re
import sysconfig
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
from inspect_scout import Transcript, TranscriptContent, TranscriptInfo

from transect_site.judging.judges import in_order
from transect_site.layers.layer import Layer
from transect_site.layers.tables import as_frame, is_placed, places
from transect_site.run import Placed, Run
from transect_site.scout.cohort import ITEM, JUDGING
from transect_site.scout.context import BENCH, Bench
from transect_site.scout.running import result_rows, run_scan
from transect_site.scout.transcripts import RunTranscript, wants_run_alone
from transect_site.sources import whole
from transect_site.support.text import clip
from transect_site.tables.layers import JudgedItem, Judging

_COLUMNS = (
    *("value", "value_type", "label", "answer", "explanation", "metadata", "scan_error"),
    *("input_ids", "message_references", "event_references"),
)
_RUNS_AT_ONCE = 2
_LIBRARIES = rf"-packages|transect_site|{re.escape(sysconfig.get_path('stdlib'))}"
_OWN_LINE = re.compile(rf'File "((?!.*(?:{_LIBRARIES})\W)[^"]+)", line (\d+)')

Row = dict[str, Any]


@dataclass
class Findings:
    """What a scanner found in one run."""

    rows: list[Row] = field(default_factory=list)
    places: Mapping[str, Placed] = field(default_factory=dict)
    """By the id of a message or an event."""
    error: str | None = None

    def read(self, run: Run) -> tuple[pd.DataFrame, Judging | None]:
        """A row for each result, in the order of the turns, and what lay behind any labels."""
        known = {f"{turn.lane}/{turn.lane_turn}": turn for turn in run.turns} | dict(self.places)
        rows = [row for scanned in self.rows for row in _flattened(scanned, known)]
        frame = as_frame(rows, run.transcript_id)
        where = places(frame, run) if is_placed(frame) else [None] * len(frame)
        # Scout records results as they finish.
        turns: dict[object, int] = {(turn.lane, turn.lane_turn): turn.order for turn in run.turns}
        order = sorted(range(len(rows)), key=lambda n: (turns.get(where[n], -1), rows[n]["_id"]))
        frame, where = frame.iloc[order].reset_index(drop=True), [where[n] for n in order]
        results = frame.drop(columns=["_id", ITEM, JUDGING], errors="ignore")
        if ITEM not in frame:
            return results, None
        windows = [Judging.model_validate(shared) for shared in frame[JUDGING].dropna()]
        items = [
            JudgedItem.model_validate(
                item | dict(zip(("lane", "lane_turn"), place or (), strict=False))
            )
            for item, place in zip(frame[ITEM], where, strict=True)
            if isinstance(item, dict)
        ]
        calls = in_order(call for window in windows for call in window.calls)
        judging = windows[0].model_copy(update={"items": tuple(items), "calls": calls})
        return results.drop(columns="value", errors="ignore"), judging


def scan_layer(
    layer: Layer,
    bench: Bench,
    infos: Sequence[TranscriptInfo],
    from_log: Callable[[str], Transcript],
    folder: Path,
    model: Any,
) -> dict[str, Findings]:
    """Scan the runs that the bench has, by transcript id. `model` serves Scout's own scanners."""
    found = {info.transcript_id: Findings() for info in infos}

    def read(transcript_id: str, content: TranscriptContent) -> Transcript:
        run = bench.run(transcript_id)
        assert run
        if wants_run_alone(content):
            return RunTranscript.of(run)
        transcript = whole.whole_transcript(from_log(transcript_id), content.timeline is not None)
        found[transcript_id].places = whole.places(transcript, run)
        return transcript

    token = BENCH.set(bench)
    try:
        scanners: Any = {layer.name: layer.scanner}
        at_once = (
            max(j.settings.max_connections for j in bench.judges.values())
            if bench.judges
            else _RUNS_AT_ONCE
        )
        status = run_scan(scanners, infos, read, folder, at_once, model)
    finally:
        BENCH.reset(token)
    for row in result_rows(status, layer.name, _COLUMNS):
        found[row["transcript_id"]].rows.append(row)
    for error in status.errors:
        cause = clip(error.error, 400).rstrip(".")
        lines = _OWN_LINE.findall(error.traceback)[-1:]
        where = "".join(f", at {PurePath(file).name}, line {line}" for file, line in lines)
        found[error.transcript_id].error = f"Its scanner failed: {cause}{where}."
    return found


def _flattened(scanned: Row, known: Mapping[str, Placed]) -> Iterator[Row]:
    """A dict's keys become columns, and a list of dicts or of results becomes rows."""
    ids = json.loads(scanned["input_ids"])
    value = _value(scanned["value"], scanned["value_type"])
    references = [
        *json.loads(scanned["message_references"]),
        *json.loads(scanned["event_references"]),
    ]
    own = {"value": value, "metadata": json.loads(scanned["metadata"]), "references": references}
    results = value if scanned["value_type"] == "resultset" else [scanned | own]
    for number, result in enumerate(results):
        metadata, value = result.get("metadata") or {}, result.get("value")
        cited = [reference["id"] for reference in result.get("references") or ()]
        sources = [*cited, metadata.get("message_id", ""), *ids]
        item = next((known[source] for source in sources if source in known), None)
        said = {k: result.get(k) for k in ("label", "answer", "explanation")}
        said = {
            k: v for k, v in said.items() if v is not None or (ITEM in metadata and k != "answer")
        }
        many = isinstance(value, list) and all(isinstance(part, dict) for part in value)
        for part in value if many else [value if isinstance(value, dict) else {"value": value}]:  # type: ignore[union-attr]
            row = {k: v for k, v in (said | metadata | part).items() if k != "transcript_id"}
            place = {} if item is None or row.keys() & item.place.keys() else item.place
            yield {**place, **row, "_id": f"{ids[0]} {number:06}"}


def _value(stored: Any, kind: str) -> Any:
    """Scout keeps the values of a scanner that gives several types as text."""
    if not isinstance(stored, str) or kind == "string":
        return stored
    return json.loads(stored.lower() if kind == "boolean" else stored)
