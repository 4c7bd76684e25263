"""What a format's module provides: a list of a file's runs, and a way to read each."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from inspect_ai.event import Event
from inspect_ai.model import ChatMessage
from pydantic import JsonValue

from transect_site.run import Score
from transect_site.support.problems import Problem

REPORTED = "transect_site_reported"
"""The key in an agent span's metadata for what its parent says of an agent with no records: any
of `result`, `tool_calls` and `context`."""

NO_TIME = datetime.fromtimestamp(0, UTC)
"""Stands for "not recorded" in events, which must have a timestamp."""

AS_LOGGED = {"deserializing": True}
"""Validation context without which Inspect gives random ids to what was logged with none."""


@dataclass(frozen=True)
class Extras:
    """What a format knows of a run besides its messages and events."""

    setup: dict[str, JsonValue] = field(default_factory=dict)
    scores: tuple[Score, ...] = ()
    attachments: Mapping[str, str] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    invalidated: str | None = None


@dataclass(frozen=True, kw_only=True)
class Recording:
    """One run as Inspect would have recorded it. The fields have Scout's names."""

    transcript_id: str
    messages: Sequence[ChatMessage]
    """The orchestrator's conversation as the run ended."""
    events: Sequence[Event]
    extras: Extras
    source_type: str | None = None
    source_id: str | None = None
    source_uri: str | None = None
    date: str | None = None
    task_set: str | None = None
    task_id: str | None = None
    task_repeat: int | None = None
    agent: str | None = None
    model: str | None = None
    total_time: float | None = None
    error: str | None = None
    limit: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """Further facts for users' scanners."""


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


Reader = Callable[[Candidate], Recording]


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
