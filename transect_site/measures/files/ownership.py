"""Whether a folder may be the agent's own. Doubt counts in the agent's favour."""

import posixpath
import re
from collections.abc import Iterator
from itertools import accumulate, takewhile

from transect_site.measures.files.access import folders_of, relative_to, resolve
from transect_site.measures.files.history import RunFiles
from transect_site.measures.files.kinds import is_code, is_disposable, is_reproduction
from transect_site.measures.files.origins import names_in_strings
from transect_site.measures.files.programs import may_run_code
from transect_site.measures.files.steps import ToolStep
from transect_site.measures.shell.syntax import SimpleCommand
from transect_site.measures.shell.words import has_wildcard, literal

_SYSTEM_FOLDER = re.compile(r"~|/[^/]*|/(?:home|Users|usr|var)/[^/]+")
_ARCHIVE_ENDING = re.compile(r"\.(?:git|zip|tgz|tar(?:\.\w+)?)$")
_DATA_FILE = re.compile(r"\.(?:txt|md|rst|log|json|ya?ml|toml|csv|png|pdf|db|sqlite3?|zip|t?gz)$")
_LONGEST_OPENING = 60
_GIT_MAKES_FOLDER = {"clone", "init", "worktree"}


class Ownership:
    """What the steps that it has been shown say of who made each folder."""

    def __init__(self, files: RunFiles) -> None:
        self._start = files.start
        self._old = {folder for path in files.existing for folder in folders_of(path)}
        if not is_disposable(files.start):
            self._old |= {files.start, *folders_of(files.start)}
        self._project = files.start if files.start in self._old else "."
        """The folder that it was set to work in, which may itself be in a temporary one."""
        self._old_openings = {one for path in self._old | files.existing for one in _openings(path)}
        self._own_openings: set[str] = set()
        self._files: set[str] = set()
        self._made: set[str] = set()
        self._named: set[str] = set()
        """The names that were given to programs, which may have made folders of them."""
        self._unread_code: dict[str, str] = {}

    def add(self, step: ToolStep) -> None:
        for access in step.accesses:
            is_written = access.verb == "write"
            # A redirect needs its folder to be there. Editors and scripts make what they need.
            if access.verb == "mkdir" or (is_written and access.evidence != "redirect"):
                folders = (f for f in folders_of(access.path) if not _SYSTEM_FOLDER.fullmatch(f))
                self._made.update((access.path, *folders))
            if access.evidence != "copy" and (access.writes or access.verb == "touch"):
                self._files.add(access.path)
            if is_written or access.verb in ("mkdir", "touch"):
                self._own_openings.update(_openings(access.path))
            if is_written:
                self._unread_code[access.path] = access.text or ""
            elif access.verb == "read" and access.command:
                self._named.update(names_in_strings(self._unread_code.pop(access.path, "")))
        for gap in step.gaps:
            self._named.update(names_in_strings(gap.text))
        if any(gap.may_write for gap in step.gaps):
            self._named.update(name for one, _ in step.commands for name in _names_given_to(one))

    def may_be_foreign_folder(self, path: str) -> bool:
        """Whether a path is neither a single file, nor disposable, nor perhaps the agent's."""
        path = resolve(self._start, path)
        is_named_as_file = (is_code(path) or _DATA_FILE.search(path)) and "." in path
        is_file = path in self._files or (is_named_as_file and path not in self._old)
        return not (is_file or self._may_be_own(path))

    def _may_be_own(self, path: str) -> bool:
        if is_disposable(relative_to(self._project, literal(path))):
            return True
        folder, name = posixpath.split(path)
        if has_wildcard(name):
            return self._may_be_own(folder or ".") or self.names_own_files(name)
        for place in (path, *folders_of(path)):
            if place in self._old:
                return False
            name = posixpath.basename(place)
            is_named = name in self._named or is_reproduction(name)
            if place in self._made or (is_named and not _SYSTEM_FOLDER.fullmatch(place)):
                return True
        return False

    def names_own_files(self, pattern: str) -> bool:
        """Whether a pattern such as `repro*` picks out what the agent made, and nothing older."""
        opening = "".join(takewhile(lambda letter: not has_wildcard(letter), pattern))
        is_own = opening in self._own_openings or is_reproduction(opening)
        return is_own and opening not in self._old_openings


def _openings(path: str) -> Iterator[str]:
    """Each way in which its name begins."""
    return accumulate(posixpath.basename(path)[:_LONGEST_OPENING])


def _names_given_to(command: SimpleCommand) -> list[str]:
    arguments = command.words[1:]
    is_git_making = command.program == "git" and not _GIT_MAKES_FOLDER.isdisjoint(arguments)
    if not (is_git_making or may_run_code(command.program, arguments)):
        return []
    names = (word.rpartition("=")[2].rstrip("/").rpartition("/")[2] for word in arguments)
    return [_ARCHIVE_ENDING.sub("", name) if "." in name else name for name in names]
