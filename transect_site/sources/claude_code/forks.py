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

from transect_site.sources.claude_code.files import Identity, session_named_by
from transect_site.sources.claude_code.lines import Line, get
from transect_site.sources.claude_code.repeats import marks, time_marks, uuid_marks


@dataclass(frozen=True)
class Fork:
    """What the sessions beside a log show of it. It is empty for one that shares nothing."""

    identity: Identity | None = None
    """The session's own, where its opening lines would give it the original's."""
    originals: tuple[str, ...] = ()
    """The sessions in which its copied lines count."""
    copied: frozenset[str] = frozenset()
    """The first mark of each of those lines."""
    namesakes_size: int = 0
    """The bytes of the forks that open with this session's identity. A store may hold one of them
    at this session's address, and it must not pass for a later version of the session."""

    def is_copy(self, line: Line) -> bool:
        return bool(forked_from(line)) or not self.copied.isdisjoint(marks(line)[:1])


def forked_from(line: Line) -> str:
    """The session from which a line says that it was copied, or nothing."""
    original = get(get(line.record, "forkedFrom", dict), "sessionId", str)
    return original if original != line.session else ""


class _Entry(NamedTuple):
    """As much of a line as is needed to compare sessions."""

    marks: list[str]
    session: str
    says_copied: bool


@dataclass(frozen=True, eq=False)
class Session:
    """A log, with its sub-agents' files, as far as is needed to compare it with others."""

    path: Path
    opening_identity: Identity
    id: str
    """The session id of the lines that it wrote itself."""
    size: int
    first_response: frozenset[str]
    responses: frozenset[str]
    times: list[float]
    entries: list[_Entry]


def own_session_id(path: Path, lines: Sequence[Line]) -> str:
    """Of the session ids in a log, the one that the file is named after, or else the last."""
    ids = [line.session for line in lines if line.kind in ("user", "assistant") and line.session]
    return session_named_by(path) if session_named_by(path) in ids else ids[-1] if ids else ""


def summarise(
    path: Path, identity: Identity, session_id: str, size: int, lines: Sequence[Line]
) -> Session:
    replies = [_proof_of(line) for line in lines if line.is_reply]
    return Session(
        path=path,
        opening_identity=identity,
        id=session_id,
        size=size,
        first_response=frozenset(replies[0] if replies else ()),
        responses=frozenset(mark for reply in replies for mark in reply),
        times=sorted({line.time.timestamp() for line in lines if line.time}),
        entries=[_Entry(marks(line), line.session, bool(forked_from(line))) for line in lines],
    )


def _proof_of(reply: Line) -> list[str]:
    """The marks of a response that two unrelated sessions cannot share, even behind a gateway."""
    proof = uuid_marks(reply)[:1]
    if original := get(get(reply.record, "forkedFrom", dict), "messageUuid", str):
        proof += uuid_marks(replace(reply, record=reply.record | {"uuid": original}))[:1]
    return [*proof, *time_marks(reply)] if reply.request else proof


def find_forks(sessions: Sequence[Session]) -> dict[Path, Fork]:
    """Compare sessions that may have copied from one another."""
    return {path: fork for related in _related(sessions) for path, fork in _forks_among(related)}


def _related(sessions: Sequence[Session]) -> Iterator[list[Session]]:
    """Group the sessions, so that each is with all that hold its first response."""
    openings = {mark for session in sessions for mark in session.first_response}
    holders: dict[str, list[Session]] = defaultdict(list)
    for session in sessions:
        for mark in session.responses & openings:
            holders[mark].append(session)
    ungrouped = set(sessions)
    while ungrouped:
        group = [ungrouped.pop()]
        for session in group:
            for mark in session.responses & openings:
                group += ungrouped.intersection(found := holders.pop(mark, []))
                ungrouped.difference_update(found)
        yield group


def _forks_among(sessions: Sequence[Session]) -> Iterator[tuple[Path, Fork]]:
    identities = _identities(sessions)
    owners = _owners(sessions, identities)
    namesakes_size: dict[Identity, int] = defaultdict(int)
    for session, identity in identities.items():
        if identity != session.opening_identity:
            namesakes_size[session.opening_identity] += session.size
    for session, identity in identities.items():
        copied = {
            entry.marks[0]: owner
            for entry in session.entries
            if entry.marks and not entry.says_copied
            for owner in [min(owners[mark] for mark in entry.marks).identity]
            if owner != identity
        }
        originals = tuple(sorted({owner.session for owner in copied.values()}))
        yield session.path, Fork(identity, originals, frozenset(copied), namesakes_size[identity])


def _identities(sessions: Sequence[Session]) -> dict[Session, Identity]:
    """Tell apart sessions that open alike because one kept the other's id on what it copied."""
    ids: dict[Identity, set[str]] = defaultdict(set)
    for session in sessions:
        ids[session.opening_identity].add(session.id)
    return {
        session: opening._replace(session=session.id) if len(ids[opening]) > 1 else opening
        for session in sessions
        for opening in [session.opening_identity]
    }


class _Claim(NamedTuple):
    """A session's claim to a line. The least holds."""

    under_other_id: bool
    rank: int
    identity: Identity


def _owners(
    sessions: Sequence[Session], identities: Mapping[Session, Identity]
) -> dict[str, _Claim]:
    # Shared lines have equal times, so this puts first the session that began earlier, or that
    # stops where the other goes on, or else that went on sooner.
    ranked = sorted(sessions, key=lambda s: (s.times, len(s.entries), identities[s]))
    owners: dict[str, _Claim] = {}
    for rank, session in enumerate(ranked):
        for entry in session.entries:
            if not entry.says_copied:
                claim = _Claim(entry.session != session.id, rank, identities[session])
                for mark in entry.marks:
                    owners[mark] = min(claim, owners.get(mark, claim))
    return owners
