"""A card for each phase, and one for each stretch of turns that got no label."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from transect_site.pages.audit.judgements import Judgements
from transect_site.reliability.audit import LOW_CONFIDENCE_BAND, JudgedItem, confidence_band
from transect_site.run import Call, Run
from transect_site.support.names import MAIN
from transect_site.support.text import count
from transect_site.tables.judged import PhaseRow, Review, TurnGroup
from transect_site.tables.layers import TagGroup
from transect_site.tables.run_tables import Tables

_FEW_TURNS = 3


@dataclass(frozen=True)
class EventCount:
    """Events of one kind inside a phase, with the first one's turn."""

    kind: str
    text: str
    turn: int


@dataclass(frozen=True)
class CardTag:
    group: TagGroup
    label: str
    turns: list[int]


@dataclass(frozen=True)
class PhaseCard:
    phase: PhaseRow | None
    """None for turns with no label."""
    turns: range
    groups: list[tuple[TurnGroup | None, list[tuple[Call, JudgedItem]]]]
    events: list[EventCount]
    warnings: list[str]
    changes: list[Review]
    tags: list[CardTag]

    @property
    def short(self) -> bool:
        return len(self.turns) <= _FEW_TURNS

    @property
    def band(self) -> str | None:
        stated = self.phase.confidence if self.phase else None
        return None if stated is None else confidence_band(stated)


def phase_cards(
    run: Run, tables: Tables, judged: Judgements, tags: Sequence[TagGroup]
) -> list[PhaseCard]:
    tagged = [(group, group.by_turn()) for group in tags]
    events = _events(run, tables)
    groups: dict[int, list[TurnGroup]] = defaultdict(list)
    changes: dict[int | None, list[Review]] = defaultdict(list)
    for group in tables.turn_groups:
        groups[group.phase_index].append(group)
    for review in tables.verifier_reviews:
        if review.surface == "phases" and review.applied:
            changes[review.phase_index].append(review)
    pairs = list(zip(run.lane_turns[MAIN], judged.turns, strict=True))
    cards = []
    for index, rows in groupby(tables.phase_turns, key=lambda row: row.phase_index):
        numbers = [row.turn for row in rows]
        turns = range(numbers[0], numbers[-1] + 1)
        parts: list[tuple[TurnGroup | None, list[tuple[Call, JudgedItem]]]]
        if index is None:
            parts = [(None, pairs[turns.start : turns.stop])]
        else:
            parts = [(g, pairs[g.turn_start : g.turn_end + 1]) for g in groups[index]]
        cards.append(
            PhaseCard(
                phase=None if index is None else tables.phases[index],
                turns=turns,
                groups=parts,
                events=_gathered([(kind, turn) for turn in turns for kind in events[turn]]),
                warnings=_warnings(judged.turns[turns.start : turns.stop]),
                changes=changes[index],
                tags=[tag for group, by_turn in tagged for tag in _tags(group, by_turn, turns)],
            )
        )
    return cards


def _tags(group: TagGroup, by_turn: dict[int, list[str]], turns: range) -> list[CardTag]:
    found = defaultdict(list)
    for turn in turns:
        for label in by_turn.get(turn, ()):
            found[label].append(turn)
    return sorted(
        (CardTag(group, *pair) for pair in found.items()), key=lambda tag: -len(tag.turns)
    )


def _events(run: Run, tables: Tables) -> dict[int | None, list[str]]:
    found = [
        *(("intervention", act.turn) for act in tables.interventions),
        *(("inferred compaction" if f.inferred else "compaction", f.turn) for f in tables.flushes),
        *(("sub-agent", sub.spawn_turn) for sub in tables.subagents),
        *(
            ("failed tool call", t.turn)
            for t in run.lane_turns[MAIN]
            for use in t.tools
            if use.error
        ),
    ]
    by_turn = defaultdict(list)
    for kind, turn in found:
        by_turn[turn].append(kind)
    return by_turn


def _gathered(events: Sequence[tuple[str, int]]) -> list[EventCount]:
    first = dict(reversed(events))
    kinds = Counter(kind for kind, _ in events)
    return [EventCount(kind, count(number, kind), first[kind]) for kind, number in kinds.items()]


def _warnings(turns: Sequence[JudgedItem]) -> list[str]:
    judged = [why.answer for why in turns if why.basis == "judged"]
    found = {
        "no label": any(why.label is None for why in turns),
        "judges disagree": any(decided.disagreement for decided in judged),
        "tie": any(decided.label_source == "tie_break" for decided in judged),
        "low confidence": any(
            d.confidence is not None and d.confidence < LOW_CONFIDENCE_BAND for d in judged
        ),
        "filled turns": any(why.basis == "filled" for why in turns),
        "verifier changed": any(why.answer.label_source == "verifier" for why in turns),
    }
    return [warning for warning, applies in found.items() if applies]
