"""ATIF, as in Harbor's `trajectory.json`.

A Harbor trial is one run, with any number of trajectories or with none. Elsewhere, a trajectory
and all that it refers to are one run.
"""

import re
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from json import JSONDecodeError
from pathlib import Path

from transect_site.sources.atif import job
from transect_site.sources.atif.identity import name_and_origin, native_id, trial_name_and_origin
from transect_site.sources.atif.recording import FORMAT, to_recording
from transect_site.sources.atif.references import LinkedTrajectories
from transect_site.sources.atif.schema import Trajectory, read_trajectory
from transect_site.sources.atif.stages import TrialStage, read_stages
from transect_site.sources.atif.trial import REWARD, Trial
from transect_site.sources.base import Candidate, Log, Opener, Recording
from transect_site.sources.jsonl import measure, read_json, version_of
from transect_site.sources.rebuilding import single_run
from transect_site.support.names import digest, run_slug

_VERSION = re.compile(rb'"schema_version"\s*:\s*"ATIF')
_TRIAL_FIELDS = re.compile(rb'"task_name"\s*:\s*"[^"]*",\s*"trial_name"')
# The version may lie far beyond the head, but whichever field comes first is one of ATIF's.
_FIRST_FIELD = re.compile(
    rb'(\xef\xbb\xbf)?\s*\{\s*"(extra|%b)"' % "|".join(Trajectory.model_fields).encode()
)


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the run of the file that starts with `head`, if it is a trajectory or a trial's."""
    root, name = job.trial_around(path), job.unpacked_name(path)
    if root and name == job.CONFIG:
        return _unfinished_trial(path, sha256, root)
    if root and (log := _trial_log(path, sha256, root)):
        return log
    if name == job.RESULT and b'"n_total_trials"' in head:
        return _without_runs(path, sha256, job.bookkeeping(path.parent))
    # Discovery has better words for an empty file and for a Git LFS pointer.
    is_harbors = root is not None and bool(head.strip()) and not head.startswith(b"version http")
    if name == job.RESULT and (is_harbors or _TRIAL_FIELDS.search(head)):
        Trial.model_validate(read_json(path))  # Raises whatever kept it from being read.
    signs = _FIRST_FIELD.match(head), _VERSION.search(head)
    try:
        linked = _read_linked(path) if is_harbors or any(signs) else None
    except (JSONDecodeError, UnicodeDecodeError, EOFError):
        if is_harbors or all(signs):
            raise
        return None
    return _trajectory_log(linked, sha256, root) if linked else None


def _opener(path: Path, root: Path | None = None, trial: Trial | None = None) -> Opener:
    def read(run: Candidate) -> Recording:
        stages = read_stages(root, trial) if root and trial else [TrialStage(_read_again(path))]
        return to_recording(path, list(stages), trial, run)

    return lambda: nullcontext(read)


# Trajectories with no trial's result


def _trajectory_log(linked: LinkedTrajectories, sha256: str, root: Path | None) -> Log:
    path = linked.path
    name, origin = name_and_origin(linked.main.chain[0])
    candidate = single_run(
        FORMAT,
        name,
        origin,
        fingerprint=digest(measure(path, sha256).sha256, _hashes(linked.files[1:])),
        recency=linked.steps,
        native_id=native_id(linked.main.chain[0]),
    )
    tokens, parts = linked.stated_tokens, tuple(_own_files(linked))
    unread = tuple(job.unread_files(root, linked.files)) if root else ()
    return Log(path, sha256, FORMAT, [candidate], _opener(path), tokens, parts, unread)


def _read_linked(path: Path) -> LinkedTrajectories | None:
    trajectory = read_trajectory(path)
    return LinkedTrajectories(path, trajectory) if trajectory else None


def _read_again(path: Path) -> LinkedTrajectories:
    """Read a listed run. Listing keeps no steps, so that only one run is in memory at a time."""
    if linked := _read_linked(path):
        return linked
    raise ValueError("it is no longer a trajectory")


def _own_files(linked: LinkedTrajectories) -> list[Path]:
    """The run's other files. If files refer to each other, the shortest path owns the run."""

    def outranks(file: Path) -> bool:
        first = min(file, linked.path, key=lambda path: (len(str(path)), path))
        return first == file and linked.path in _read_again(file).trajectories

    own = [file for file in linked.trajectories if not (linked.is_circular and outranks(file))]
    return [*own, *linked.images.values()]


def _hashes(files: list[Path]) -> list[str]:
    return [measure(file).sha256 for file in files]


# Trials


@dataclass(frozen=True)
class _TrialListing:
    candidate: Candidate
    total_tokens: int | None
    entry_points: list[Path]
    """The files of which any one opens the whole trial: its main trajectories and its result."""
    read: list[Path]
    unread: list[Path]


def _trial_log(path: Path, sha256: str, root: Path) -> Log | None:
    """List a trial, if it has a result and `path` is one of its entry points."""
    trial, result = job.read_trial(root), job.find(root, job.RESULT)
    if trial is None or result is None:
        return None
    files = (*job.files_of(root), *job.bookkeeping(root.parent), root.parent)
    listing = _listing(result, tuple(map(version_of, files)))
    if path not in listing.entry_points:
        return None
    return Log(
        path,
        sha256,
        FORMAT,
        [listing.candidate],
        _opener(path, root, trial),
        total_tokens=listing.total_tokens,
        parts=tuple(file for file in listing.read if file != path),
        unread=tuple(listing.unread),
    )


# A trial's entry points are opened one after another.
@lru_cache(maxsize=1)
def _listing(result: Path, _versions: object) -> _TrialListing:
    root, trial = result.parent, Trial.model_validate(read_json(result))
    groups = [stage.linked for stage in read_stages(root, trial) if stage.linked]
    read = [*(file for linked in groups for file in linked.files), result]
    expected = (job.reward_names(root.parent) if trial.failed_ungraded else None) or [REWARD]
    if expected != [REWARD] and (job_result := job.find(root.parent, job.RESULT)):
        read.append(job_result)
    first = groups[0].main.chain[0] if groups else None
    name, origin = trial_name_and_origin(root, trial, first)
    candidate = Candidate(
        slug=run_slug(name, 1, origin),
        origin=origin,
        family=trial.source or FORMAT,
        sample_id=trial.task_name,
        epoch=1,
        fingerprint=digest(_hashes(read)),
        recency=sum(linked.steps for linked in groups) + 1,
        scores=trial.scores(expected),
        native_id=native_id(first),
    )
    is_single = len(groups) == 1 and not trial.step_results
    return _TrialListing(
        candidate,
        groups[0].stated_tokens if is_single else trial.total_tokens,
        entry_points=[*(linked.path for linked in groups), result],
        read=read,
        unread=job.unread_files(root, read),
    )


def _unfinished_trial(config: Path, sha256: str, root: Path) -> Log | None:
    """Claim the files of a trial that has no result. As in Harbor, it counts as no run."""
    if job.read_trial(root):
        return None
    return _without_runs(config, sha256, job.unread_files(root, ()))


def _without_runs(path: Path, sha256: str, unread: list[Path]) -> Log:
    return Log(path, sha256, FORMAT, [], _opener(path), unread=tuple(unread))
