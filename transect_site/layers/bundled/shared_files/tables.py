"""The layer's tables."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from transect_site import Context, Run
from transect_site.layers.bundled.typed_frame import typed_frame

from .purpose import UNCLEAR, by_rule
from .records import SharedRead, records_of
from .tools import Session, session_of, steps_of

if TYPE_CHECKING:
    from transect_site.run import Placed

_PLACE = {
    "lane": "string",
    "session": "string",
    **dict.fromkeys(("lane_turn", "turn", "model_turn", "order"), "Int64"),
}
_RECORD = {
    "record": "Int64",
    "path": "string",
    **_PLACE,
    **{f"writer_{column}": kind for column, kind in _PLACE.items()},
    **dict.fromkeys(("read_evidence", "write_evidence"), "string"),
    "path_inferred": "boolean",
    **dict.fromkeys(("purpose", "purpose_source"), "string"),
    **dict.fromkeys(("confidence", "judge_agreement"), "Float64"),
}
_UNPARSED = {**_PLACE, "tool": "string", "reason": "string"}
_SESSION = {**_PLACE, "last_order": "Int64"}


def tables(context: Context) -> dict[str, pd.DataFrame]:
    steps = steps_of(context.run)
    records = records_of(steps)
    purposes = _judged_purposes(context.results)
    for n, purpose in enumerate(by_rule(context.run, steps, records)):
        if purpose:
            purposes[n] = {"purpose": purpose, "purpose_source": "rule"}
    rows = (_row(n, record) | purposes.get(n, {}) for n, record in enumerate(records))
    unparsed = ({**_place(s.at), "tool": s.tool.name, "reason": s.gap} for s in steps if s.gap)
    sharing = {session_of(step.at) for record in records for step in (record.read, record.write)}
    return {
        "shared_files": typed_frame(rows, _RECORD),
        "unparsed": typed_frame(unparsed, _UNPARSED),
        "sessions": typed_frame(_activity(context.run, sharing), _SESSION),
    }


def _place(at: "Placed") -> dict[str, Any]:
    return {**at.place, "session": at.session, "order": at.order}


def _row(number: int, record: SharedRead) -> dict[str, Any]:
    return {
        "record": number,
        "path": str(record.path),
        **_place(record.read.at),
        **{f"writer_{column}": value for column, value in _place(record.write.at).items()},
        "read_evidence": record.read_by.evidence,
        "write_evidence": record.written_by.evidence,
        "path_inferred": record.inferred,
        "purpose": UNCLEAR,
    }


def _judged_purposes(results: pd.DataFrame) -> dict[int, dict[str, Any]]:
    return {
        row["record"]: {
            "purpose": row["label"],
            "purpose_source": "judge",
            "confidence": row["confidence"],
            "judge_agreement": row["judge_agreement"],
        }
        for row in results.to_dict("records")
        if pd.notna(row["label"])
    }


def _activity(run: Run, sessions: set[Session]) -> Iterable[dict[str, Any]]:
    """Where each of these sessions starts and ends."""
    rows: dict[Session, dict[str, Any]] = {}
    for at in sorted((*run.turns, *run.loose_tools), key=lambda at: at.order):
        if session_of(at) in sessions:
            rows.setdefault(session_of(at), _place(at))["last_order"] = at.order
    return rows.values()
