"""Where a run's tokens went: by phase, by sub-agent role and by lane."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from transect_site.frames.measures import totals
from transect_site.frames.structural import MEASURES, Measures, Subagent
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
    colour: str | None = None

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
    run: Run, tables: Tables, links: Links, judged: Judgements | None
) -> list[Breakdown]:
    own = [row for row in tables.token_timeline if row.turn is not None]
    lanes = [
        Spend(MAIN, links.lane(MAIN), own, (), tables.info),
        *(
            Spend(sub.lane, links.lane(sub.lane), (), [sub], tables.info)
            for sub in tables.subagents
        ),
    ]
    found = []
    if judged and tables.phases:
        phases = _by_phase(own, judged)
        found.append(Breakdown("phase", phases, phases))
    if judged and any(sub.label for sub in tables.subagents):
        roles = _by_role(judged)
        found.append(Breakdown("role", roles, roles))
    many = len(lanes) > _MOST_LANES_CHARTED
    return [*found, Breakdown("lane", lanes, [lanes[0], *_by_name(tables)] if many else lanes)]


def _by_phase(own: Sequence[Measures], judged: Judgements) -> list[Spend]:
    """A sub-agent's tokens go to the label of the turn that launched it or its topmost ancestor."""
    tables = judged.tables
    labels = [turn.phase for turn in tables.phase_turns]
    turns, subagents = defaultdict(list), defaultdict(list)
    for label, spent in zip(labels, own, strict=True):
        turns[label].append(spent)
    for sub in tables.subagents:
        subagents[None if sub.spawn_turn is None else labels[sub.spawn_turn]].append(sub)
    first = {phase.phase: f"#phase-{phase.phase_index}" for phase in reversed(tables.phases)}
    return [
        Spend(
            label or _NO_LABEL,
            first[label] if label else "#phases",
            turns[label],
            subagents[label],
            tables.info,
            judged.palette["phases"].get(label or ""),
        )
        for label in [*judged.definitions["phases"], None]
        if turns[label] or subagents[label]
    ]


def _by_role(judged: Judgements) -> list[Spend]:
    groups = defaultdict(list)
    for sub in judged.tables.subagents:
        groups[sub.label].append(sub)
    colours, whole = judged.palette["subagents"], judged.tables.info
    return [
        Spend(label or _NO_LABEL, "#subagents", (), groups[label], whole, colours.get(label or ""))
        for label in [*judged.definitions["subagents"], None]
        if groups[label]
    ]


def _by_name(tables: Tables) -> list[Spend]:
    """Put the lanes of one kind of agent together, where there are too many to chart."""
    groups = defaultdict(list)
    for sub in tables.subagents:
        groups[sub.name].append(sub)
    return [
        Spend(f"{name} ({count(len(subs), 'lane')})", "#subagents", (), subs, tables.info)
        for name, subs in groups.items()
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
