"""The rows that the three panels draw."""

import pandas as pd

from transect_site import Component, Run

from . import charts

_MOST_FILES = 6
_MOST_NAMED_SESSIONS = 14
_ROW, _TRACK = 13, 44
"""Heights in pixels, of a named session's row and of a file's track."""
_STRIP = 8 * _ROW
"""The height that sessions are packed into when they are too many to name."""
_PLACE = ["lane", "session", "lane_turn", "turn", "order"]


def agents(rows: pd.DataFrame, prefix: str = "") -> "pd.Series[str]":
    """The name to show for each row: its session's in the main lane, and else its lane's id."""
    lane, session = rows[f"{prefix}lane"], rows[f"{prefix}session"]
    return session.where(lane == "main", lane)


def tracks(run: Run, records: pd.DataFrame, sessions: pd.DataFrame) -> Component:
    kinds = ("First agent", "Other agents") if run.peers else ("Orchestrator", "Sub-agents")

    def named(rows: pd.DataFrame) -> pd.DataFrame:
        kind = (rows["lane"] == "main").map({True: kinds[0], False: kinds[1]})
        return rows.assign(agent=agents(rows), kind=kind)

    sessions, names, top = _strip(named(sessions))
    most = records.groupby("path", sort=False).size().nlargest(_MOST_FILES, keep="last").index
    shown = named(records[records["path"].isin(most)])
    y = {path: top + _TRACK * n for n, path in enumerate(shown["path"].unique(), 1)}
    shown = shown.assign(y=shown["path"].map(y), size=48 if len(shown) < 60 else 20)
    files = shown.groupby(["path", "y"], as_index=False).agg(
        order=("writer_order", "min"), last_order=("order", "max")
    )
    writes = shown.assign(**{column: shown[f"writer_{column}"] for column in _PLACE})
    # Longer arcs rise higher, so that those from one write stay apart.
    length = (shown["order"] - shown["writer_order"]).astype(float)
    rise = (8 + (_TRACK - 16) * (length / max(length.max(), 1)) ** 0.5).round(1)
    mark = ["path", "agent", "kind", "y", "size", "lane", "lane_turn", "order"]
    data = {
        "names": pd.DataFrame(
            [(name, at, "var(--ts-muted)") for name, at in names]
            + [(path, at, "var(--ts-ink)") for path, at in y.items()],
            columns=["name", "y", "ink"],
        ),
        "sessions": sessions,
        "files": files,
        "arcs": shown[["record", "kind", "writer_order", "order", "y"]].assign(rise=rise),
        "writes": named(writes)[mark].drop_duplicates(),
        "reads": shown[[*mark, "purpose"]],
    }
    title = "A. Sessions and the most shared files: from a write (open) to its reads (filled)"
    chart = charts.tracks(top + _TRACK * len(y) + _ROW, kinds)
    return Component(chart, title=title, data=data, wide=True)


def _strip(sessions: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[str, float]], int]:
    """Give each session its `y`. Also return the rows' labels and their total height."""
    if len(sessions) <= _MOST_NAMED_SESSIONS:
        y = [_ROW * (n + 0.5) for n in range(len(sessions))]
        names = list(zip(sessions["agent"], y, strict=True))
        return sessions.assign(y=y, thickness=6), names, _ROW * len(sessions)
    sessions = sessions.sort_values("lane", key=lambda lanes: lanes != "main", kind="stable")
    rows = _packed(sessions)
    step = min(_ROW, _STRIP / (max(rows) + 1))
    sessions = sessions.assign(y=[step * (row + 0.5) for row in rows], thickness=step / 2)
    groups = sessions.groupby("kind")["y"]
    names = [(f"{kind} ({len(y)})", (y.min() + y.max()) / 2) for kind, y in groups]
    return sessions, names, round(step * (max(rows) + 1))


def _packed(sessions: pd.DataFrame) -> list[int]:
    """Each session's row: the first of its kind that has room."""
    margin = sessions["last_order"].max() / 100
    ends: list[tuple[str, float]] = []
    rows = []
    for kind, start, end in sessions[["kind", "order", "last_order"]].itertuples(index=False):
        free = (n for n, (of, last) in enumerate(ends) if of == kind and last + margin < start)
        rows.append(row := next(free, len(ends)))
        ends[row : row + 1] = [(kind, end)]
    return rows


def locations(records: pd.DataFrame) -> Component:
    paths = records.groupby("path").size().reset_index(name="records")
    return Component(charts.locations(), title="B. Records by folder", data={"paths": paths})


def purposes(records: pd.DataFrame) -> Component:
    labels = records.assign(
        purpose=records["purpose"].str.capitalize(),
        source=records["purpose_source"].fillna("none").str.capitalize(),
    )
    counts = labels.groupby(["purpose", "source"]).size().reset_index(name="records")
    sources = tuple(s for s in ("Rule", "Judge", "None") if s in set(counts["source"]))
    title = "C. Records by inferred purpose"
    return Component(charts.purposes(sources), title=title, data={"purposes": counts})
