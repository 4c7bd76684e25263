"""Claude Code's session logs. A session, with its sub-agents' files, is one run."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

from transect_site.sources.base import Candidate, Log
from transect_site.sources.claude_code.files import (
    SessionIdentity,
    is_log,
    read_opening,
    short_name,
)
from transect_site.sources.claude_code.folder import locate
from transect_site.sources.claude_code.forks import Fork
from transect_site.sources.claude_code.recording import FORMAT, to_recording
from transect_site.sources.jsonl import Content, measure
from transect_site.sources.rebuilding import single_run
from transect_site.support.limits import Limit
from transect_site.support.names import digest


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the run of the file that starts with `head`, if Claude Code wrote it."""
    if not is_log(path, head):
        return None
    opening = read_opening(path)
    parts, fork = locate(path, opening.identity) if opening else ((), Fork())
    files = [measure(path, sha256), *map(measure, parts)]
    # Some files hold only bookkeeping, such as the titles of other sessions.
    candidates = [_candidate(fork.identity or opening.identity, files, fork)] if opening else []
    reader = nullcontext(partial(to_recording, path, parts, fork))
    return Log(path, sha256, FORMAT, candidates, lambda: reader, parts=parts)


def _candidate(identity: SessionIdentity, files: list[Content], fork: Fork) -> Candidate:
    size = sum(file.size for file in files)
    Limit.RUN_BYTES.check(size)
    session, agent, _ = identity
    origin = digest(identity)
    sample_id = f"agent-{agent}" if agent else short_name(session) or origin[:8]
    return single_run(
        FORMAT,
        sample_id,
        origin,
        fingerprint=digest(*(file.sha256 for file in files), *fork.originals, *sorted(fork.copied)),
        recency=size + fork.lookalikes_size,
        native_id=f"claude_code/{session}" if session and not agent else None,
    )
