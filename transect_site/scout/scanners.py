"""The judged scanners as a set: which a Spec calls for, their cost, and whether they can run."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from inspect_ai.model import Model, cache_path
from inspect_scout import Scanner, Transcript

from transect_site.judging.estimate import Cost
from transect_site.judging.judges import Judges
from transect_site.judging.replies import Replies
from transect_site.judging.requests import room
from transect_site.problems import Code, TransectError
from transect_site.questions import roles as subagents
from transect_site.questions.phases import phase_scanner, prompts
from transect_site.questions.phases.cost import phase_costs
from transect_site.run import Run
from transect_site.settings import JudgeSettings
from transect_site.spec import Spec

LEAST_ROOM_BYTES = 1_500


def judged_scanners(spec: Spec, judges: Judges) -> dict[str, Scanner[Transcript]]:
    scanners = {}
    if spec.phases:
        scanners["decision_phases"] = phase_scanner(spec, judges)
    if spec.subagent_labels:
        scanners["subagent_classification"] = subagents.subagent_scanner(spec, judges)
    return scanners


def costs(run: Run, spec: Spec, judges: Judges) -> Iterator[Cost]:
    if spec.phases:
        yield from phase_costs(run, spec, judges)
    if spec.subagent_labels:
        yield from subagents.subagent_costs(run, spec, judges)


def check_can_judge(spec: Spec, judges: Judges) -> None:
    """Refuse what could only waste calls or give empty labels."""
    place, settings = f"Spec {spec.name or ''}".strip(), judges.settings
    if not (spec.phases or spec.subagent_labels):
        raise TransectError(
            Code.SPEC_INVALID, place, "To be judged, it needs `phases` or `subagent_labels`."
        )
    if any(member.is_rules for member in settings.members) and not spec.has_rules:
        raise TransectError(
            Code.SPEC_INVALID, place, "To be judged by rules, it needs `match` rules."
        )
    told = [prompts.instructions(spec, "verify")] if spec.phases else []
    if spec.subagent_labels:
        told.append(subagents.task(spec, settings).instructions(reviewing=True))
    left = room(judges.window, max(told, key=len))
    if left is not None and left < LEAST_ROOM_BYTES:
        detail = f"Its definitions leave no room for turns in a window of {judges.window:,} tokens."
        raise TransectError(Code.RUBRIC_TOO_LONG, place, detail)


def own_replies(cache: bool | str | PathLike[str]) -> Replies:
    """Where a scanner keeps its replies in a scan of the user's own, which has no store."""
    if cache is True:
        return Replies(cache_path() / "transect-site")
    return Replies(Path(cache) if cache else None)


def _standalone(
    spec: Spec, name: str, models: Any, cache: bool | str | PathLike[str], settings: dict[str, Any]
) -> Scanner[Transcript]:
    checked, given = JudgeSettings.with_models(models, **settings)
    judges = Judges(checked, own_replies(cache), given)
    check_can_judge(spec, judges)
    if scanner := judged_scanners(spec, judges).get(name):
        return scanner
    raise TransectError(Code.SPEC_INVALID, name, "The Spec has no categories for this scanner.")


def decision_phases(
    spec: Spec,
    judge_models: str | Model | Sequence[str | Model],
    *,
    cache: bool | str | PathLike[str] = True,
    **settings: Any,
) -> Scanner[Transcript]:
    """The phase scanner, for a Scout scan of your own. Its result's value has its tables' rows.

    Args:
        spec: Gives the phases and the context.
        judge_models: One judge, or a cohort.
        cache: Where to keep replies: True for Inspect's cache folder, or False for nowhere.
        **settings: Any other judging setting, such as `k_rolls`, `chunk` or `narrate`.
    """
    return _standalone(spec, "decision_phases", judge_models, cache, settings)


def subagent_classification(
    spec: Spec,
    judge_models: str | Model | Sequence[str | Model],
    *,
    cache: bool | str | PathLike[str] = True,
    **settings: Any,
) -> Scanner[Transcript]:
    """The sub-agent scanner, with arguments as for `decision_phases`. See also `activity`."""
    return _standalone(spec, "subagent_classification", judge_models, cache, settings)
