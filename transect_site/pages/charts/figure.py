"""A run's timeline or spend as a figure for print, from the same templates as the page's."""

import copy
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from transect_site.pages.charts.axes import Extent, axes_of
from transect_site.pages.charts.converter import convert
from transect_site.pages.charts.templates import chart_templates
from transect_site.pages.charts.timeline import shares, timeline_data
from transect_site.pages.links import run_title
from transect_site.pages.numbers import compact
from transect_site.pages.run import spend
from transect_site.pages.view import RunView
from transect_site.support.files import shipped
from transect_site.support.names import MAIN
from transect_site.support.problems import Code, TransectError
from transect_site.tables.measured import Measure

FORMATS = ("svg", "png", "pdf")

_WIDTH = 860
_GUTTER = 130
_PNG_SCALE = 3
_PALE = 0.35
_CROSS = "M-0.8,-0.8L0.8,0.8M0.8,-0.8L-0.8,0.8"
_CHARACTER_PIXELS = 5.8

Json = dict[str, Any]
Lines = dict[str, list[Json]]
"""The keys of a legend, by the name of their line."""


@dataclass(frozen=True)
class FigureOptions:
    chart: Literal["timeline", "spend"] = "timeline"
    turns: range | None = None
    """Of the orchestrator."""
    axis: str = "turn"
    measure: Measure = "new_work"
    by: str | None = None


def _unavailable(setting: str, detail: str) -> TransectError:
    return TransectError(Code.SETTING_INVALID, setting, detail)


def figure(view: RunView, options: FigureOptions, form: str, marking: str) -> bytes:
    count = len(view.run.lane_turns[MAIN])
    if options.turns is not None and not (options.turns and options.turns[-1] < count):
        raise _unavailable("turns", f"This run's turns are 0 to {count - 1}.")
    parts, lines = (_timeline if options.chart == "timeline" else _spend)(view, options)
    title = f"{view.entry.family_name}: {run_title(view.entry)}"
    title += f", turns {options.turns[0]}–{options.turns[-1]}" if options.turns else ""
    info = view.tables.info
    notes = [marking, info.model, "Scripted: a mock model played out a script." * info.scripted]
    subtitle = [note for note in notes if note]
    heading = {"text": title, "subtitle": subtitle, "anchor": "start", "offset": 12}
    parts["vconcat"].append(_legend(lines))
    config = chart_templates()["config"] | {"background": "white"}
    spec = _in_light_colours({**parts, "title": heading, "spacing": 9, "config": config})
    size = {"scale": _PNG_SCALE} if form == "png" else {}
    return convert(f"vegalite_to_{form}", "figure", vl_spec=spec, allowed_base_urls=[], **size)


def _in_light_colours(spec: Json) -> str:
    css = shipped("theme/material/assets/transect/site.css").read_text(encoding="utf-8")
    # The light theme comes first.
    colours = dict(reversed(re.findall(r"(--ts-[\w-]+): (#\w+);", css)))
    return re.sub(r'"var\((--ts-[\w-]+)\)"', lambda name: f'"{colours[name[1]]}"', json.dumps(spec))


def _part(template: str, rows: list[Json], **size: float) -> Json:
    part = copy.deepcopy(chart_templates()[template])
    return {**part, "data": {"values": rows}, "width": _WIDTH, **size}


def _timeline(view: RunView, options: FigureOptions) -> tuple[Json, Lines]:
    data = timeline_data(view)
    if data is None:
        raise _unavailable("run", "It has no turns to plot.")
    axes = {axis.id: axis for axis in axes_of(view.run)}
    if options.axis not in axes:
        raise _unavailable("axis", f"This run has only {', '.join(axes)}.")
    axis = axes[options.axis]
    window = (
        axis.stretch(MAIN, options.turns[0], options.turns[-1]) if options.turns else axis.domain
    )
    lanes = []
    lines: Lines = defaultdict(list)
    for track in data["tracks"]:
        columns = track["rows"][axis.id]
        places = zip(columns["x0"], columns["x1"], strict=True)
        shown = [i for i, place in enumerate(places) if _in_view(*place, *window)]
        if not shown:
            continue
        rows = [_row(track, columns, i, window, options.measure) for i in shown]
        lane = _part(track["kind"], rows, height=columns["height"])
        measure = [options.measure.replace("_", " ")] * (
            options.measure in columns.get("values", ())
        )
        lane["encoding"]["y"]["axis"]["title"] = [track["title"], *measure]
        lanes.append(lane)
        if track["legend"]:
            used = sorted({columns["key"][i] for i in shown})
            lines[track["legend"]] += [track["keys"][key] for key in used]
    ruler = _part("ruler", [])
    ruler["encoding"]["x"]["axis"]["title"] = axis.title
    params = {
        "window": window,
        "gutter": _GUTTER,
        "tickCount": 9,
        "wholeNumbers": axis.whole_numbers,
    }
    named = [{"name": name, "value": value} for name, value in params.items()]
    return {"vconcat": [*lanes, ruler], "params": named}, lines


