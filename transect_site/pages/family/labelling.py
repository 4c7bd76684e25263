"""What the labelling view needs: each rubric, and the items that can be labelled under it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from transect_site.pages.audit.judgements import SURFACES, Rubric
from transect_site.pages.family.runs import FamilyRun
from transect_site.store.references import rubric_id
from transect_site.support.names import MAIN, TURNS_PER_PAGE
from transect_site.tables.answers import PHASES, ROLES


def labelling_data(runs: Iterable[FamilyRun]) -> dict[str, Any]:
    """It holds no judge's answer."""
    tasks: dict[str, dict[str, Any]] = {}
    for run in runs:
        for name, rubric in run.rubrics.items():
            if turns := _turns_to_label(run, name):
                task = tasks.setdefault(rubric_id(name, rubric.key), _task(run, rubric))
                task["runs"].append([run.entry.slug, run.entry.sample_id, run.entry.epoch, turns])
    return {"tasks": tasks, "turnsPerPage": TURNS_PER_PAGE}


def _task(run: FamilyRun, rubric: Rubric) -> dict[str, Any]:
    of_spec = rubric.surface in SURFACES
    return {
        "title": f"{rubric.title}: {run.spec.caption}" if of_spec else rubric.title,
        "layer": "" if of_spec else rubric.surface,
        "about": rubric.about,
        "labels": list(rubric.definitions.items()),
        "runs": [],
    }


def _turns_to_label(run: FamilyRun, question: str) -> dict[str, Any]:
    """By lane, its turns or their number. A Spec's items are known before any judge is asked."""
    if question == PHASES:
        return {MAIN: run.info.turns} if run.info.turns else {}
    if question == ROLES:
        return {lane: [None] for lane in run.summary.lane_turns if lane != MAIN}
    turns = defaultdict(list)
    for (lane, turn), items in run.judgements[question].at.items():
        # A reference label names only a turn, so it cannot tell two items in one turn apart.
        if lane and turn is not None and len(items) == 1:
            turns[lane].append(turn)
    return dict(turns)
