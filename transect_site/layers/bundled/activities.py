"""`activities`: one label for each of the orchestrator's turns, judged among its neighbours."""

import re
from collections.abc import Mapping
from typing import Any

from transect_site import (
    Band,
    Context,
    Layer,
    Markdown,
    Spec,
    Table,
    cohort_llm_scanner,
    reasoning_turns,
)

_NEIGHBOURS = 3
_RESIDUAL = {
    "label": "none_of_the_above",
    "description": "Anything that fits no other label, or shows too little to tell.",
}
_QUESTION = (
    "These are turns of an AI agent at work: its thinking, its words and its tool calls, without "
    "their results. Label the principal activity of a turn itself."
)


def activities(spec: Spec, batch: int = 10, chars: int = 2_000) -> list[Layer]:
    """A layer for each vocabulary in the Spec's `extra.activities`, or else one for its phases.

    Args:
        spec: Its `extra.activities` is a list of categories, or several such lists by name.
        batch: Turns in one request.
        chars: Characters shown of each message, thought and tool call.
    """
    given = spec.extra.get("activities") or [p.model_dump(exclude={"ops"}) for p in spec.phases]
    named = given if isinstance(given, Mapping) else {"": given}
    if not (given and all(isinstance(categories, list) for categories in named.values())):
        raise ValueError("The Spec's `extra.activities` must be a list of categories, or several.")
    question = f"{_QUESTION}\n\nAbout the task: {spec.context}" if spec.context else _QUESTION
    return [_layer(name, question, found, batch, chars) for name, found in named.items()]


def _layer(name: str, question: str, categories: Any, batch: int, chars: int) -> Layer:
    title = name[:1].upper() + name[1:] or "Activities"
    labels = (c.get("label") if isinstance(c, Mapping) else c for c in categories)
    if _RESIDUAL["label"] not in (_snake(str(label)) for label in labels):
        categories = [*categories, _RESIDUAL]
    turns = reasoning_turns(batch, _NEIGHBOURS, chars=chars, every_turn=True)
    return Layer(
        f"activities_{_snake(name)}".rstrip("_"),
        scanner=cohort_llm_scanner(question, categories, batch=True, loader=turns),
        section=_section,
        tags={"label": title},
        audit=True,
        title=title,
    )


def _snake(words: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", words.lower()))


def _section(context: Context) -> list[Any]:
    turns = context.frame
    if turns.empty:
        return [Markdown("The orchestrator has no turn to label.", caveat=True)]
    labelled, voted = turns.dropna(subset="label"), turns["disagreement"].dropna()
    totals = labelled.groupby("label").agg(turns=("turn", "size"), first_turn=("turn", "min"))
    totals = totals.sort_values("turns", ascending=False, kind="stable")
    coverage = f"{len(labelled):,} of the orchestrator's {len(turns):,} turns have a label."
    if len(voted):
        coverage += f" Of {len(voted):,} with several votes, {sum(voted == 0):,} were unanimous."
    return [
        Band(disagreement="disagreement"),
        Table({"label": "Label", "turns": "Turns", "first_turn": "First at"}, data=totals),
        Table(["turn", "label", "confidence", "explanation"], title="Every turn", folded=True),
        Markdown(
            f"{coverage} A turn has one label, so a rare label is weak evidence that the activity "
            f"was rare. A model judge sees {_NEIGHBOURS} turns on each side, and no tool results.",
            caveat=True,
        ),
    ]
