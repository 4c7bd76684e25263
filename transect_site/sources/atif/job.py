"""Where Harbor puts a job's files.

    <job>/result.json, config.json
    <job>/<trial>/result.json, config.json
    <job>/<trial>/agent/trajectory.json, or for each step steps/<step>/agent/trajectory.json

A trial's `result.json` is written last, however the trial ends, unless Harbor itself is killed.
"""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import Field, ValidationError

from transect_site.sources.atif.schema import LenientModel, read_trajectory
from transect_site.sources.atif.trial import Trial
from transect_site.sources.jsonl import UNREADABLE, Record, read_json, version_of

RESULT, CONFIG, TRAJECTORY = "result.json", "config.json", "trajectory.json"

_BOOKKEEPING = (RESULT, CONFIG, "lock.json", "analysis.json", "check_report.json")
_OUTPUT_FOLDERS = ("verifier", "artifacts", "user-agent")


class _EvalStats(LenientModel):
    reward_stats: Record = Field(default_factory=dict)


class _JobStats(LenientModel):
    evals: dict[str, _EvalStats] = Field(default_factory=dict)


def unpacked_name(path: Path) -> str:
    return path.name.removesuffix(".gz")


def find(folder: Path, name: str) -> Path | None:
    """The file of that name, gzipped or not."""
    with suppress(OSError):
        return next(filter(Path.is_file, (folder / name, folder / f"{name}.gz")), None)
    return None


def read_trial(folder: Path) -> Trial | None:
    """None unless the folder has a trial's result that can be read."""
    with suppress(ValidationError):
        return Trial.model_validate(_read(folder, RESULT))
    return None


def is_trial(folder: Path) -> bool:
    """Whether a trial was started in this folder."""
    return "trial_name" in _read(folder, CONFIG) or read_trial(folder) is not None


def is_job(folder: Path) -> bool:
    return "n_total_trials" in _read(folder, RESULT) or "job_name" in _read(folder, CONFIG)


def trial_around(path: Path) -> Path | None:
    """The folder of the trial whose result, settings or main trajectory this file is."""
    folders = []
    if unpacked_name(path) in (RESULT, CONFIG):
        folders = [path.parent]
    elif unpacked_name(path) == TRAJECTORY and path.parent.name == "agent":
        folders = [path.parent.parent]
        if (steps := path.parent.parent.parent).name == "steps":
            folders.append(steps.parent)
    return next(filter(is_trial, folders), None)


def reward_names(job: Path) -> list[str]:
    """What the job's graded trials call their rewards."""
    with suppress(ValidationError):
        stats = _JobStats.model_validate(_read(job, RESULT).get("stats"))
        names = (name for one in stats.evals.values() for name in one.reward_stats)
        return list(dict.fromkeys(names))
    return []


def bookkeeping(folder: Path) -> list[Path]:
    return [file for name in _BOOKKEEPING if (file := find(folder, name))]


def files_of(trial: Path) -> list[Path]:
    # A result that was copied into a folder of other logs has no claim to those.
    is_intact = (trial / "agent").is_dir() or (trial / "steps").is_dir()
    folders = [trial] if is_intact else [trial / name for name in _OUTPUT_FOLDERS]
    inside = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return sorted({*bookkeeping(trial), *inside})


def unread_files(trial: Path, read: Collection[Path]) -> list[Path]:
    """A trial's other files: Harbor's bookkeeping, and the agent's own logs of the same run."""
    own = [file for file in files_of(trial) if file not in read]
    own = [file for file in own if not _needs_reporting(file, trial)]
    if is_job(trial.parent):
        own += [file for file in bookkeeping(trial.parent) if file not in read]
    return own


def _needs_reporting(file: Path, trial: Path) -> bool:
    """Whether it is a damaged result or trajectory, or a trajectory that nothing refers to."""
    name = unpacked_name(file)
    if name == RESULT and file.parent == trial:
        return read_trial(trial) is None
    if not (file.parent.name == "agent" and Path(name).match("trajectory*.json")):
        return False
    with suppress(*UNREADABLE):
        return read_trajectory(file) is not None
    return True


def _read(folder: Path, name: str) -> Record:
    """A JSON file's object, which is empty if the file is absent or unreadable."""
    file = find(folder, name)
    return _read_version(file, version_of(file)) if file else {}


# Each trial asks for its job's result, which may hold every trial's.
@lru_cache(maxsize=8)
def _read_version(file: Path, _version: object) -> Record:
    with suppress(*UNREADABLE):
        if isinstance(document := read_json(file), dict):
            return document
    return {}
