"""Keeping a run's judgements and layers when it is read again, as after an upgrade.

No model is called unless the command names it. So labels that still fit the turns are copied
onto the new numbers, and the others are set aside.
"""

from collections.abc import Iterator
from typing import Any

from transect_site.measures.tokens import phase_tokens
from transect_site.run import Run
from transect_site.store.disk import Store
from transect_site.store.records import JUDGED_SCANNERS, Analysis, Entry, LayerRef
from transect_site.support.model import Model
from transect_site.support.names import MAIN, digest
from transect_site.tables.judged import Decided, Phase
from transect_site.tables.measured import Subagent
from transect_site.tables.run_tables import Tables

_JUDGED_TABLES = (
    *("phase_turns", "phase_turn_votes", "turn_groups", "subagent_votes"),
    *("label_definitions", "verifier_reviews", "judge_calls"),
)
_ROLE_COLUMNS = {*Decided.model_fields, "label", "status"}


def with_earlier_judgements(store: Store, known: Entry, unjudged: Analysis) -> Analysis | None:
    """A new analysis with the labels of the known one, or None if what they label has changed."""
    before, after = store.run(known.slug, known.text), store.run(known.slug, unjudged.text)
    earlier = store.analysis(known.slug, known.analysis)
    judged_lanes = {vote.lane for vote in earlier.tables.subagent_votes}
    if _labelled(before, judged_lanes) != _labelled(after, judged_lanes):
        return None
    tables = {name: getattr(earlier.tables, name) for name in _JUDGED_TABLES}
    tables["phases"] = tuple(_recounted(earlier.tables, after))
    tables["subagents"] = tuple(_with_roles(unjudged.tables, earlier.tables))
    judged_scanners = [scanner for scanner in earlier.scanners if scanner.name in JUDGED_SCANNERS]
    completed = unjudged.scan.completed | {scanner.name: 0 for scanner in judged_scanners}
    scan = unjudged.scan.model_copy(update={"completed": completed})
    failed_calls = (problem for problem in earlier.problems if problem.code.startswith("judg"))
    return unjudged.model_copy(
        update={
            # No command looks this key up, so one that names the judges fills any gaps.
            "id": digest(unjudged.id, earlier.id),
            "judging": earlier.judging,
            "generation": earlier.generation,
            "scan": scan,
            "scanners": (*unjudged.scanners, *judged_scanners),
            "tables": unjudged.tables.model_copy(update=tables),
            "problems": (*unjudged.problems, *failed_calls),
        }
    )


def _labelled(run: Run, lanes: set[str]) -> object:
    """What the judges gave labels to: the orchestrator's turns, and these sub-agents' tasks."""
    turns = [
        (turn.text, turn.reasoning, [(tool.name, tool.arguments) for tool in turn.tools])
        for turn in run.lane_turns[MAIN]
    ]
    return turns, {lane.id: lane.task for lane in run.subagents if lane.id in lanes}


def _recounted(earlier: Tables, run: Run) -> Iterator[Phase]:
    tokens_of = phase_tokens(run)
    for phase in earlier.phases:
        yield phase.model_copy(update=tokens_of(phase.turn_start, phase.turn_end))


def _with_roles(new: Tables, earlier: Tables) -> Iterator[Subagent]:
    roles = {row.lane: row.model_dump(include=_ROLE_COLUMNS) for row in earlier.subagents}
    unasked = {"status": "no_task"} if any(row.status for row in earlier.subagents) else {}
    for row in new.subagents:
        yield row.model_copy(update=roles.get(row.lane, unasked))


def with_earlier_layers(store: Store, known: Entry, entry: Entry) -> Entry:
    """Keep the layers that a user asked for, where all that they read still holds."""
    asked = {name: ref for name, ref in known.valid_layers().items() if not ref.default}
    if not asked or known.text == entry.text or known.spec != entry.spec:
        return entry
    runs = (store.run(entry.slug, key) for key in (known.text, entry.text))
    if not _only_adds(*runs, unimportant="problems"):
        return entry
    analyses = (store.analysis(entry.slug, key) for key in (known.analysis, entry.analysis))
    same_tables = _only_adds(*(a.tables for a in analyses), unimportant="judge_calls")
    kept: dict[str, LayerRef] = {
        name: ref.model_copy(
            update={"text": entry.text, "analysis": ref.analysis and entry.analysis}
        )
        for name, ref in asked.items()
        if same_tables or ref.analysis is None
    }
    return entry.model_copy(update={"layers": entry.layers | kept})


def _only_adds(before: Model, after: Model, *, unimportant: str) -> bool:
    """Whether a new record says all that an old one did, though it may have more fields."""
    said = before.model_dump(exclude_unset=True, exclude_none=True, exclude={unimportant})
    return _holds(after.model_dump(), said)


def _holds(new: Any, old: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(name in new and _holds(new[name], value) for name, value in old.items())
    if isinstance(old, tuple | list) and isinstance(new, tuple | list):
        return len(old) == len(new) and all(map(_holds, new, old))
    return bool(old == new)
