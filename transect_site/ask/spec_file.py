"""Finding the file of a family's Spec, and adding a question to it.

The store holds what a Spec says and not where its file was, so the file is found by its content.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from transect_site.project import Project
from transect_site.spec import Spec, bundled_specs, load_spec
from transect_site.spec.editing import with_item, with_value
from transect_site.store.records import Entry
from transect_site.support.files import replacing
from transect_site.support.problems import Code, TransectError

_SUFFIXES = (".yaml", ".yml", ".json")
_LAST_NUMBER = re.compile(r"(?a)(v?|.*\.)(\d{1,9})")


@dataclass(frozen=True)
class SpecFile:
    """The file that a question is to be saved in, which need not exist yet."""

    path: Path
    text: str
    spec: Spec
    origin: str | None = None
    """What a new file is a copy of."""

    def with_question(self, written: Any, version: str) -> "SpecFile":
        """Add a question as it is to be written, and check that nothing else has changed."""
        expected = with_question(self.spec, written, version)
        with suppress(TransectError, yaml.YAMLError):
            text = with_item(with_value(self.text, "version", version), "questions", written)
            if (spec := _loaded(text, self.path.name)).hash == expected.hash:
                return SpecFile(self.path, text, spec, self.origin)
        detail = "Adding to its `questions` would change something else, as a YAML alias can."
        raise TransectError(Code.QUESTION_NOT_SAVED, self.path, detail)

    def require_unchanged(self) -> None:
        expected = None if self.origin else self.text.encode()
        if (self.path.read_bytes() if self.path.exists() else None) != expected:
            raise TransectError(
                Code.QUESTION_NOT_SAVED, self.path, "It changed during the judging."
            )

    def write(self) -> None:
        target = self.path.resolve()  # A symbolic link stays one.
        with replacing(target) as draft:
            draft.write_bytes(self.text.encode())
            if target.exists():
                shutil.copymode(target, draft)


def with_question(spec: Spec, written: Any, version: str | None) -> Spec:
    given = spec.model_dump(exclude_unset=True)
    return Spec.model_validate(
        given | {"version": version, "questions": (*spec.questions, written)}
    )


def next_version(version: str | None, taken: Collection[str | None]) -> str:
    """Count on from 1, v1 or 1.9. Any other version, such as a date, gains `.1`."""
    numbered = _LAST_NUMBER.fullmatch(version or "1")
    start, last = (numbered[1], int(numbered[2])) if numbered else (f"{version}.", 0)
    return next(new for n in count(last + 1) if (new := f"{start}{n}") not in taken)


def find_spec_file(project: Project, entry: Entry, spec: Spec, given: Path | None) -> SpecFile:
    """The file that a run's Spec came from, even if edited since, or else a new one in `specs/`."""
    if given:
        return _opened(given, project.spec(given))
    found = dict(_spec_files(project))
    same = [path for path, one in found.items() if one.hash == spec.hash]
    namesakes = [path for path, one in found.items() if one.name == spec.name]
    namesakes = namesakes or [path for path, one in found.items() if one.name == entry.family_name]
    if not same and len(namesakes) > 1:
        detail = f"Its Spec could be in {' or '.join(map(str, namesakes))}."
        raise TransectError(Code.QUESTION_NOT_SAVED, f"family {entry.family}", detail)
    if path := next(iter(same or namesakes), None):
        return _opened(path, found[path])
    return _copy_of(spec, entry, project.specs / f"{entry.family}.yaml")


def _spec_files(project: Project) -> Iterator[tuple[Path, Spec]]:
    """Those in `specs/`, in the project's folder and in the current one. Never a bundled one."""
    nearby = project.specs.rglob("*"), project.root.glob("*"), Path.cwd().glob("*")
    bundled = set(bundled_specs().values())
    for path in dict.fromkeys(chain.from_iterable(map(sorted, nearby))):
        if path.suffix.lower() in _SUFFIXES and path.is_file() and path not in bundled:
            with suppress(TransectError):  # It is some other kind of file.
                yield path, load_spec(path)


def _opened(path: Path, spec: Spec) -> SpecFile:
    if not os.access(path, os.W_OK):
        raise TransectError(Code.QUESTION_NOT_SAVED, path, "It is not a file that you may write.")
    return SpecFile(path, path.read_bytes().decode(), spec)


def _copy_of(spec: Spec, entry: Entry, path: Path) -> SpecFile:
    if path.exists():
        # If it is the family's Spec with a mistake in it, that is the thing to say.
        load_spec(path)
        raise TransectError(
            Code.QUESTION_NOT_SAVED, path, "It holds another Spec than the family's."
        )
    bundled = bundled_specs().get(spec.name or "")
    if bundled and load_spec(bundled).hash == spec.hash:
        text, origin = bundled.read_text(encoding="utf-8"), f"the bundled Spec {spec.name}"
    else:
        fields = spec.model_dump(mode="json", exclude_defaults=True)
        text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
        origin = "the Spec in the store, whose own file was not found"
    # `--spec` moves runs to the family that the Spec names.
    text = with_value(text, "name", entry.family_name)
    return SpecFile(path, text, spec.model_copy(update={"name": entry.family_name}), origin)


def _loaded(text: str, name: str) -> Spec:
    """A file's name says its format, and may be the Spec's own."""
    with TemporaryDirectory() as folder:
        (path := Path(folder) / name).write_bytes(text.encode())
        return load_spec(path)
