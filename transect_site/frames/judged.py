"""The rows that the judged scanners write."""

from typing import Literal

from transect_site.model import Model, Verbatim

Status = Literal["ok", "refusal", "no_answer", "error", "abstained"]
Basis = Literal["judged", "filled", "attributed", "refusal", "no_answer", "missing_turn"]
LabelSource = Literal["single_judge", "vote", "tie_break", "verifier"]


class Phase(Model):
    """A stretch of the orchestrator's turns with one label."""

    phase_index: int
    """Its place in the run, from 0."""
    phase: str
    """Its label."""
    turn_start: int
    """Its first turn."""
    turn_end: int
    """Its last turn, inclusive."""
    new_work_tokens: int | None
    """New work in the orchestrator's own turns."""
    delegated_new_work_tokens: int | None
    """New work by the sub-agents that its turns launched, and their descendants."""


class PhaseTurn(Model):
    """An orchestrator turn's label, and how it got it."""

    turn: int
    """The turn."""
    phase: str | None
    """Its label. Null where judging failed."""
    phase_index: int | None = None
    """The phase that it lies in."""
    basis: Basis
    """`judged`, `filled`, `attributed`, or why it has no label."""
    confidence: float | None = None
    """The mean stated confidence of the members that gave the label."""
    label_source: LabelSource | None = None
    """What decided the label."""
    judge_agreement: float | None = None
    """The share of usable votes for the label. Null with fewer than two."""


class Vote(Model):
    model: str
    """The judge."""
    roll: int
    """Which of its repeated passes, from 0."""
    confidence: float | None = None
    """The confidence that it stated. Null for rules."""


class PhaseTurnVote(Vote):
    """One judge member's record for one digested turn."""

    turn: int
    """The turn."""
    phase: str | None
    """The member's label."""
    basis: Basis
    """`judged` for a vote; anything else is none."""


class TurnGroup(Model):
    """Consecutive turns within a phase."""

    phase_index: int
    """The phase."""
    group_index: int
    """Its place in the phase, from 0."""
    turn_start: int
    """Its first turn."""
    turn_end: int
    """Its last turn, inclusive."""
    title: str
    """What those turns did."""


class SubagentVote(Vote):
    """One judge member's record for one sub-agent."""

    agent_span_id: str | None
    """The sub-agent's span."""
    lane: Verbatim
    """Its lane."""
    label: str | None
    """The member's label."""
    status: Status
    """`ok` for a vote; anything else is none."""


class LabelDefinition(Model):
    """A category as the judges were given it."""

    surface: Verbatim
    """The vocabulary: `phases` or `subagents`."""
    label: str
    """The label."""
    description: str
    """Its definition."""
