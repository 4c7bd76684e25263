"""From the registries' answers to a grade for each entry."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import StrEnum

from transect_site.layers.bundled.citations.bibtex import BibEntry
from transect_site.layers.bundled.citations.cache import CachedRegistry, Lookup
from transect_site.layers.bundled.citations.registries import OpenAlex, WorkRecord
from transect_site.layers.bundled.citations.service import Unanswered
from transect_site.layers.bundled.references.mentions import plain_words


class Grade(StrEnum):
    MULTI = "multi-registry confirmed"
    SINGLE = "single-registry confirmed"
    TITLE = "title-corroborated"
    UNCONFIRMED = "unconfirmed"
    NOT_ASKED = "could not ask"


@dataclass
class EntryCheck:
    """What is known of one entry. Each dict is keyed by the registry's name."""

    entry: BibEntry
    by_id: dict[str, WorkRecord] = field(default_factory=dict)
    by_title: dict[str, WorkRecord] = field(default_factory=dict)
    unanswered: dict[str, str] = field(default_factory=dict)
    other_title: str | None = None
    """The title of a different work, to which one of its ids belongs."""

    @property
    def grade(self) -> Grade:
        if self.by_id:
            return Grade.MULTI if len(self.by_id) > 1 else Grade.SINGLE
        if self.by_title:
            return Grade.TITLE
        asked = self.entry.work.names and not self.unanswered
        return Grade.UNCONFIRMED if asked else Grade.NOT_ASKED

    @property
    def title(self) -> str:
        """The title as it was cited, or else as a registry has it."""
        return self.entry.work.title or next((found.title for found in self.by_id.values()), "")

    @property
    def in_openalex(self) -> WorkRecord | None:
        return self.by_id.get(OpenAlex.name) or self.by_title.get(OpenAlex.name)

    def look_up(self, registry: str, answer: Lookup) -> None:
        cited = self.entry.work.title
        for record in self._records(registry, answer):
            if not cited or _could_be(cited, record.title):
                self.by_id.setdefault(registry, record)
            elif record.title:
                self.other_title = record.title

    def search(self, answers: CachedRegistry) -> None:
        if not plain_words(self.title):
            return
        registry, year = answers.registry.name, self.entry.year or 0
        hits = self._records(registry, answers.by_title(self.title))
        if same := [hit for hit in hits if _letters(self.title) in _forms(hit.title, least=4)]:
            # Different works share a title such as "Deep Learning".
            self.by_title[registry] = min(
                same, key=lambda hit: year and abs((hit.year or 0) - year)
            )

    def _records(self, registry: str, answer: Lookup) -> list[WorkRecord]:
        if isinstance(answer, Unanswered):
            self.unanswered[registry] = str(answer)
            return []
        return answer


def check(
    entries: Sequence[BibEntry], sources: Sequence[CachedRegistry], network: bool
) -> list[EntryCheck]:
    """Look entries up by id. Search by title for the rest, and for those that `network` needs."""
    checks = [EntryCheck(entry) for entry in entries]
    # Every id goes first, since searches can use up the allowance that a service gives us.
    for source in sources:
        asked = [(one, id) for one in checks for id in source.registry.ids(one.entry.work)]
        answers = source.by_id(id for _, id in asked)
        for one, id in asked:
            one.look_up(source.registry.name, answers[id])
    for source in sources:
        for_network = network and isinstance(source.registry, OpenAlex)
        for one in checks:
            if not (one.by_id or one.by_title) or (for_network and not one.in_openalex):
                one.search(source)
    return checks


def _could_be(cited: str, registered: str) -> bool:
    """Whether two titles match. An id is strong evidence, so a typo or subtitle may differ."""
    ours, theirs = _letters(cited), _letters(registered)
    close = SequenceMatcher(None, ours, theirs, autojunk=False).ratio() >= 0.9
    return close or ours in _forms(registered, least=1) or theirs in _forms(cited, least=1)


def _forms(title: str, least: int) -> set[str]:
    """A title's letters, with and without its subtitle if that leaves at least `least` words."""
    main = re.split(r"[:?!.]\s|\s[–—-]+\s", title)[0]
    return {_letters(title), _letters(main if len(main.split()) >= least else title)}


def _letters(title: str) -> str:
    return plain_words(title).replace(" ", "")
