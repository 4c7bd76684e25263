"""Joining reads to writes.

A record is one session's first read of one write by another session, while that write is the
file's latest. Reading it again adds nothing; reading the file after a new write is a new record.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from .access import Access, is_anchored
from .disk import KnownFiles, starting_directory
from .tools import Session, ToolStep, session_of


@dataclass
class SharedRead:
    path: PurePosixPath
    read: ToolStep
    read_by: Access
    write: ToolStep
    written_by: Access
    revised: bool = False
    """Whether the file's next write was the reader's."""

    @property
    def inferred(self) -> bool:
        """Whether it rests on the guessed starting directory: only one of its paths is absolute."""
        written = self.written_by.target or self.written_by.path
        return is_anchored(self.read_by.path) != is_anchored(written)


@dataclass
class _FileVersion:
    step: ToolStep
    access: Access
    readers: dict[Session, SharedRead] = field(default_factory=dict)


def records_of(steps: Sequence[ToolStep]) -> list[SharedRead]:
    """Find every shared read, in the order of the reads."""
    disk: KnownFiles[_FileVersion] = KnownFiles(
        starting_directory(a.path for s in steps for a in s.accesses)
    )
    records = []

    def read(path: PurePosixPath, step: ToolStep, access: Access) -> None:
        reader, version = session_of(step.at), disk.files.get(path)
        if version and reader != session_of(version.step.at) and reader not in version.readers:
            version.readers[reader] = SharedRead(path, step, access, version.step, version.access)
            records.append(version.readers[reader])

    def write(path: PurePosixPath, step: ToolStep, access: Access) -> None:
        if (old := disk.files.get(path)) and (record := old.readers.get(session_of(step.at))):
            record.revised = True
        disk.write(path, _FileVersion(step, access))

    def copy(path: PurePosixPath, step: ToolStep, access: Access) -> None:
        for target in disk.find(access.target)[:1]:
            destination = target / path.name if target in disk.folders else target
            # `cp` refuses to copy a folder into itself, which here would double it each time.
            if destination.is_relative_to(path) and path.name:
                return
            for file in list(disk.under(path)):
                read(file, step, access)
                write(destination / file.relative_to(path), step, access)

    for step in steps:
        for access in step.accesses:
            for path in disk.find(access.path):
                match access.verb:
                    case "read":
                        read(path, step, access)
                    case "write":
                        write(path, step, access)
                    case "copy":
                        copy(path, step, access)
                    case "remove":
                        disk.remove(path)
                    case "mkdir":
                        disk.make_folder(path)
    return records
