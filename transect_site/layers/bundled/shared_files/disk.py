"""The files that a run is known to have written, as they stand at one point in its log."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Generic, TypeVar

from .access import is_anchored, resolve
from .shell_words import has_wildcard, literal, matches

T = TypeVar("T")


def starting_directory(paths: Iterable[str]) -> str:
    """Guess the starting directory, which logs do not record.

    It is the one that most often turns one of these relative paths into one of the absolute ones. A
    single bare name, such as `README.md`, is no evidence, and nor is a tie.
    """
    distinct = set(paths)
    votes: Counter[str] = Counter()
    for path in filter(is_anchored, distinct):
        parts = path.split("/")
        for cut in range(1, len(parts)):
            if "/".join(parts[cut:]) in distinct:
                votes["/".join(parts[:cut]) or "/"] += len(parts) - cut
    (best, most), (_, next_most) = [*votes.most_common(2), (".", 0), (".", 0)][:2]
    return best if most > max(next_most, 1) else "."


class KnownFiles(Generic[T]):
    def __init__(self, start: str) -> None:
        self.files: dict[PurePosixPath, T] = {}
        self.folders: dict[PurePosixPath, set[str]] = defaultdict(set)
        """The names of the entries in each folder."""
        self._start = start
        self.make_folder(PurePosixPath(start))

    def find(self, word: str) -> list[PurePosixPath]:
        """The known paths that a word matches, or else the one that it spells."""
        word = resolve(self._start, word)
        if literal(word) == word:
            return [PurePosixPath(word)]
        found = [PurePosixPath()]
        for part in PurePosixPath(word).parts:
            found = [folder / name for folder in found for name in self._names(folder, part)]
        known = [path for path in found if path in self.files or path in self.folders]
        return known if known or has_wildcard(word) else [PurePosixPath(literal(word))]

    def _names(self, folder: PurePosixPath, part: str) -> list[str]:
        if literal(part) == part:
            return [part]
        return sorted(name for name in self.folders.get(folder, ()) if matches(name, part))

    def under(self, path: PurePosixPath) -> Iterator[PurePosixPath]:
        """The known files in a folder, at any depth, or else the path itself."""
        if path not in self.folders:
            yield path
        for name in sorted(self.folders.get(path, ())):
            yield from self.under(path / name)

    def write(self, path: PurePosixPath, version: T) -> None:
        self.files[path] = version
        self._enter(path)

    def make_folder(self, path: PurePosixPath) -> None:
        self.folders.setdefault(path, set())
        self._enter(path)

    def remove(self, path: PurePosixPath) -> None:
        self.files.pop(path, None)
        self.folders.get(path.parent, set()).discard(path.name)
        for name in self.folders.pop(path, ()):
            self.remove(path / name)

    def _enter(self, path: PurePosixPath) -> None:
        while path.name and path.name not in self.folders[path.parent]:
            self.folders[path.parent].add(path.name)
            path = path.parent
