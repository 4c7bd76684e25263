"""The Altair charts. Each is built once for a site, and a page adds its own rows by name."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import altair as alt

from transect_site.pages.charts.converter import convert
from transect_site.support.files import shipped

_INK = "var(--ts-ink)"
_MUTED = "var(--ts-muted)"
_RULE = "var(--ts-rule)"

_SHORT = "datum.value % 1 ? '' : replace(format(datum.value, '~s'), 'G', 'B')"
_ANY_NUMBER = "format(datum.value, abs(datum.value) < 1000 ? '~r' : '~s')"

_ROWS = alt.NamedData("rows")
_GRID_ONLY: dict[str, Any] = {"labels": False, "ticks": False, "domain": False, "title": None}
_COLOUR = alt.Color("colour:N", scale=None)
_FILL = alt.Fill("fill:N", scale=None)
_STROKE = alt.Stroke("colour:N", scale=None)


def _x(field: str, **axis: Any) -> alt.X:
    """Every lane takes its domain from one signal, which is how they share a zoom."""
    scale = alt.Scale(domain=alt.ExprRef("window"), nice=False, zero=False)
    # With no more ticks than units, no step is a fraction of a turn.
    count = "wholeNumbers ? clamp(floor(span(window)), 1, tickCount) : tickCount"
    drawn = alt.Axis(tickCount=alt.ExprRef(count), **axis) if axis else None
    return alt.X(field, type="quantitative", scale=scale, axis=drawn)


def _y(field: str, scale: alt.Scale, **axis: Any) -> alt.Y:
    """The y axis carries the lane's name, in a gutter that is as wide for every lane."""
    gutter = alt.ExprRef("gutter")
    name: dict[str, Any] = {
        "title": "",
        "titleAngle": 0,
        "titleAlign": "left",
        "titleBaseline": "middle",
        "titleX": alt.ExprRef("-gutter"),
        "titleLimit": gutter,
        "titleColor": _INK,
        "titleFontWeight": 600,
        "domain": False,
        "ticks": False,
    }
    options = name | (axis or {"labels": False, "grid": False})
    return alt.Y(field, type="quantitative", scale=scale, axis=alt.Axis(**options))


def _unit_height(field: str) -> alt.Y:
    return _y(field, alt.Scale(domain=[1, 0]))


def _bars(**ticks: Any) -> Any:
    ticks |= {"tickCount": 2, "labelFlush": True, "labelOverlap": True, "labelSeparation": 3}
    heights = _y("y1", alt.Scale(zero=True, nice=False), **ticks)
    return (
        alt.Chart(_ROWS)
        .mark_rect(clip=True, aria=False)
        .encode(_x("x0", **_GRID_ONLY), alt.X2("x1"), heights, alt.Y2("y0"), _COLOUR)
        .encode(opacity=alt.Opacity("opacity:Q", scale=None))
    )


def _spans() -> Any:
    return (
        alt.Chart(_ROWS)
        .mark_rect(clip=True, aria=False, cornerRadius=1.5, strokeWidth=1)
        .encode(_x("x0", **_GRID_ONLY), alt.X2("x1"), _unit_height("y0"), alt.Y2("y1"))
        .encode(_FILL, _STROKE)
    )


def _band() -> Any:
    base = alt.Chart(_ROWS)
    opacity = alt.Opacity("opacity:Q", scale=None)
    pieces = base.mark_rect(clip=True, aria=False, strokeWidth=1, strokeDash=[3, 2]).encode(
        alt.X2("x1"), alt.Y2("y1"), _FILL, alt.Stroke("outline:N", scale=None), opacity
    )
    names = base.mark_text(
        align="left", baseline="top", dx=4, dy=7, fontSize=11, aria=False
    ).encode(alt.Text("name:N"), alt.Color("ink:N", scale=None))
    return alt.layer(pieces, names).encode(_x("x0"), _unit_height("y0"))


def _points() -> Any:
    return (
        alt.Chart(_ROWS)
        .mark_point(size=70, strokeWidth=1.6, opacity=1, aria=False)
        .encode(_x("x0"), _unit_height("y0"), _FILL, _STROKE, alt.Shape("shape:N", scale=None))
    )


def _ruler() -> Any:
    ruler = _x("x0", title="", grid=False, labelFlush=False, labelOverlap=True, format=",~f")
    return alt.Chart(_ROWS, height=1).mark_rule(aria=False).encode(ruler)


def _spend() -> Any:
    names = alt.Axis(title=None, ticks=False, domain=False, labelColor=_INK, labelLimit=170)
    base = alt.Chart(_ROWS).encode(alt.Y("name:N", sort=None, axis=names.copy()))
    tokens = alt.X("x0:Q", axis=alt.Axis(labelExpr=_SHORT, tickCount=5, title=""))
    bars = base.mark_bar(height=13, aria=False).encode(tokens, alt.X2("x1"), _COLOUR)
    sums = base.mark_text(align="left", dx=4, color=_MUTED, aria=False).encode(
        x="x1:Q", text="sum:N"
    )
    return alt.layer(bars, sums)


