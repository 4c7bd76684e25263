"""The kinds of lane that a timeline can have, and their rows on one axis."""

import heapq
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from transect_site.pages.charts.axes import Axis, Extent
from transect_site.tables.measured import TOKEN_MEASURES

Kind = Literal["bars", "values", "total", "spans", "points", "band", "strip"]

_PIXELS_HIGH = {"bars": 56, "values": 40, "total": 32, "points": 14, "band": 24, "strip": 8}


@dataclass(frozen=True)
class LegendKey:
    """An entry of the legend. Its colour is any that CSS understands."""

    name: str
    colour: str
    shape: Literal["square", "circle", "diamond", "triangle-down", "cross"] = "square"
    hollow: bool = False
    ink: str | None = None
    """The colour of its name, where that is written on the mark."""
    href: str | None = None
    """The address of its definition, relative to the run's folder."""


@dataclass(frozen=True)
class Mark:
    """A point or a span."""

    extent: Extent
    key: LegendKey
    label: str
    target: str
    tier: int = 0
    """Spans that overlap lie in different tiers of their lane."""
    opacity: float = 1


@dataclass(frozen=True)
class Bar:
    extent: Extent
    target: str
    values: Mapping[str, float | None]
    """Its height under each measure that the track has."""


@dataclass(frozen=True)
class Track:
    id: str
    kind: Kind
    title: str
    rows: Callable[[Axis], Sequence[Mark] | Sequence[Bar]]
    keys: Sequence[LegendKey] = field(default_factory=list)
    """The legend's first keys, in order. Any others that the marks use follow them."""
    legend: bool = True
    """False where the track's name says all that a legend would."""
    joined: bool = False
    """True if a bar's value lasts until the next, so that no gap is drawn between them."""

    def to_json(self, axes: Iterable[Axis]) -> dict[str, Any] | None:
        """The track with its rows on each axis, or None if it has no rows."""
        rows = {axis.id: self.rows(axis) for axis in axes}
        if not any(rows.values()):
            return None
        used = (row.key for found in rows.values() for row in found if isinstance(row, Mark))
        keys = {key: index for index, key in enumerate(dict.fromkeys([*self.keys, *used]))}
        # Colours repeat between vocabularies, so each has its own line of the legend.
        line = self.title if any(key.ink for key in keys) else "Events"
        columns = {axis: _columns(self.kind, found, keys) for axis, found in rows.items()}
        measures = {name for found in columns.values() for name in found.get("values", ())}
        return {
            "id": self.id,
            "kind": self.kind,
            "title": self.title,
            "headings": {measure: self._heading(measure, measures) for measure in TOKEN_MEASURES},
            "legend": line if self.legend else None,
            "joined": self.joined,
            "keys": [asdict(key) for key in keys],
            "rows": columns,
        }

    def _heading(self, chosen: str, measures: set[str]) -> list[str]:
        """The lines of the lane's name. A lane that follows the chosen measure names it."""
        if chosen in measures:
            return [self.title, chosen.replace("_", " ")]
        # A long name gets two lines in a lane that is tall enough.
        wraps = self.kind in ("values", "total") and len(self.title) > 15
        if wraps and (lines := re.fullmatch(r"(.{1,15}) (.+)", self.title)):
            return list(lines.groups())
        return [self.title]


def _columns(kind: Kind, unsorted: Sequence[Any], keys: Mapping[LegendKey, int]) -> dict[str, Any]:
    """Turn rows into columns, which take a third of the space in JSON."""
    rows = sorted(unsorted, key=lambda row: row.extent)
    columns: dict[str, Any] = {
        "x0": [row.extent[0] for row in rows],
        "x1": [row.extent[1] for row in rows],
        "target": [row.target for row in rows],
    }
    if rows and isinstance(rows[0], Bar):
        columns["values"] = {name: [row.values[name] for row in rows] for name in rows[0].values}
    else:
        columns["key"] = [keys[row.key] for row in rows]
        columns["label"] = [row.label for row in rows]
        columns["opacity"] = [row.opacity for row in rows]
        columns["tier"] = [row.tier for row in rows]
    tiers = max(columns.get("tier", ()), default=0) + 1
    return columns | {"tiers": tiers, "height": _PIXELS_HIGH.get(kind, min(11 * tiers + 5, 120))}


def assign_tiers(extents: Sequence[Extent]) -> list[int]:
    """Give each span the first tier in which it overlaps no other."""
    tiers = [0] * len(extents)
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    for index in sorted(range(len(extents)), key=lambda i: extents[i][0]):
        start, end = extents[index]
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        tiers[index] = heapq.heappop(free) if free else len(busy)
        # A span with no length still needs a tier that the next one at that place avoids.
        heapq.heappush(busy, (max(end, start + 1e-9), tiers[index]))
    return tiers
