"""A run's tokens and cost, as tables and bars: by phase, tag, sub-agent role and lane."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from transect_site.measures.cost import total_cost
from transect_site.measures.tokens import totals
from transect_site.pages.audit.judgements import Judgements
from transect_site.pages.charts.tracks import MEASURE_NAMES, LegendKey
from transect_site.pages.links import Links
from transect_site.pages.numbers import compact, ratio
from transect_site.pages.view import RunView
from transect_site.run import Run
from transect_site.spec import label_name
from transect_site.spec.categories import NO_LABEL
from transect_site.support.grouping import grouped
from transect_site.support.names import MAIN, slug
from transect_site.support.text import count
from transect_site.tables.layer_tables import SEVERAL
from transect_site.tables.layers import TagGroup
from transect_site.tables.measured import CostSum, ModelCall, Subagent, TokenCounts, TokenMeasure
from transect_site.tables.run_tables import Tables

_MOST_BARS_ON_A_PAGE = 12
_PIXELS_PER_BAR = 20


@dataclass(frozen=True)
class SpendRow:
    """A bar of a chart, and a row of the table beside it."""

    name: str
    href: str | None
    own_turns: Sequence[ModelCall]
    subagents: Sequence[Subagent]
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

    @cached_property
    def cost(self) -> CostSum:
        return total_cost([*self.own_turns, *self.subagents])

    @property
    def turns(self) -> int:
        return len(self.own_turns) + sum(sub.turns for sub in self.subagents)

    def tokens(self, measure: TokenMeasure) -> tuple[int | None, int | None]:
        """Its own tokens, and those that it delegated."""
        return getattr(self.own, measure), getattr(self.delegated, measure)

    def share(self, run: TokenCounts) -> float | None:
        return ratio(self.total.new_work, run.new_work)


@dataclass(frozen=True)
class SpendBreakdown:
    id: str
    name: str
    """What the tokens are divided by."""
    rows: list[SpendRow]
    charted: list[SpendRow]
    scale: str = ""
    """The name of the palette that colours its labels."""
    splits: bool = False
    """Whether a row has both own and delegated tokens."""
    has_chart: bool = True


def breakdowns(view: RunView, turns: range | None = None) -> list[SpendBreakdown]:
    """Divide up a whole run, or some of the orchestrator's turns and what they launched."""
    tables, links, judged = view.tables, view.links, view.judged
    own = [
        r for r in tables.token_timeline if r.turn is not None and (not turns or r.turn in turns)
    ]
    subs = [sub for sub in tables.subagents if not turns or sub.spawn_turn in turns]
    found = [_by_phase(own, subs, tables, judged)] if judged and tables.phases else []
    found += [_by_tag(own, subs, group, links) for group in view.tags]
    if judged and any(sub.label and sub.new_work is not None for sub in subs):
        found.append(_by_role(subs, judged))
    return [*found, _by_lane(own, subs, links)]


def _have_tokens(subs: Sequence[Subagent]) -> bool:
    return any(sub.new_work is not None for sub in subs)


def _by_turn(
    own: Sequence[ModelCall], subs: Sequence[Subagent], labels: Mapping[Any, str | None]
) -> dict[str | None, tuple[list[ModelCall], list[Subagent]]]:
    """A sub-agent's tokens go to the label of the turn that launched it or its topmost ancestor."""
    calls = grouped((labels.get(call.turn), call) for call in own)
    launched = grouped((labels.get(sub.spawn_turn), sub) for sub in subs)
    return {x: (calls.get(x, []), launched.get(x, [])) for x in [*calls, *launched]}


def _by_phase(
    own: Sequence[ModelCall], subs: Sequence[Subagent], tables: Tables, judged: Judgements
) -> SpendBreakdown:
    groups = _by_turn(own, subs, {turn.turn: turn.phase for turn in tables.phase_turns})
    first: dict[str | None, str] = {
        p.phase: f"#phase-{p.phase_index}" for p in reversed(tables.phases)
    }
    rows = [
        SpendRow(label_name(label or NO_LABEL), first.get(label, "#phases"), *groups[label], label)
        for label in [*judged.definitions["phases"], None]
        if label in groups
    ]
    return SpendBreakdown("phase", "phase", rows, rows, "phases", splits=_have_tokens(subs))


