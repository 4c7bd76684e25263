"""What the store keeps of each file that was given as a log."""

from collections import Counter
from typing import Literal

from transect_site.support.model import Model, Verbatim
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count

Reason = Literal["sample", "epoch", "copy", "superseded"]

_WORTH_A_NOTE: dict[Reason, tuple[Code, str]] = {
    "copy": (Code.RUN_REPEATED, "Another log holds the same {}."),
    "superseded": (Code.RUN_SUPERSEDED, "Another log holds a later attempt at {}."),
}


class LeftOut(Model):
    """A run that a log holds and that was not taken from it."""

    sample_id: str
    epoch: int
    reason: Reason


class SourcePart(Model):
    """A further file that a log's runs were read from, such as a sub-agent's."""

    path: str
    """From the log's own folder, with forward slashes. It may start with `..`."""
    sha256: Verbatim


class Source(Model):
    """A file that was given as a log."""

    path: Verbatim
    """Where it was on the machine that read it. Only links to Scout's viewer may show this."""
    folders: tuple[Verbatim, ...] = ()
    """Its own, the project's and the user's on that machine, which are redacted from any text."""
    name: str
    within: tuple[str, ...] = ()
    """The folders between it and the one that the user gave."""
    sha256: Verbatim | None = None
    format: str | None = None
    total_tokens: int | None = None
    """What its own header says."""
    parts: tuple[SourcePart, ...] = ()
    archive_sha256: Verbatim | None = None
    """That of the outermost archive that it is in. Its path has an archive as a folder."""
    format_forced: bool = False
    """Whether the user named its format."""


class LogRecord(Model):
    """What came of the last reading of a file."""

    source: Source
    left_out: tuple[LeftOut, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def all_problems(self) -> list[Problem]:
        """Its problems, and notes on the runs that were left out without anyone's asking."""
        reasons = Counter(run.reason for run in self.left_out)
        return [*self.problems] + [
            Problem.of(code, self.source.name, detail.format(count(reasons[reason], "run")))
            for reason, (code, detail) in _WORTH_A_NOTE.items()
            if reasons[reason]
        ]
