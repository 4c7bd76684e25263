"""A run's timeline as data: its axes, and the rows of each structural track."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from transect_site.measures.tokens import total
from transect_site.pages.charts.axes import Axis, OrchestratorTurns, axes_of
from transect_site.pages.charts.judged_tracks import UNLABELLED, judged_tracks, key_of
from transect_site.pages.charts.layer_tracks import layer_tracks
from transect_site.pages.charts.tracks import Bar, LegendKey, Mark, Track, assign_tiers
from transect_site.pages.numbers import compact
from transect_site.pages.palette import Labels
from transect_site.pages.view import RunView
from transect_site.run import Call, Placed, Run, ToolUse
from transect_site.support.names import MAIN, TURNS_PER_PAGE, turn_name, turn_target
from transect_site.support.text import as_text, clip, count
from transect_site.tables.measured import TOKEN_MEASURES, ModelCall, Subagent
from transect_site.tables.run_tables import Tables

OWN = LegendKey("Orchestrator", "var(--ts-own)")
DELEGATED = LegendKey("Delegated", "var(--ts-delegated)")

_CONTEXT = LegendKey("Context", "var(--ts-context)")
_SUBAGENT = LegendKey("Sub-agent", "var(--ts-delegated)")
_UNRECORDED = LegendKey("Sub-agent with no recorded turn", "var(--ts-delegated)", hollow=True)
_PERSON = LegendKey("Intervention", "var(--ts-person)", "triangle-down")
_COMPACTION = LegendKey("Compaction", "var(--ts-compaction)", "diamond")
_INFERRED = LegendKey("Inferred compaction", "var(--ts-compaction)", "diamond", hollow=True)
_FAILURE = LegendKey("Failed tool call", "var(--ts-failure)", "cross")

_LABEL_LENGTH = 140


def shares(run: Run) -> tuple[LegendKey, LegendKey]:
    """The two series of a token chart. Among peers nobody delegates."""
    if run.peers:
        return LegendKey(run.lanes[0].name, OWN.colour), LegendKey("Other agents", DELEGATED.colour)
    return OWN, DELEGATED


def timeline_data(view: RunView) -> dict[str, Any] | None:
    run, judged, palette = view.run, view.judged, view.labels("../../")
    if not run.turns:
        return None
    axes, rows = axes_of(run), _TrackRows(run, view.tables, palette["subagents"])
    own, others = shares(run)
    tracks = [
        *(judged_tracks(view.tables, judged, palette["phases"]) if judged else ()),
        *layer_tracks(view.layers, palette),
        Track("subagents", "spans", "Other agents" if run.peers else "Sub-agents", rows.subagents),
        Track("interventions", "points", "Interventions", rows.interventions),
        Track("failures", "points", "Failed tools", rows.failures),
        # Delegated work can be a hundred times the orchestrator's, so each has its own scale.
        Track("delegated", "bars", others.name, rows.delegated_tokens, [others], legend=False),
        Track("tokens", "bars", own.name, rows.own_tokens, [own], legend=False),
        Track("written", "bars", "Characters", rows.characters, [_CONTEXT], legend=False),
        Track("compactions", "points", "Compactions", rows.compactions),
        Track("context", "bars", "Context", rows.context, [_CONTEXT], legend=False, joined=True),
    ]
    return {
        "axes": [_axis(axis) for axis in axes],
        "tracks": [data for track in tracks if (data := track.to_json(axes))],
        "turns": {lane: len(turns) for lane, turns in run.lane_turns.items()},
        "turnsPerPage": TURNS_PER_PAGE,
    }


def _axis(axis: Axis) -> dict[str, Any]:
    stops = axis.stops()
    return {
        "id": axis.id,
        "name": axis.name,
        "title": axis.title,
        "domain": axis.domain,
        "wholeNumbers": axis.whole_numbers,
        "stops": [round(sum(axis.turn(turn)) / 2, 7) for turn in stops],
        "targets": [_target(turn) for turn in stops],
    }


def _target(item: Placed) -> str:
    return turn_target(item.lane, item.lane_turn)


def _point(x: float, key: LegendKey, item: Placed, text: str) -> Mark:
    label = f"{text} ({turn_name(item.lane, item.lane_turn)})"
    return Mark((x, x), key, label, _target(item))


def _failure(tool: ToolUse) -> str:
    return f"{tool.name} failed: {clip(tool.error or '', _LABEL_LENGTH)}"


def _characters_written(turn: Call) -> int:
    arguments = (as_text(value) for tool in turn.tools for value in tool.arguments.values())
    return sum(map(len, (turn.reasoning, turn.text, *arguments)))


def _fall(before: int | None, after: int | None) -> str:
    ends = [
        f"{word} {compact(n)}" for word, n in (("from", before), ("to", after)) if n is not None
    ]
    return f" {' '.join(ends)} tokens" if ends else ""


class _TrackRows:
    def __init__(self, run: Run, tables: Tables, roles: Labels) -> None:
        self.run, self.tables, self.roles = run, tables, roles
        self.measured = [row for row in tables.token_timeline if row.kind == "agent"]

    def _usage(self, turn: Call) -> ModelCall:
        return self.measured[turn.model_turn or 0]

    def context(self, axis: Axis) -> list[Bar]:
        return [
            Bar(axis.stretch(MAIN, number, number), _target(turn), {"size": size})
            for number, turn in enumerate(self.run.lane_turns[MAIN])
            if (size := self._usage(turn).context) is not None
        ]

    def own_tokens(self, axis: Axis) -> list[Bar]:
        return self._token_bars(axis, ((turn, [turn]) for turn in self.run.lane_turns[MAIN]))

    def delegated_tokens(self, axis: Axis) -> list[Bar]:
        """On the orchestrator's axis, a sub-agent's tokens lie on the turn that launched it."""
        others = [turn for turn in self.run.turns if turn.lane != MAIN]
        hosts = self.run.lane_turns[MAIN]
        if not (hosts and isinstance(axis, OrchestratorTurns)):
            return self._token_bars(axis, ((turn, [turn]) for turn in others))
        groups: dict[int, list[Call]] = defaultdict(list)
        for turn in others:
            spawn = self.run.lane[turn.lane].spawn_turn
            groups[(turn.turn or 0) if spawn is None else spawn].append(turn)
        return self._token_bars(axis, ((hosts[host], turns) for host, turns in groups.items()))

    def _token_bars(self, axis: Axis, groups: Iterable[tuple[Call, list[Call]]]) -> list[Bar]:
        bars = []
        for host, turns in groups:
            rows = [self._usage(turn) for turn in turns]
            values: dict[str, int | None] = {
                m: total(getattr(r, m) for r in rows) for m in TOKEN_MEASURES
            }
            if values["context"] is not None:
                bars.append(Bar(axis.turn(host), _target(host), values))
        return bars

    def characters(self, axis: Axis) -> list[Bar]:
        """The characters that each turn wrote, shown only if the log has no token counts."""
        return [
            Bar(axis.turn(turn), _target(turn), {"written": _characters_written(turn)})
            for turn in (axis.stops() if self.tables.info.new_work is None else ())
        ]

    def subagents(self, axis: Axis) -> list[Mark]:
        extents = [axis.lane(lane) for lane in self.run.subagents]
        tiers = assign_tiers(extents)
        marks = []
        for sub, extent, tier in zip(self.tables.subagents, extents, tiers, strict=True):
            facts = ", ".join(filter(None, (sub.lane, sub.label, count(sub.turns, "turn"))))
            label = ": ".join(filter(None, (facts, clip(sub.task or "", _LABEL_LENGTH))))
            opens = turn_target(sub.lane, 0 if sub.turns else None)
            marks.append(Mark(extent, self._role(sub), label, opens, tier))
        return marks

    def _role(self, sub: Subagent) -> LegendKey:
        if sub.status:
            return key_of(self.roles, sub.label) if sub.label else UNLABELLED
        return _SUBAGENT if sub.turns else _UNRECORDED

    def interventions(self, axis: Axis) -> list[Mark]:
        return [
            _point(
                axis.event(act), _PERSON, act, f"{act.channel}: {clip(act.content, _LABEL_LENGTH)}"
            )
            for act in self.run.interventions
        ]

    def compactions(self, axis: Axis) -> list[Mark]:
        marks = [
            _point(
                axis.event(c), _COMPACTION, c, f"Compaction{_fall(c.tokens_before, c.tokens_after)}"
            )
            for c in self.run.compactions
        ]
        for flush in self.tables.flushes:
            if flush.inferred:
                turn = self.run.turns[flush.model_turn or 0]
                text = f"Inferred: context fell{_fall(flush.tokens_before, flush.tokens_after)}"
                marks.append(_point(axis.event(turn), _INFERRED, turn, text))
        return marks

    def failures(self, axis: Axis) -> list[Mark]:
        return [
            _point(sum(axis.turn(turn)) / 2, _FAILURE, turn, _failure(tool))
            for turn in self.run.turns
            for tool in turn.tools
            if tool.error is not None
        ] + [
            _point(axis.event(use), _FAILURE, use, _failure(use.tool))
            for use in self.run.loose_tools
            if use.tool.error is not None
        ]
