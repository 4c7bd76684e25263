"""Where a run's tokens went."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from transect_site.frames.measures import totals
from transect_site.frames.structural import MEASURES, Measures
from transect_site.frames.tables import Tables
from transect_site.names import MAIN
from transect_site.pages.links import Links
from transect_site.pages.numbers import ratio
from transect_site.pages.tracks import Key
from transect_site.run import Run
from transect_site.text import count

_MOST_LANES_CHARTED = 13


@dataclass(frozen=True)
class Spend:
    """A bar of a chart, and a row of the table beside it."""

    name: str
    href: str | None
    turns: int
    own: Measures
    delegated: Measures
    whole: Measures

    @property
    def total(self) -> Measures:
        return totals([self.own, self.delegated])

    @property
    def share(self) -> float | None:
        """Of the run's new work."""
        return ratio(self.total.new_work, self.whole.new_work)


def by_lane(tables: Tables, links: Links) -> list[Spend]:
    info, nothing = tables.info, Measures()
    own = totals(row for row in tables.token_timeline if row.turn is not None)
    return [
        Spend(MAIN, links.lane(MAIN), info.turns, own, nothing, info),
        *(Spend(s.lane, links.lane(s.lane), s.turns, nothing, s, info) for s in tables.subagents),
    ]


def by_name(run: Run, lanes: Sequence[Spend]) -> list[Spend]:
    """Put the lanes of one kind of agent together, where there are too many to chart."""
    if len(lanes) <= _MOST_LANES_CHARTED:
        return list(lanes)
    groups: dict[str, list[Spend]] = defaultdict(list)
    for row in lanes[1:]:
        groups[run.lane[row.name].name].append(row)
    return [lanes[0], *(together(name, rows) for name, rows in groups.items())]


def together(name: str, rows: Sequence[Spend], href: str = "#subagents") -> Spend:
    return Spend(
        f"{name} ({count(len(rows), 'lane')})",
        rows[0].href if len(rows) == 1 else href,
        sum(row.turns for row in rows),
        totals(row.own for row in rows),
        totals(row.delegated for row in rows),
        rows[0].whole,
    )


def outside_turns(tables: Tables) -> list[tuple[str, int, Measures]]:
    """The calls that are in no lane's total, by kind."""
    calls = [row for row in tables.token_timeline if row.kind != "agent"]
    groups = {
        kind: [c for c in calls if c.kind == kind] for kind in sorted({c.kind for c in calls})
    }
    return [(kind, len(rows), totals(rows)) for kind, rows in groups.items()]


def chart_data(rows: Sequence[Spend], keys: Sequence[Key]) -> dict[str, Any]:
    return {
        "keys": [asdict(key) for key in keys],
        "rows": [
            {
                "name": row.name,
                "href": row.href,
                "values": {m: [getattr(row.own, m), getattr(row.delegated, m)] for m in MEASURES},
            }
            for row in rows
        ],
    }
