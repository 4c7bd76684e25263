"""Deciding which session each line counts in, where sessions begin with copies of others.

`/branch` and the Agent SDK put `forkedFrom` on each line that they copy, and such a line never
counts in the fork. Older resumes keep the original's session id on it. `--fork-session` leaves no
sign at all, so a line that several sessions have counts in the one whose lines come first in time.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from transect_site.sources.claude_code.files import SessionIdentity, session_named_by
from transect_site.sources.claude_code.lines import Line
from transect_site.sources.claude_code.repeats import copy_keys, time_keys, uuid_keys
from transect_site.sources.jsonl import get


@dataclass(frozen=True)
class Fork:
    """What a log copied from the sessions beside it. It is empty if it copied nothing."""

    identity: SessionIdentity | None = None
    """The session's own identity, since its opening lines may give it its original's."""
    originals: tuple[str, ...] = ()
    """The sessions in which its copied lines count."""
    copied: frozenset[str] = frozenset()
    """The first of the `copy_keys` of each copied line."""
    lookalikes_size: int = 0
    """The total size of the forks that open with this session's identity. A store may hold one of
    them at this session's address, where it must not pass for a later version."""

    def is_copy(self, line: Line) -> bool:
        return bool(forked_from(line)) or not self.copied.isdisjoint(copy_keys(line)[:1])


def forked_from(line: Line) -> str:
    """The id of the session from which a line says that it was copied, or ""."""
    original = get(get(line.record, "forkedFrom", dict), "sessionId", str)
    return original if original != line.session else ""


class _LineSummary(NamedTuple):
    """The parts of a line that are needed to compare sessions."""

    copy_keys: list[str]
    session: str
    says_copied: bool


@dataclass(frozen=True, eq=False)
class SessionSummary:
    """The parts of a log and its sub-agents' files that are needed to compare sessions."""

    path: Path
    opening_identity: SessionIdentity
    id: str
    """The session id of the lines that it wrote itself."""
    size: int
    first_response: frozenset[str]
    responses: frozenset[str]
    times: list[float]
    entries: list[_LineSummary]


def own_session_id(path: Path, lines: Sequence[Line]) -> str:
    """Of the session ids in a log, the one that the file is named after, or else the last."""
    ids = [line.session for line in lines if line.kind in ("user", "assistant") and line.session]
    return session_named_by(path) if session_named_by(path) in ids else ids[-1] if ids else ""


def summarise(
    path: Path, identity: SessionIdentity, session_id: str, size: int, lines: Sequence[Line]
) -> SessionSummary:
    replies = [_certain_keys(line) for line in lines if line.is_reply]
    return SessionSummary(
        path=path,
        opening_identity=identity,
        id=session_id,
        size=size,
        first_response=frozenset(replies[0] if replies else ()),
        responses=frozenset(key for reply in replies for key in reply),
        times=sorted({line.time.timestamp() for line in lines if line.time}),
        entries=[
            _LineSummary(copy_keys(line), line.session, bool(forked_from(line))) for line in lines
        ],
    )


def _certain_keys(reply: Line) -> list[str]:
    """The keys of a response that two unrelated sessions cannot share, even behind a gateway."""
    proof = uuid_keys(reply)[:1]
    if original := get(get(reply.record, "forkedFrom", dict), "messageUuid", str):
        proof += uuid_keys(replace(reply, record=reply.record | {"uuid": original}))[:1]
    return [*proof, *time_keys(reply)] if reply.request else proof


def find_forks(sessions: Sequence[SessionSummary]) -> dict[Path, Fork]:
    """Compare sessions that may have copied from one another."""
    return {path: fork for related in _related(sessions) for path, fork in _forks_among(related)}


def _related(sessions: Sequence[SessionSummary]) -> Iterator[list[SessionSummary]]:
    """Group the sessions, so that each is with all those that hold its first response."""
    openings = {key for session in sessions for key in session.first_response}
    holders: dict[str, list[SessionSummary]] = defaultdict(list)
    for session in sessions:
        for key in session.responses & openings:
            holders[key].append(session)
    ungrouped = set(sessions)
    while ungrouped:
        group = [ungrouped.pop()]
        for session in group:
            for key in session.responses & openings:
                group += ungrouped.intersection(found := holders.pop(key, []))
                ungrouped.difference_update(found)
        yield group


def _forks_among(sessions: Sequence[SessionSummary]) -> Iterator[tuple[Path, Fork]]:
    identities = _identities(sessions)
    owners = _owners(sessions, identities)
    lookalikes_size: dict[SessionIdentity, int] = defaultdict(int)
    for session, identity in identities.items():
        if identity != session.opening_identity:
            lookalikes_size[session.opening_identity] += session.size
    for session, identity in identities.items():
        copied = {
            entry.copy_keys[0]: owner
            for entry in session.entries
            if entry.copy_keys and not entry.says_copied
            for owner in [min(owners[key] for key in entry.copy_keys).identity]
            if owner != identity
        }
        originals = tuple(sorted({owner.session for owner in copied.values()}))
        yield session.path, Fork(identity, originals, frozenset(copied), lookalikes_size[identity])


def _identities(sessions: Sequence[SessionSummary]) -> dict[SessionSummary, SessionIdentity]:
    """Tell apart sessions that open alike because one kept the other's id on what it copied."""
    ids: dict[SessionIdentity, set[str]] = defaultdict(set)
    for session in sessions:
        ids[session.opening_identity].add(session.id)
    return {
        session: opening._replace(session=session.id) if len(ids[opening]) > 1 else opening
        for session in sessions
        for opening in [session.opening_identity]
    }


class _Claim(NamedTuple):
    """A session's claim to a line. The claim that sorts first wins."""

    under_other_id: bool
    rank: int
    identity: SessionIdentity


def _owners(
    sessions: Sequence[SessionSummary], identities: Mapping[SessionSummary, SessionIdentity]
) -> dict[str, _Claim]:
    # Shared lines have equal times, so this puts first the session that began earlier, or that
    # stops where the other goes on, or else that went on sooner.
    ranked = sorted(sessions, key=lambda s: (s.times, len(s.entries), identities[s]))
    owners: dict[str, _Claim] = {}
    for rank, session in enumerate(ranked):
        for entry in session.entries:
            if not entry.says_copied:
                claim = _Claim(entry.session != session.id, rank, identities[session])
                for key in entry.copy_keys:
                    owners[key] = min(claim, owners.get(key, claim))
    return owners
