"""Keeping the registries' answers, so that no question is asked twice unless with `--fresh`."""

import hashlib
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from transect_site.layers.bundled.citations.registries import Registry, WorkRecord
from transect_site.layers.bundled.citations.service import Unanswered

Lookup = list[WorkRecord] | Unanswered
"""An empty list is an answer: the registry knows of no such work."""

_RECORDS = TypeAdapter(list[WorkRecord])


@dataclass(frozen=True)
class CachedRegistry:
    """A registry, with a folder that holds a file for each of its answers."""

    registry: Registry
    folder: Path
    renewed: set[Path] | None
    """With `--fresh`, the files that this command has written, which alone are reused."""
    not_renewed: set[str] = field(default_factory=set)
    """The questions that were asked again in vain, so that their old answers were used."""

    def by_id(self, ids: Iterable[str]) -> dict[str, Lookup]:
        stored = {id: self._reusable(f"id {id}") for id in ids}
        answers: dict[str, Lookup] = {
            id: found for id, found in stored.items() if found is not None
        }
        new = [id for id in stored if id not in answers]
        for start in range(0, len(new), self.registry.batch):
            batch = new[start : start + self.registry.batch]
            try:
                for id, records in self.registry.look_up(batch).items():
                    answers[id] = self._keep(f"id {id}", records)
            except Unanswered as failure:
                answers |= {id: self._old_answer_or(failure, f"id {id}") for id in batch}
        return answers

    def by_title(self, title: str) -> Lookup:
        question = f"title {title.casefold()}"
        if (stored := self._reusable(question)) is not None:
            return stored
        try:
            return self._keep(question, self.registry.search(title))
        except Unanswered as failure:
            return self._old_answer_or(failure, question)

    def _reusable(self, question: str) -> list[WorkRecord] | None:
        is_current = self.renewed is None or self._path(question) in self.renewed
        return self._stored(question) if is_current else None

    def _old_answer_or(self, failure: Unanswered, question: str) -> Lookup:
        if (stored := self._stored(question)) is None:
            return failure
        self.not_renewed.add(question)
        return stored

    def _path(self, question: str) -> Path:
        # A question may quote a log that is not yet redacted, so only its hash is written.
        digest = hashlib.sha256(f"{self.registry.service.address} {question}".encode()).hexdigest()
        return self.folder / self.registry.name.lower() / f"{digest[:32]}.json"

    def _stored(self, question: str) -> list[WorkRecord] | None:
        try:
            return _RECORDS.validate_json(self._path(question).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def _keep(self, question: str, records: list[WorkRecord]) -> list[WorkRecord]:
        path = self._path(question)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
        draft.write_bytes(_RECORDS.dump_json(records, exclude_defaults=True))
        draft.replace(path)
        if self.renewed is not None:
            self.renewed.add(path)
        return records
