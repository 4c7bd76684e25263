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
from typing import NoReturn

from transect_site.sources.atif import job
from transect_site.sources.atif.folder import Folder
from transect_site.sources.atif.identity import name_and_origin, native_id, trial_name_and_origin
from transect_site.sources.atif.schema import Trajectory, read_trajectory
from transect_site.sources.atif.stages import Stage, read_stages
from transect_site.sources.atif.transcript import FORMAT, to_transcript
from transect_site.sources.atif.trial import REWARD, Trial
from transect_site.sources.base import Candidate, Log
from transect_site.sources.jsonl import measure, read_json, version_of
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
        folder = _folder(path) if is_harbors or any(signs) else None
    except (JSONDecodeError, UnicodeDecodeError, EOFError):
        if is_harbors or all(signs):
            raise
        return None
    return _trajectory_log(folder, sha256, root) if folder else None


# Trajectories with no trial's result


def _trajectory_log(folder: Folder, sha256: str, root: Path | None) -> Log:
    path = folder.path
    name, origin = name_and_origin(folder.main.chain[0])
    candidate = Candidate(
        slug=run_slug(name, 1, origin),
        origin=origin,
        family=FORMAT,
        sample_id=name,
        epoch=1,
        fingerprint=digest(measure(path, sha256).sha256, _hashes(folder.files[1:])),
        recency=folder.steps,
        native_id=native_id(folder.main.chain[0]),
    )
    unread = job.unread_files(root, folder.files) if root else []
    return Log(
        path,
        sha256,
        FORMAT,
        [candidate],
        lambda: nullcontext(lambda run: to_transcript(path, [Stage(_reread(path))], None, run)),
        total_tokens=folder.stated_tokens,
        parts=tuple(_own_files(folder)),
        unread=tuple(unread),
    )


def _folder(path: Path) -> Folder | None:
    trajectory = read_trajectory(path)
    return Folder(path, trajectory) if trajectory else None


def _reread(path: Path) -> Folder:
    """Listing keeps no steps, so that a folder of many runs is never in memory at once."""
    if folder := _folder(path):
        return folder
    raise ValueError("it is no longer a trajectory")


def _own_files(folder: Folder) -> list[Path]:
    """Of files that refer to one another, the one with the shortest path holds the run."""

    def outranks(file: Path) -> bool:
        first = min(file, folder.path, key=lambda path: (len(str(path)), path))
        return first == file and folder.path in _reread(file).trajectories

    own = [file for file in folder.trajectories if not (folder.is_circular and outranks(file))]
    return [*own, *folder.images.values()]


def _hashes(files: list[Path]) -> list[str]:
    return [measure(file).sha256 for file in files]


# Trials


@dataclass(frozen=True)
class _Listing:
    candidate: Candidate
    total_tokens: int | None
    entrances: list[Path]
    """The files that each stand for the whole trial: its main trajectories and its result."""
    read: list[Path]
    unread: list[Path]


def _trial_log(path: Path, sha256: str, root: Path) -> Log | None:
    """None if the trial has no result, or the file is not one that it is read from."""
    trial, result = job.read_trial(root), job.find(root, job.RESULT)
    if trial is None or result is None:
        return None
    files = (*job.files_of(root), *job.bookkeeping(root.parent), root.parent)
    listing = _listing(result, tuple(map(version_of, files)))
    if path not in listing.entrances:
        return None
    return Log(
        path,
        sha256,
        FORMAT,
        [listing.candidate],
        lambda: nullcontext(
            lambda run: to_transcript(path, list(read_stages(root, trial)), trial, run)
        ),
        total_tokens=listing.total_tokens,
        parts=tuple(file for file in listing.read if file != path),
        unread=tuple(listing.unread),
    )


# A trial's entrances are opened one after another.
@lru_cache(maxsize=1)
def _listing(result: Path, _versions: object) -> _Listing:
    root, trial = result.parent, Trial.model_validate(read_json(result))
    folders = [stage.folder for stage in read_stages(root, trial) if stage.folder]
    read = [*(file for folder in folders for file in folder.files), result]
    expected = (job.reward_names(root.parent) if trial.failed_ungraded else None) or [REWARD]
    if expected != [REWARD] and (job_result := job.find(root.parent, job.RESULT)):
        read.append(job_result)
    first = folders[0].main.chain[0] if folders else None
    name, origin = trial_name_and_origin(root, trial, first)
    candidate = Candidate(
        slug=run_slug(name, 1, origin),
        origin=origin,
        family=trial.source or FORMAT,
        sample_id=trial.task_name,
        epoch=1,
        fingerprint=digest(_hashes(read)),
        recency=sum(folder.steps for folder in folders) + 1,
        scores=trial.scores(expected),
        native_id=native_id(first),
    )
    is_single = len(folders) == 1 and not trial.step_results
    return _Listing(
        candidate,
        folders[0].stated_tokens if is_single else trial.total_tokens,
        entrances=[*(folder.path for folder in folders), result],
        read=read,
        unread=job.unread_files(root, read),
    )


def _unfinished_trial(config: Path, sha256: str, root: Path) -> Log | None:
    """Harbor counts no trial that lacks a result, but its files are no strays either."""
    if job.read_trial(root):
        return None
    return _without_runs(config, sha256, job.unread_files(root, ()))


def _without_runs(path: Path, sha256: str, unread: list[Path]) -> Log:
    def read(run: Candidate) -> NoReturn:
        raise LookupError(run.slug)

    return Log(path, sha256, FORMAT, [], lambda: nullcontext(read), unread=tuple(unread))
