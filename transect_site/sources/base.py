"""What a format's module provides: a list of a file's runs, and a way to read each."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from inspect_scout import Transcript
from pydantic import JsonValue

from transect_site.problems import Problem
from transect_site.run import Score

EXTRAS = "transect_site"
"""The key in `Transcript.metadata` under which a format leaves its `Extras`."""

REPORTED = "transect_site_reported"
"""The key in an agent span's metadata for what its parent says of an agent with no records: any
of `result`, `tool_calls` and `context`."""

NO_TIME = datetime.fromtimestamp(0, UTC)
"""Stands for "not recorded" in events, which must have a timestamp."""

AS_LOGGED = {"deserializing": True}
"""Validation context without which Inspect gives random ids to what was logged with none."""


@dataclass(frozen=True)
class Extras:
    """What a format knows of a run that a Scout `Transcript` has no field for."""

    setup: dict[str, JsonValue] = field(default_factory=dict)
    scores: tuple[Score, ...] = ()
    attachments: Mapping[str, str] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    invalidated: str | None = None


@dataclass(frozen=True)
class Candidate:
    """A run that a log holds, as far as is known without reading it."""

    slug: str
    """Shared by copies of the run, and by a failed attempt and its retry."""
    origin: str
    """Shared by the runs of one evaluation."""
    family: str
    sample_id: str | int
    epoch: int
    fingerprint: str
    """Changes whenever the run's content does."""
    recency: float
    """Of two candidates with one slug, the greater is the later."""
    scores: tuple[Score, ...] = ()
    native_id: str | None = None
    """Is the same for a run in its own log and in Scout's import of that log."""


Reader = Callable[[Candidate], Transcript]


@dataclass(frozen=True)
class Log:
    """A file that one of the formats recognised."""

    path: Path
    sha256: str
    format: str
    candidates: list[Candidate]
    open: Callable[[], AbstractContextManager[Reader]]
    total_tokens: int | None = None
    """What the file's own header says that it used."""
    parts: tuple[Path, ...] = ()
    """Every other file that its runs are read from. They are no logs of their own."""
    unread: tuple[Path, ...] = ()
    """Files that belong with it but add nothing to its runs. They are no logs either."""
