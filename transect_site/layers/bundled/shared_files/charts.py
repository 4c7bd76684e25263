"""The three panels, without their rows. Each is built once, since building is slow.

Paths reach a chart whole, and it shortens them as it draws: redaction would miss part of one.
"""

from functools import cache
from typing import Any

import altair as alt

from .purpose import PURPOSES

_INK, _MUTED, _RULE, _PAPER = (f"var(--ts-{name})" for name in ("ink", "muted", "rule", "paper"))
_MOST_FOLDERS = 7
_NAMES: dict[str, Any] = {"title": None, "ticks": False, "domain": False, "labelColor": _INK}
_SHORTENED = "truncate(replace(%s, regexp('^.+((/[^/]+){2}/?)$'), '…$1'), 32, 'left')"


@cache
def tracks(height: int, kinds: tuple[str, str]) -> Any:
    """The chart of sessions and files. Rows give `y` in pixels, and arcs join writes to reads."""
    order = alt.Axis(title="Position in the log", grid=False, tickCount=8, tickMinStep=1)
    x = alt.X("order:Q", axis=order, scale=alt.Scale(nice=False, zero=False, padding=8))
    y = alt.Y("y:Q", scale=None, axis=None)
    colours = alt.Scale(domain=kinds, range=["var(--ts-own)", "var(--ts-delegated)"])
    legend = alt.Legend(title=None, orient="top", symbolOpacity=1)
    colour = alt.Color("kind:N", scale=colours, legend=legend)
    shape = alt.Shape("kind:N", scale=alt.Scale(domain=kinds, range=["square", "circle"]))

    def rows(name: str) -> Any:
        return alt.Chart(alt.NamedData(name)).encode(x, y)

    names = (
        alt.Chart(alt.NamedData("names"))
        .transform_calculate(short=_SHORTENED % "datum.name")
        .mark_text(x=0, align="right", dx=-6, fontSize=11)
        .encode(y, alt.Color("ink:N", scale=None), text="short:N", tooltip="name:N")
    )
    sessions = (
        rows("sessions")
        .mark_rule(strokeCap="round")
        .encode(colour, alt.StrokeWidth("thickness:Q", scale=None), x2="last_order:Q")
        .encode(tooltip="agent:N")
    )
    files = rows("files").mark_rule(color=_MUTED, opacity=0.5).encode(x2="last_order:Q")
    arcs = (
        rows("arcs")
        .transform_calculate(step="sequence(17)")
        .transform_flatten(["step"])
        .transform_calculate(
            order="lerp([datum.writer_order, datum.order], (1 - cos(datum.step * PI / 16)) / 2)",
            y="datum.y - datum.rise * sin(datum.step * PI / 16)",
        )
        .mark_line(strokeWidth=1, opacity=0.55, aria=False)
        .encode(colour, detail="record:N")
    )
    about = ["path:N", "agent:N", alt.Tooltip("lane_turn:Q", title="turn")]
    size = alt.Size("size:Q", scale=None)
    writes = (
        rows("writes")
        .mark_point(fill=_PAPER, strokeWidth=1.4, opacity=1, cursor="pointer")
        .encode(colour, shape, size, tooltip=about)
    )
    reads = (
        rows("reads")
        .mark_point(filled=True, opacity=1, cursor="pointer")
        .encode(colour, shape, size, tooltip=[*about, "purpose:N"])
    )
    layers = (sessions, files, arcs, writes, reads, names)
    return alt.layer(*layers, width="container", height=height)


@cache
def locations() -> Any:
    folders = (
        alt.Chart(alt.NamedData("paths"))
        .transform_calculate(folder="replace(datum.path, regexp('[^/]*$'), '') || './'")
        .transform_aggregate(records="sum(records)", groupby=["folder"])
        .transform_window(
            rank="row_number()",
            sort=[alt.SortField("records", "descending"), alt.SortField("folder")],
        )
        .transform_calculate(folder=f"datum.rank > {_MOST_FOLDERS} ? 'Elsewhere' : datum.folder")
        .transform_aggregate(total="sum(records)", rank="min(rank)", groupby=["folder"])
    )
    axis = alt.Axis(**_NAMES, labelExpr=_SHORTENED % "datum.label", labelLimit=0)
    y = alt.Y("folder:N", sort=alt.EncodingSortField("rank", op="min"), axis=axis)
    bars = folders.mark_bar(height=13, color="var(--ts-context)").encode(tooltip="folder:N")
    return _with_totals(bars.encode(_count("total"), y), folders.encode(_count("total"), y))


@cache
def purposes(sources: tuple[str, ...]) -> Any:
    palette = {"Rule": "var(--ts-compaction)", "Judge": "var(--ts-person)", "None": _MUTED}
    colours = alt.Scale(domain=sources, range=[palette[source] for source in sources])
    labels = alt.Scale(domain=[purpose.capitalize() for purpose in PURPOSES])
    y = alt.Y("purpose:N", scale=labels, axis=alt.Axis(**_NAMES))
    legend = alt.Legend(title="Labelled by", titleOrient="left", orient="bottom", offset=4)
    counts = alt.Chart(alt.NamedData("purposes")).encode(y)
    bars = counts.mark_bar(height=13).encode(
        _count("records"),
        alt.Color("source:N", scale=colours, legend=legend),
        tooltip=["purpose:N", "source:N", "records:Q"],
    )
    totals = counts.transform_aggregate(total="sum(records)", groupby=["purpose"])
    return _with_totals(bars, totals.encode(_count("total")))


def _count(field: str) -> alt.X:
    whole = "datum.value % 1 ? '' : format(datum.value, ',')"
    axis = alt.Axis(title="Records", tickCount=4, tickMinStep=1, labelExpr=whole)
    return alt.X(field, type="quantitative", axis=axis)


def _with_totals(bars: Any, totals: Any) -> Any:
    numbers = totals.mark_text(align="left", dx=4, color=_MUTED).encode(
        alt.Text("total:Q", format=",")
    )
    return alt.layer(bars, numbers, width="container", height=150)
