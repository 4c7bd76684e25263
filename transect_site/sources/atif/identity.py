"""Identifying a run in a way that survives copying its files and appending to them."""

import re
from functools import lru_cache
from pathlib import Path

from transect_site.sources.atif.job import read_trial
from transect_site.sources.atif.schema import Trajectory
from transect_site.sources.atif.stages import read_stages
from transect_site.sources.atif.trial import Trial
from transect_site.sources.jsonl import version_of
from transect_site.support.names import digest
from transect_site.support.text import well_formed

_UUID = re.compile(r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_OPENING_STEPS = 50
# Harbor's converters write these where an agent has no session id.
_PLACEHOLDERS = (None, "unknown", "copilot-cli")


def name_and_origin(first: Trajectory) -> tuple[str, str]:
    """Name a run, and hash its opening steps, which stay the same as it grows."""
    steps = first.steps[:_OPENING_STEPS]
    turn = next((index for index, step in enumerate(steps) if step.source == "agent"), len(steps))
    # Session ids may be placeholders, and then only a time sets two like openings apart.
    if _UUID.search(first.session_id or "") or any(s.timestamp for s in steps[: turn + 1]):
        steps = steps[: turn + 1]
    opening = [(str(s.timestamp), s.text, [c.model_dump() for c in s.tool_calls]) for s in steps]
    agent = first.agent.name, first.agent.model_name
    origin = digest(first.session_id, first.trajectory_id, agent, opening)
    return first.session_id or first.trajectory_id or origin[:8], origin


def trial_name_and_origin(root: Path, trial: Trial, first: Trajectory | None) -> tuple[str, str]:
    """Identify a trial by its trajectory if that is unique, since its result is written last."""
    if first and first.steps:
        name, origin = name_and_origin(first)
        owners = _owners(root.parent, _task_of(root), version_of(root.parent))
        if owners.get(origin, trial.trial_name) == trial.trial_name:
            return name, origin
    return trial.trial_name, digest(trial.id, trial.trial_name, trial.task_name, trial.started_at)


def native_id(first: Trajectory | None) -> str | None:
    """The id by which Scout's import of the run is recognised. It keeps only the session's."""
    session = (first.session_id or first.trajectory_id) if first else None
    return None if session in _PLACEHOLDERS else well_formed(f"atif/{session}")


def _task_of(trial: Path) -> str:
    """The task in the name of a trial's folder, which is `<task>__<random letters>`."""
    return trial.name.rpartition("__")[0]


@lru_cache(maxsize=64)
def _owners(job: Path, task: str, _version: object) -> dict[str, str]:
    """For each origin among a job's attempts at a task, the name of the trial that keeps it.

    Attempts open alike if they all load one session, or have neither times nor a real session id.
    In a job each is still its own trial, whereas outside one they would count as copies.
    """
    attempts = [folder for folder in sorted(job.glob("*/")) if _task_of(folder) == task]
    found = []
    for folder in attempts if len(attempts) > 1 else ():
        if trial := read_trial(folder):
            groups = (stage.linked for stage in read_stages(folder, trial))
            if first := next(filter(None, groups), None):
                _, origin = name_and_origin(first.main.chain[0])
                found.append((-first.steps, trial.trial_name, origin))
    # The longest comes last and wins, as the longest of several copies does.
    return {origin: name for _, name, origin in sorted(found, reverse=True)}
