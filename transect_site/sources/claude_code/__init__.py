"""Claude Code's session logs. A session, with its sub-agents' files, is one run."""

from contextlib import nullcontext
from pathlib import Path

from transect_site.sources.base import Candidate, Log
from transect_site.sources.claude_code.files import Identity, is_log, read_opening, short_name
from transect_site.sources.claude_code.folder import locate
from transect_site.sources.claude_code.forks import Fork
from transect_site.sources.claude_code.transcript import FORMAT, to_transcript
from transect_site.sources.jsonl import Content, measure
from transect_site.support.limits import Limit
from transect_site.support.names import digest, run_slug


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the run of the file that starts with `head`, if Claude Code wrote it."""
    if not is_log(path, head):
        return None
    opening = read_opening(path)
    parts, fork = locate(path, opening.identity) if opening else ((), Fork())
    files = [measure(path, sha256), *map(measure, parts)]
    # Some files hold only bookkeeping, such as the titles of other sessions.
    candidates = [_candidate(fork.identity or opening.identity, files, fork)] if opening else []
    return Log(
        path,
        sha256,
        FORMAT,
        candidates,
        lambda: nullcontext(lambda run: to_transcript(path, parts, fork, run)),
        parts=parts,
    )


def _candidate(identity: Identity, files: list[Content], fork: Fork) -> Candidate:
    size = sum(file.size for file in files)
    Limit.RUN_BYTES.check(size)
    session, agent, _ = identity
    origin = digest(identity)
    sample_id = f"agent-{agent}" if agent else short_name(session) or origin[:8]
    return Candidate(
        slug=run_slug(sample_id, 1, origin),
        origin=origin,
        family=FORMAT,
        sample_id=sample_id,
        epoch=1,
        fingerprint=digest(*(file.sha256 for file in files), *fork.originals, *sorted(fork.copied)),
        recency=size + fork.namesakes_size,
        native_id=f"claude_code/{session}" if session and not agent else None,
    )
