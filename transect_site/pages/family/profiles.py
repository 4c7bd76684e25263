"""The little that is kept of each run for comparing it with the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from transect_site.measures.tokens import total
from transect_site.pages.links import run_title
from transect_site.pages.numbers import ratio
from transect_site.reliability.intervals import Mean
from transect_site.store.records import Entry
from transect_site.tables.layers import LayerResult
from transect_site.tables.measured import TranscriptInfo
from transect_site.tables.run_tables import Tables

NO_LABEL = "(no label)"
OUTCOMES = {True: "Success", False: "Failure", None: "Unscored"}


@dataclass(frozen=True)
class Profile:
    entry: Entry
    info: TranscriptInfo
    output_tokens: int | None
    pool: str | None = None
    """Its rubric and judges. None if it has no phases."""
    phases: list[tuple[int, int, str]] = field(default_factory=list)
    turns: dict[str, int] = field(default_factory=dict)
    """By label."""
    tokens: dict[str, int] = field(default_factory=dict)
    """New work by label, with what was delegated."""
    disagreement: float | None = None
    transitions: list[dict[str, Any]] | None = None

    @property
    def title(self) -> str:
        return run_title(self.entry)

    @property
    def href(self) -> str:
        return f"runs/{self.entry.slug}/index.html"

    @property
    def is_invalidated(self) -> bool:
        return self.info.invalidated is not None

    @property
    def outcome(self) -> str:
        return "Invalidated" if self.is_invalidated else OUTCOMES[self.info.success]

    def turn_share(self, label: str) -> float | None:
        return ratio(self.turns.get(label, 0), self.info.turns)

    def token_share(self, label: str) -> float | None:
        return ratio(self.tokens.get(label, 0), self.info.new_work)


def profile(
    entry: Entry, tables: Tables, layers: Sequence[LayerResult], pool: str | None
) -> Profile:
    info = tables.info.model_copy(update={"system_prompt": None, "task_prompt": None, "setup": ""})
    written = total(call.output_tokens for call in tables.token_timeline if call.kind == "agent")
    if not (pool and tables.phase_turns):
        return Profile(entry, info, written)
    tokens: Counter[str] = Counter()
    for phase in tables.phases:
        tokens[phase.phase] += (phase.new_work_tokens or 0) + (phase.delegated_new_work_tokens or 0)
    tokens[NO_LABEL] = (info.new_work or 0) - tokens.total()
    moves = (
        t
        for r in layers
        if r.name == "transitions"
        for t in r.tables[:1]
        if entry.layers[r.name].asked == r.name
    )
    return Profile(
        entry,
        info,
        written,
        pool,
        phases=[(phase.turn_start, phase.turn_end, phase.phase) for phase in tables.phases],
        turns=Counter(turn.phase or NO_LABEL for turn in tables.phase_turns),
        tokens=+tokens,
        disagreement=Mean.of(turn.disagreement for turn in tables.phase_turns).value,
        transitions=next((table.rows() for table in moves), None),
    )
