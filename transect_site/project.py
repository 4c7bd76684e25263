"""A user's project: where its parts are, and making a new one."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Self

from transect_site.spec import Spec, bundled_specs, load_spec
from transect_site.store.disk import Store
from transect_site.support.files import shipped, write_atomically
from transect_site.support.problems import Code, TransectError
from transect_site.support.text import listing

_IGNORED = ("/store/", "/content/families/", "/site/", "/.site-*/")


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def at(cls, folder: str | PathLike[str]) -> Self:
        return cls(Path(folder).expanduser().resolve())

    @property
    def config(self) -> Path:
        return self.root / "mkdocs.yml"

    @cached_property
    def store(self) -> Store:
        """One for the whole command, so that its catalog is read once."""
        return Store(self.root / "store")

    @property
    def releases(self) -> Path:
        return self.root / "releases"

    @property
    def specs(self) -> Path:
        return self.root / "specs"

    def spec(self, source: str | PathLike[str]) -> Spec:
        """Load a Spec by its file, or else its name in `specs/`, or else a bundled one's name."""
        own = (self.specs / f"{fspath(source)}{end}" for end in ("", ".yaml", ".yml", ".json"))
        return load_spec(next(filter(Path.is_file, (Path(source), *own)), source))

    def copy_spec(self, name: str) -> Path:
        """Copy a bundled Spec to `specs/`, where it takes that one's place."""
        if name not in (bundled := bundled_specs()):
            detail = f"There is no bundled Spec {name}, only {listing(bundled)}."
            raise TransectError(Code.SETTING_INVALID, "spec", detail)
        if (copy := self.specs / bundled[name].name).exists():
            raise TransectError(Code.FILE_IN_THE_WAY, copy, "It exists already.")
        write_atomically(copy, bundled[name].read_bytes())
        return copy

    def require(self) -> None:
        if not self.config.is_file():
            raise TransectError(Code.NO_PROJECT, self.root, "There is no mkdocs.yml here.")

    def require_store(self) -> Store:
        if not self.store.exists():
            raise TransectError(Code.NO_PROJECT, self.root, "There is no store here.")
        return self.store

    def init(self) -> list[Path]:
        """Add whichever of a project's files are missing, and return those."""
        starter = shipped("theme/starter")
        self.specs.mkdir(parents=True, exist_ok=True)
        written = self._ignore_private_folders()
        files = (path for path in starter.rglob("*") if path.is_file())
        # mkdocs.yml is what marks a project as made, so it comes last.
        for source in sorted(files, key=lambda path: (path.name == self.config.name, path)):
            target = self.root / source.relative_to(starter)
            if not target.exists():
                write_atomically(target, source.read_bytes())
                written.append(target)
        return written

    def _ignore_private_folders(self) -> list[Path]:
        path = self.root / ".gitignore"
        present = path.read_bytes().split() if path.exists() else []
        missing = [pattern for pattern in _IGNORED if pattern.encode() not in present]
        if not missing:
            return []
        gap = [""] if present else []
        comment = "# store/ holds your logs' text, unredacted. Back it up; never publish it."
        with path.open("a", encoding="utf-8") as file:
            file.write("\n".join([*gap, comment, *missing]) + "\n")
        return [path]