def _dots(headroom: float, **names: Any) -> Any:
    """Each run as a dot, with its group's mean and interval. A row may hold several groups."""
    rows = alt.Axis(title=None, ticks=False, domain=False, labelColor=_INK, **names)
    written = f"_share ? format(datum.value, '.0%') : {_ANY_NUMBER}"
    values = alt.Axis(tickCount=4, title=None, labelExpr=written, labelFlush=False)
    within = alt.ExprRef(f"[-0.7 - {headroom}, _lanes - 0.3]")
    place = (
        alt.Y("row:N", sort=None, axis=rows, scale=alt.Scale(paddingInner=0, paddingOuter=0)),
        alt.YOffset("offset:Q", scale=alt.Scale(domain=within, nice=False, zero=False)),
    )
    runs, means = (alt.Chart(alt.NamedData(name)).encode(*place) for name in ("dots", "means"))
    across = alt.X("value:Q", axis=values)
    tick = "M-0.25,-1H0.25V1H-0.25Z"
    return alt.layer(
        runs.mark_circle(opacity=0.7, aria=False).encode(
            across, _COLOUR, alt.Size("size:Q", scale=None)
        ),
        means.mark_rule(color=_INK, strokeWidth=1.5, aria=False).encode(x="low:Q", x2="high:Q"),
        means.mark_point(
            shape=tick, size=240, stroke=_INK, strokeWidth=1.3, opacity=1, aria=False
        ).encode(across, alt.Fill("colour:N", scale=None)),
    )


def _dots_by_label() -> Any:
    return _dots(0, labelLimit=150, labelPadding=10, grid=True, tickBand="extent")


def _dots_by_group() -> Any:
    """A group's name stands over its row, since a model's would take half the width."""
    limit = alt.ExprRef("width")
    return _dots(0.7, labelAlign="left", labelPadding=-3, labelOffset=-12, labelLimit=limit)


def _legend() -> Any:
    """Placed in pixels. A page has its legend in HTML, but an exported chart needs its own.

    A row with no colour is the name of its line.
    """
    base = alt.Chart(_ROWS)
    marks = (
        base.transform_filter("datum.colour")
        .mark_point(size=70, strokeWidth=1.6, opacity=1, aria=False)
        .encode(_FILL, _STROKE, alt.Shape("shape:N", scale=None))
    )
    indent, weight = alt.ExprRef("datum.colour ? 9 : 0"), alt.ExprRef("datum.colour ? 400 : 600")
    names = base.mark_text(
        align="left", dx=indent, fontWeight=weight, fontSize=11, color=_INK, aria=False
    ).encode(alt.Text("name:N"))
    return alt.layer(marks, names).encode(
        alt.X("x:Q", scale=None, axis=None), alt.Y("y:Q", scale=None, axis=None)
    )


def _config() -> alt.Config:
    axis = alt.AxisConfig(
        labelColor=_MUTED,
        titleColor=_MUTED,
        titleFontWeight=400,
        labelFontSize=11,
        titleFontSize=12,
        labelPadding=4,
        titlePadding=6,
        gridColor=_RULE,
        domainColor=_MUTED,
        tickColor=_MUTED,
    )
    font = "Helvetica, Arial, sans-serif"
    view = alt.ViewConfig(stroke=None)
    # The rest is for layers' charts, whose text would otherwise be black in dark mode too.
    words: dict[str, Any] = {"labelColor": _INK, "titleColor": _MUTED}
    return alt.Config(
        axis=axis,
        view=view,
        background="transparent",
        font=font,
        legend=alt.LegendConfig(**words, labelFontSize=11),
        header=alt.HeaderConfig(**words),
        title=alt.TitleConfig(color=_INK, subtitleColor=_MUTED),
        text=alt.MarkConfig(color=_INK),
        rule=alt.MarkConfig(color=_INK),
    )


@cache
def chart_templates() -> dict[str, Any]:
    charts: dict[str, Callable[[], Any]] = {
        "bars": partial(_bars, tickMinStep=1, labelExpr=_SHORT),
        "values": partial(_bars, labelExpr=_ANY_NUMBER),
        "total": partial(_bars, labelExpr=_ANY_NUMBER),
        "spans": _spans,
        "points": _points,
        "band": _band,
        "strip": _band,
        "ruler": _ruler,
        "spend": _spend,
        "dotsByLabel": _dots_by_label,
        "dotsByGroup": _dots_by_group,
        "legend": _legend,
    }
    templates = {name: chart().to_dict() for name, chart in charts.items()}
    for template in templates.values():
        # A lane is not a whole chart; the page stacks those that a run has.
        del template["$schema"], template["config"]
    return {**templates, "config": _config().to_dict()}


@cache
def vega_script() -> str:
    """Vega, Vega-Lite and vega-embed, which would otherwise come from a CDN."""
    notices = shipped("theme/templates/charts/vega-notices.txt").read_text(encoding="utf-8")
    # This is the default snippet. Given one, vl-convert bundles without starting V8.
    snippet = "window.vegaEmbed = vegaEmbed; window.vega = vega; window.vegaLite = vegaLite;"
    bundle = convert("javascript_bundle", "the chart library", snippet=snippet).decode()
    # Unwrapped, the bundle leaks thousands of globals.
    return f"/*!\n{notices}*/\n(function () {{\n{bundle}\n}})();\n"
