"""Where a run's tokens went: by phase, by sub-agent role and by lane."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from transect_site.frames.measures import totals
from transect_site.frames.structural import MEASURES, Measures, ModelCall, Subagent
from transect_site.frames.tables import Tables
from transect_site.names import MAIN
from transect_site.pages.judgements import Judgements
from transect_site.pages.links import Links
from transect_site.pages.numbers import ratio
from transect_site.pages.tracks import Key
from transect_site.run import Run
from transect_site.text import count

_MOST_LANES_CHARTED = 13
_NO_LABEL = "(no label)"


@dataclass(frozen=True)
class Spend:
    """A bar of a chart, and a row of the table beside it."""

    name: str
    href: str
    own_turns: Sequence[Measures]
    subagents: Sequence[Subagent]
    whole: Measures
    label: str | None = None

    @cached_property
    def own(self) -> Measures:
        return totals(self.own_turns)

    @cached_property
    def delegated(self) -> Measures:
        return totals(self.subagents)

    @cached_property
    def total(self) -> Measures:
        return totals([self.own, self.delegated])

    @property
    def turns(self) -> int:
        return len(self.own_turns) + sum(sub.turns for sub in self.subagents)

    @property
    def share(self) -> float | None:
        """Of the run's new work."""
        return ratio(self.total.new_work, self.whole.new_work)


@dataclass(frozen=True)
class Breakdown:
    id: str
    rows: list[Spend]
    charted: list[Spend]


def breakdowns(
    run: Run, tables: Tables, links: Links, judged: Judgements | None, turns: range | None = None
) -> list[Breakdown]:
    """Divide up a whole run, or some of the orchestrator's turns and what they launched."""
    own = [
        r for r in tables.token_timeline if r.turn is not None and (not turns or r.turn in turns)
    ]
    subs = [sub for sub in tables.subagents if not turns or sub.spawn_turn in turns]
    lanes = [
        Spend(MAIN, links.lane(MAIN), own, (), tables.info),
        *(Spend(sub.lane, links.lane(sub.lane), (), [sub], tables.info) for sub in subs),
    ]
    found = []
    if judged and tables.phases:
        phases = _by_phase(own, subs, judged)
        found.append(Breakdown("phase", phases, phases))
    if judged and any(sub.label for sub in subs):
        roles = _by_role(subs, judged)
        found.append(Breakdown("role", roles, roles))
    many = len(lanes) > _MOST_LANES_CHARTED
    charted = [lanes[0], *_by_name(subs, tables.info)] if many else lanes
    return [*found, Breakdown("lane", lanes, charted)]


def _by_phase(
    own: Sequence[ModelCall], subs: Sequence[Subagent], judged: Judgements
) -> list[Spend]:
    """A sub-agent's tokens go to the label of the turn that launched it or its topmost ancestor."""
    tables = judged.tables
    labels: dict[int | None, str | None] = {turn.turn: turn.phase for turn in tables.phase_turns}
    turns, launched = defaultdict(list), defaultdict(list)
    for call in own:
        turns[labels[call.turn]].append(call)
    for sub in subs:
        launched[labels.get(sub.spawn_turn)].append(sub)
    first: dict[str | None, str] = {
        p.phase: f"#phase-{p.phase_index}" for p in reversed(tables.phases)
    }
    return [
        Spend(x or _NO_LABEL, first.get(x, "#phases"), turns[x], launched[x], tables.info, x)
        for x in [*judged.definitions["phases"], None]
        if turns[x] or launched[x]
    ]


def _by_role(subs: Sequence[Subagent], judged: Judgements) -> list[Spend]:
    groups = defaultdict(list)
    for sub in subs:
        groups[sub.label].append(sub)
    return [
        Spend(label or _NO_LABEL, "#subagents", (), groups[label], judged.tables.info, label)
        for label in [*judged.definitions["subagents"], None]
        if groups[label]
    ]


def _by_name(subs: Sequence[Subagent], whole: Measures) -> list[Spend]:
    """Put the lanes of one kind of agent together, where there are too many to chart."""
    groups = defaultdict(list)
    for sub in subs:
        groups[sub.name].append(sub)
    return [
        Spend(f"{name} ({count(len(alike), 'lane')})", "#subagents", (), alike, whole)
        for name, alike in groups.items()
    ]


def outside_turns(tables: Tables) -> list[tuple[str, int, Measures]]:
    """The calls that are in no lane's total, by kind."""
    groups = defaultdict(list)
    for call in tables.token_timeline:
        if call.kind != "agent":
            groups[call.kind].append(call)
    return [(kind, len(calls), totals(calls)) for kind, calls in sorted(groups.items())]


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