def _by_tag(
    own: Sequence[ModelCall], subs: Sequence[Subagent], group: TagGroup, links: Links
) -> SpendBreakdown:
    """A turn with several tags is in a row of its own, so that no token is counted twice."""
    labels = {turn: SEVERAL.join(tags) for turn, tags in group.by_turn().items()}
    single = {point.label for point in group.points}
    rows = []
    for tag, (calls, launched) in _by_turn(own, subs, labels).items():
        href = links.turn(MAIN, calls[0].turn) if calls else "#subagents"
        label = tag if tag in single else None
        rows.append(SpendRow(label_name(tag or NO_LABEL), href, calls, launched, label))
    name, safe = group.name[:1].lower() + group.name[1:], slug(group.scale, "tag", 99)
    return SpendBreakdown(f"tag-{safe}", name, rows, rows, group.scale, splits=_have_tokens(subs))


def _by_role(subs: Sequence[Subagent], judged: Judgements) -> SpendBreakdown:
    groups = grouped((sub.label, sub) for sub in subs)
    rows = [
        SpendRow(label_name(label or NO_LABEL), "#subagents", (), groups[label], label)
        for label in [*judged.definitions["subagents"], None]
        if label in groups
    ]
    return SpendBreakdown("role", "role", rows, rows, "subagents")


def _by_lane(own: Sequence[ModelCall], subs: Sequence[Subagent], links: Links) -> SpendBreakdown:
    """Where there are too many lanes to chart, those of one kind of agent share a bar."""
    main = SpendRow(MAIN, links.lane(MAIN), own, ())
    rows = [main, *(SpendRow(sub.lane, links.lane(sub.lane), (), [sub]) for sub in subs)]
    kinds = (
        SpendRow(f"{name} ({count(len(alike), 'lane')})", "#subagents", (), alike)
        for name, alike in grouped((sub.name, sub) for sub in subs).items()
    )
    charted = [main, *kinds] if len(subs) > _MOST_BARS_ON_A_PAGE else rows
    return SpendBreakdown("lane", "lane", rows, charted, has_chart=_have_tokens(subs))


def outside_turns(tables: Tables) -> list[tuple[str, int, TokenCounts, CostSum]]:
    """The calls that are in no lane's total, by kind."""
    kinds = sorted(grouped((call.kind, call) for call in tables.token_timeline).items())
    return [
        (kind, len(calls), totals(calls), total_cost(calls))
        for kind, calls in kinds
        if kind != "agent"
    ]


def token_series(run: Run) -> tuple[LegendKey, LegendKey]:
    """The keys of own and of delegated tokens. Among peers nobody delegates."""
    own, rest = (run.lanes[0].name, "Other agents") if run.peers else ("Orchestrator", "Delegated")
    return LegendKey(own, "var(--ts-own)"), LegendKey(rest, "var(--ts-delegated)")


def chart_data(run: Run, rows: list[SpendRow], most: int = _MOST_BARS_ON_A_PAGE) -> dict[str, Any]:
    """A legend, and a chart and table under each measure. Bars after the `most` largest merge."""
    keys = token_series(run)
    series = [row.own for row in rows], [row.delegated for row in rows]
    used = [any(spent.new_work is not None for spent in one) for one in series]
    return {
        "series": [key.name for key in keys],
        "keys": [asdict(key) for key, is_used in zip(keys, used, strict=True) if is_used],
        "charts": {measure: _chart(rows, measure, keys, most) for measure in MEASURE_NAMES},
        "tables": {m: [(row.name, *row.tokens(m)) for row in rows] for m in MEASURE_NAMES},
    }


def _chart(
    rows: Sequence[SpendRow], measure: TokenMeasure, keys: Sequence[LegendKey], most: int
) -> dict[str, Any]:
    """What the `spend` template is given. A row with nothing recorded has no bar."""
    bars = [row for row in rows if row.tokens(measure) != (None, None)]
    bars.sort(key=lambda bar: getattr(bar.total, measure), reverse=True)
    if len(rest := bars[most:]) > 1:
        calls = [call for row in rest for call in row.own_turns]
        subagents = [sub for row in rest for sub in row.subagents]
        bars[most:] = [SpendRow(f"{len(rest)} others", None, calls, subagents)]
    segments = []
    for bar in bars:
        (own, delegated), total = bar.tokens(measure), getattr(bar.total, measure)
        shared = {"name": bar.name, "href": bar.href, "exact": f"{bar.name}: {total:,} tokens"}
        segments += [
            shared | {"colour": keys[0].colour, "tokens": own or 0, "sum": ""},
            shared | {"colour": keys[1].colour, "tokens": delegated or 0, "sum": compact(total)},
        ]
    title = f"{MEASURE_NAMES[measure]} (tokens)"
    return {"title": title, "rows": segments, "height": _PIXELS_PER_BAR * len(bars)}
