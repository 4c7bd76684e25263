"""Where a run's tokens went: by phase, by tag, by sub-agent role and by lane."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from transect_site.measures.tokens import totals
from transect_site.pages.audit.judgements import Judgements
from transect_site.pages.links import Links
from transect_site.pages.numbers import ratio
from transect_site.pages.view import RunView
from transect_site.support.names import MAIN, slug
from transect_site.support.text import count
from transect_site.tables.layer_tables import SEVERAL
from transect_site.tables.layers import TagGroup
from transect_site.tables.measured import ModelCall, Subagent, TokenCounts
from transect_site.tables.run_tables import Tables

_MOST_LANES_CHARTED = 13
_NO_LABEL = "(no label)"


@dataclass(frozen=True)
class SpendRow:
    """A bar of a chart, and a row of the table beside it."""

    name: str
    href: str
    own_turns: Sequence[TokenCounts]
    subagents: Sequence[Subagent]
    whole: TokenCounts
    label: str | None = None

    @cached_property
    def own(self) -> TokenCounts:
        return totals(self.own_turns)

    @cached_property
    def delegated(self) -> TokenCounts:
        return totals(self.subagents)

    @cached_property
    def total(self) -> TokenCounts:
        return totals([self.own, self.delegated])

    @property
    def turns(self) -> int:
        return len(self.own_turns) + sum(sub.turns for sub in self.subagents)

    @property
    def share(self) -> float | None:
        """This row's share of the run's new work."""
        return ratio(self.total.new_work, self.whole.new_work)


@dataclass(frozen=True)
class Breakdown:
    id: str
    name: str
    """What the tokens are divided by."""
    rows: list[SpendRow]
    charted: list[SpendRow]
    scale: str = ""
    """The name of the palette that colours its labels."""
    splits: bool = False
    """Whether a row has both own and delegated tokens."""


def breakdowns(view: RunView, turns: range | None = None) -> list[Breakdown]:
    """Divide up a whole run, or some of the orchestrator's turns and what they launched."""
    tables, links, judged = view.tables, view.links, view.judged
    own = [
        r for r in tables.token_timeline if r.turn is not None and (not turns or r.turn in turns)
    ]
    subs = [sub for sub in tables.subagents if not turns or sub.spawn_turn in turns]
    lanes = [
        SpendRow(MAIN, links.lane(MAIN), own, (), tables.info),
        *(SpendRow(sub.lane, links.lane(sub.lane), (), [sub], tables.info) for sub in subs),
    ]
    found = []
    if judged and tables.phases:
        phases = _by_phase(own, subs, tables, judged)
        found.append(Breakdown("phase", "phase", phases, phases, "phases", splits=True))
    for group in view.tags:
        tags = _by_tag(own, subs, group, links, tables.info)
        name = group.name[:1].lower() + group.name[1:]
        found.append(
            Breakdown(
                f"tag-{slug(group.scale, 'tag', 99)}", name, tags, tags, group.scale, splits=True
            )
        )
    if judged and any(sub.label for sub in subs):
        roles = _by_role(subs, judged, tables.info)
        found.append(Breakdown("role", "role", roles, roles, "subagents"))
    many = len(lanes) > _MOST_LANES_CHARTED
    charted = [lanes[0], *_by_name(subs, tables.info)] if many else lanes
    return [*found, Breakdown("lane", "lane", lanes, charted)]


def _by_turn(
    own: Sequence[ModelCall], subs: Sequence[Subagent], labels: Mapping[Any, str | None]
) -> dict[str | None, tuple[list[ModelCall], list[Subagent]]]:
    """A sub-agent's tokens go to the label of the turn that launched it or its topmost ancestor."""
    groups: dict[str | None, tuple[list[ModelCall], list[Subagent]]] = defaultdict(lambda: ([], []))
    for call in own:
        groups[labels.get(call.turn)][0].append(call)
    for sub in subs:
        groups[labels.get(sub.spawn_turn)][1].append(sub)
    return groups


def _by_phase(
    own: Sequence[ModelCall], subs: Sequence[Subagent], tables: Tables, judged: Judgements
) -> list[SpendRow]:
    groups = _by_turn(own, subs, {turn.turn: turn.phase for turn in tables.phase_turns})
    first: dict[str | None, str] = {
        p.phase: f"#phase-{p.phase_index}" for p in reversed(tables.phases)
    }
    return [
        SpendRow(x or _NO_LABEL, first.get(x, "#phases"), *groups[x], tables.info, x)
        for x in [*judged.definitions["phases"], None]
        if x in groups
    ]


def _by_tag(
    own: Sequence[ModelCall],
    subs: Sequence[Subagent],
    group: TagGroup,
    links: Links,
    whole: TokenCounts,
) -> list[SpendRow]:
    """A turn with several tags is in a row of its own, so that no token is counted twice."""
    labels = {turn: SEVERAL.join(tags) for turn, tags in group.by_turn().items()}
    single = {point.label for point in group.points}
    return [
        SpendRow(
            x or _NO_LABEL,
            links.turn(MAIN, turns[0].turn) if turns else "#subagents",
            turns,
            launched,
            whole,
            x if x in single else None,
        )
        for x, (turns, launched) in _by_turn(own, subs, labels).items()
    ]


def _by_role(subs: Sequence[Subagent], judged: Judgements, whole: TokenCounts) -> list[SpendRow]:
    groups = defaultdict(list)
    for sub in subs:
        groups[sub.label].append(sub)
    return [
        SpendRow(label or _NO_LABEL, "#subagents", (), groups[label], whole, label)
        for label in [*judged.definitions["subagents"], None]
        if groups[label]
    ]


def _by_name(subs: Sequence[Subagent], whole: TokenCounts) -> list[SpendRow]:
    """Put the lanes of one kind of agent together, where there are too many to chart."""
    groups = defaultdict(list)
    for sub in subs:
        groups[sub.name].append(sub)
    return [
        SpendRow(f"{name} ({count(len(alike), 'lane')})", "#subagents", (), alike, whole)
        for name, alike in groups.items()
    ]


def outside_turns(tables: Tables) -> list[tuple[str, int, TokenCounts]]:
    """The calls that are in no lane's total, by kind."""
    groups = defaultdict(list)
    for call in tables.token_timeline:
        if call.kind != "agent":
            groups[call.kind].append(call)
    return [(kind, len(calls), totals(calls)) for kind, calls in sorted(groups.items())]
