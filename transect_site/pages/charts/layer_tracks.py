"""The lanes that layers add to the timeline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from transect_site.pages.charts.axes import Axis, Extent
from transect_site.pages.charts.judged_tracks import UNLABELLED, key_of, strip_mark
from transect_site.pages.charts.tracks import Bar, LegendKey, Mark, Track, assign_tiers
from transect_site.pages.palette import Labels
from transect_site.support.names import turn_name, turn_target
from transect_site.support.text import clip
from transect_site.tables.layers import LaneBlock, LayerResult, Point

_COLOUR = "var(--ts-layer)"
_TEXT_LENGTH = 140


def layer_tracks(results: Sequence[LayerResult], palette: Mapping[str, Labels]) -> Iterator[Track]:
    """Bands come first, to lie beside that of the phases."""
    blocks = [
        (f"layer-{result.name}-{number}", block)
        for result in results
        for number, block in enumerate(result.blocks)
        if isinstance(block, LaneBlock)
    ]
    for name, block in sorted(blocks, key=lambda pair: pair[1].kind not in ("band", "strip")):
        if block.kind in ("values", "total"):
            keys = [LegendKey(block.title, _COLOUR)]
            bars, joined = partial(_bars, block), block.kind == "total"
            yield Track(name, block.kind, block.title, bars, keys, legend=False, joined=joined)
        elif block.kind == "strip":
            yield Track(name, "strip", block.title, partial(_strip, block), legend=False)
        else:
            lane = _LabelledLane(block, palette.get(block.scale))
            rows = {"band": lane.band, "spans": lane.spans, "marks": lane.marks}[block.kind]
            kind = "points" if block.kind == "marks" else block.kind
            yield Track(name, kind, block.title, rows, lane.legend)


def _target(point: Point) -> str:
    return turn_target(point.lane, point.lane_turn)


def _extent(axis: Axis, point: Point) -> Extent:
    turns = axis.run.lane_turns[point.lane]
    if point.lane_turn is not None:
        return axis.turn(turns[point.lane_turn])
    end = axis.turn(turns[-1])[1] if turns else axis.lane(axis.run.lane[point.lane])[1]
    return end, end


def _bars(block: LaneBlock, axis: Axis) -> list[Bar]:
    """Values that share a place are added, as a sub-agent's are on the orchestrator's axis."""
    places: dict[Extent, list[Point]] = {}
    for point in block.points:
        places.setdefault(_extent(axis, point), []).append(point)
    if block.kind == "values":
        return [
            Bar(extent, _target(points[0]), {"value": sum(p.value or 0 for p in points)})
            for extent, points in places.items()
        ]
    # The points hold running totals in the log's order, which need not be this axis's order.
    totals = [point.value or 0.0 for point in block.points]
    steps = {
        point: after - before
        for point, (before, after) in zip(block.points, pairwise([0.0, *totals]), strict=True)
    }
    ordered = sorted(places)
    starts = [start for start, _ in ordered]
    bars, total = [], 0.0
    for extent, (start, end) in zip(ordered, pairwise([*starts, axis.domain[1]]), strict=True):
        total += sum(steps[point] for point in places[extent])
        held = start, max(start, end)
        bars.append(Bar(held, _target(places[extent][0]), {"value": round(total, 9)}))
    return bars


def _stretches(points: Sequence[Point]) -> Iterator[tuple[Point, int, int]]:
    """Join a lane's consecutive turns that have the same label and value.

    Each stretch is given as its first point, its first turn and its last turn.
    """
    by_turn = {(p.lane, p.lane_turn): p for p in points if p.lane_turn is not None}

    def continues(point: Point, turn: int) -> bool:
        other = by_turn.get((point.lane, turn))
        return other is not None and (other.label, other.value) == (point.label, point.value)

    for (_, first), point in sorted(by_turn.items()):
        if not continues(point, first - 1):
            last = first
            while continues(point, last + 1):
                last += 1
            yield point, first, last


def _strip(block: LaneBlock, axis: Axis) -> list[Mark]:
    return [
        strip_mark(axis.stretch(point.lane, first, last), point.value or 0, _target(point))
        for point, first, last in _stretches(block.points)
    ]


class _LabelledLane:
    def __init__(self, block: LaneBlock, labels: Labels | None) -> None:
        self._block, self._labels = block, labels

    @property
    def legend(self) -> list[LegendKey]:
        used = {point.label for point in self._block.points}
        return [self._key(x) for x in (self._labels.colours if self._labels else ()) if x in used]

    def _key(self, label: str | None) -> LegendKey:
        block = self._block
        if label is not None and self._labels:
            key = key_of(self._labels, label)
        elif block.kind == "band" or any(point.label for point in block.points):
            key = UNLABELLED
        else:
            key = LegendKey(block.title, _COLOUR)
        return replace(key, shape="circle") if block.kind == "marks" else key

    def _description(self, point: Point, where: str) -> str:
        words = ": ".join(filter(None, (point.label, clip(point.text, _TEXT_LENGTH))))
        return f"{words or self._block.title} ({where})"

    def _stretch(self, axis: Axis, point: Point, first: int, last: int) -> Mark:
        where = turn_name(point.lane, first) + (f" to {last}" if last > first else "")
        extent = axis.stretch(point.lane, first, last)
        return Mark(extent, self._key(point.label), self._description(point, where), _target(point))

    def band(self, axis: Axis) -> list[Mark]:
        return [self._stretch(axis, *stretch) for stretch in _stretches(self._block.points)]

    def spans(self, axis: Axis) -> list[Mark]:
        marks = [self._stretch(axis, p, p.lane_turn or 0, p.last or 0) for p in self._block.points]
        tiers = assign_tiers([mark.extent for mark in marks])
        return [replace(mark, tier=tier) for mark, tier in zip(marks, tiers, strict=True)]

    def marks(self, axis: Axis) -> list[Mark]:
        keys = {label: self._key(label) for label in {p.label for p in self._block.points}}
        return [
            Mark(
                (x, x),
                keys[p.label],
                self._description(p, turn_name(p.lane, p.lane_turn)),
                _target(p),
            )
            for p in self._block.points
            for x in [sum(_extent(axis, p)) / 2]
        ]