def _in_view(x0: float, x1: float, start: float, end: float) -> bool:
    """A stretch that only touches the edge is outside, and a point on the edge is inside."""
    return start <= x0 <= end if x0 == x1 else x1 > start and x0 < end


def _row(track: Json, columns: Json, i: int, window: Extent, measure: str) -> Json:
    pixel = (window[1] - window[0]) / _WIDTH
    x0 = max(columns["x0"][i], window[0])
    row = {"x0": x0, "x1": max(min(columns["x1"][i], window[1]), x0 + pixel)}
    if "values" in columns:
        heights = columns["values"].get(measure) or next(iter(columns["values"].values()))
        colour, strength = track["keys"][0]["colour"], _PALE if track["kind"] == "total" else 1
        return row | {"y0": 0, "y1": heights[i], "colour": colour, "opacity": strength}
    key, tier, opacity = track["keys"][columns["key"][i]], columns["row"][i], columns["opacity"][i]
    fits = (
        key["ink"]
        and opacity == 1
        and row["x1"] - x0 > (len(key["name"]) * _CHARACTER_PIXELS + 8) * pixel
    )
    top, bottom = {
        "points": (0.5, 0.5),
        "spans": ((tier + 0.17) / columns["tiers"], (tier + 0.83) / columns["tiers"]),
    }.get(track["kind"], (0, 1))
    written = {"name": key["name"] if fits else "", "ink": key["ink"] or key["colour"]}
    outline = key["colour"] if key["hollow"] else None
    return (
        row
        | _look(key)
        | written
        | {"y0": top, "y1": bottom, "opacity": opacity, "outline": outline}
    )


def _look(key: Json) -> Json:
    fill = "var(--ts-paper)" if key["hollow"] else key["colour"]
    return {"colour": key["colour"], "fill": fill, "shape": key["shape"].replace("cross", _CROSS)}


def _spend(view: RunView, options: FigureOptions) -> tuple[Json, Lines]:
    found = {b.id.removeprefix("tag-"): b for b in spend.breakdowns(view, options.turns)}
    by = options.by or next(iter(found))
    if by not in found:
        raise _unavailable("by", f"This run has only {', '.join(found)}.")
    data = spend.chart_data(found[by].charted, shares(view.run))
    bars = [(row["name"], row["values"][options.measure]) for row in data["rows"]]
    bars = [(name, [n or 0 for n in values]) for name, values in bars if values != [None, None]]
    if not bars:
        raise _unavailable("run", "Its log records no token counts.")
    rows = [
        {"name": name, "colour": key["colour"], "x0": x0, "x1": x1, "sum": label}
        for name, (own, delegated) in sorted(bars, key=lambda bar: -sum(bar[1]))
        for key, x0, x1, label in zip(
            data["keys"],
            (0, own),
            (own, own + delegated),
            ("", compact(own + delegated)),
            strict=True,
        )
    ]
    chart = _part("spend", rows, height=20 * len(bars), width=_WIDTH / 2)
    chart["layer"][0]["encoding"]["x"]["axis"]["title"] = (
        f"{options.measure.replace('_', ' ').capitalize()} (tokens), by {found[by].name}"
    )
    return {"vconcat": [chart]}, {"": data["keys"]}


def _legend(lines: Lines) -> Json:
    rows: list[Json] = []
    y = 8
    for name, keys in lines.items():
        x = 0.0
        rows += [{"x": -_GUTTER, "y": y, "name": name}] if name else []
        for key in keys:
            width = len(key["name"]) * _CHARACTER_PIXELS + 30
            x, y = (0, y + 18) if x and x + width > _WIDTH else (x, y)
            rows.append({"x": x + 5, "y": y, "name": key["name"], **_look(key)})
            x += width
        y += 18
    width = max((row["x"] for row in rows), default=1)
    return _part("legend", rows, height=max(y - 10, 1), width=width)
