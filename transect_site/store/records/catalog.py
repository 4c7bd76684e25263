"""The catalog of all runs, and the analyses that can be compared."""

from collections.abc import Collection, Container, Iterable
from itertools import groupby
from typing import Self

from pydantic import Field, JsonValue

from transect_site.settings import JudgeSettings
from transect_site.store.records.entry import Entry, LayerJudging, title_tallies
from transect_site.store.records.logs import LogRecord
from transect_site.store.records.renamed import key_field_names
from transect_site.support.grouping import grouped
from transect_site.support.model import Model, Verbatim
from transect_site.support.text import natural_key


def _merged(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))


class Variant(Model):
    """Some runs, as they were judged under one Spec and one set of settings."""

    number: int
    """What commands and addresses call it."""
    spec_key: Verbatim = Field(validation_alias=key_field_names("spec"))
    judging: JudgeSettings
    diagnostic: bool = False
    fresh: int | None = None
    """The request for fresh judgements that made it."""
    analyses: dict[Verbatim, Verbatim] = {}
    """Their keys, by run."""
    layers: dict[Verbatim, dict[Verbatim, Verbatim]] = {}
    """The keys of the layers that ask a question, by run and then by name."""
    layer_judging: dict[Verbatim, LayerJudging] = {}
    question_judges: dict[Verbatim, JudgeSettings] = {}
    """Who answered each question that `ask` saved, where its runs have other judges or none."""

    @property
    def judges(self) -> str:
        asked = grouped((judges.caption, name) for name, judges in self.question_judges.items())
        asked.pop(self.judging.caption, None)
        others = (f"{', '.join(names)} by {judges}" for judges, names in asked.items())
        return "; ".join([self.judging.caption, *others])

    def is_like(self, other: Self) -> bool:
        """Whether the judges were asked the same in the same way, in every question of both."""
        shared = self.layer_judging.keys() & other.layer_judging.keys()
        same_spec = (self.spec_key, self.judging.method) == (other.spec_key, other.judging.method)
        same_layers = all(self.layer_judging[n].is_like(other.layer_judging[n]) for n in shared)
        same_judges = all(
            judges.method == other.question_judges.get(name, judges).method
            for name, judges in self.question_judges.items()
        )
        return same_spec and same_layers and same_judges

    def only(self, slugs: Container[str]) -> Self:
        """This variant with no other runs than these."""
        analyses = {slug: key for slug, key in self.analyses.items() if slug in slugs}
        layers = {slug: keys for slug, keys in self.layers.items() if slug in slugs}
        return self.model_copy(update={"analyses": analyses, "layers": layers})

    def holds(self, entry: Entry) -> bool:
        """Whether it has all the answers that an entry shows."""
        asked = {name: ref.key for name, ref in entry.valid_layers().items() if ref.judging}
        has_layers = asked.items() <= self.layers.get(entry.slug, {}).items()
        return self.analyses.get(entry.slug) == entry.analysis_key and has_layers


class Comparison(Model):
    before: int
    after: int
    repeat: int | None = None
    """A fresh repeat of either, which shows how labels vary when nothing changes."""

    @property
    def page(self) -> str:
        """Its address from a family's folder, without the suffix."""
        return f"compare/{self.before}-{self.after}"


class Catalog(Model):
    """Everything that the store shows, as its index names it."""

    format: int
    runs: dict[Verbatim, Entry] = {}
    rubrics: dict[Verbatim, tuple[Verbatim, ...]] = {}
    """The Specs that each family has had, oldest first."""
    first_uses: dict[Verbatim, tuple[Verbatim, ...]] = {}
    """Those that a family had when it last went back to one, in the order of their first use."""
    logs: tuple[LogRecord, ...] = ()
    site: dict[str, JsonValue] = {}
    """Presentation settings that were once given as arguments."""
    variants: tuple[Variant, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    references: dict[Verbatim, Verbatim] = {}
    """The key of the latest labels from each file and labeller."""

    def with_entries(self, entries: Iterable[Entry]) -> Self:
        """Add or replace runs. A Spec that one of them takes up becomes its family's newest."""
        runs, rubrics, first_uses = dict(self.runs), dict(self.rubrics), dict(self.first_uses)
        for entry in entries:
            known, key = self.runs.get(entry.slug), entry.spec_key
            if not known or (known.family, known.spec_key) != (entry.family, key):
                had = rubrics.get(entry.family, ())
                rubrics[entry.family] = (*(old for old in had if old != key), key)
                if key in had[:-1]:
                    first_uses[entry.family] = _merged(first_uses.get(entry.family, ()), had)
            runs[entry.slug] = entry
        changes = {"runs": runs, "rubrics": rubrics, "first_uses": first_uses}
        return self.model_copy(update=changes).with_titles()

    def specs_by_first_use(self, family: str) -> tuple[str, ...]:
        """Going back to an earlier Spec does not change this order."""
        return _merged(self.first_uses.get(family, ()), self.rubrics[family])

    def current_specs(self) -> dict[str, str]:
        """For each family, the key of the newest Spec that any of its runs has."""
        in_use = {(entry.family, entry.spec_key) for entry in self.runs.values()}
        had = ((family, key) for family, keys in self.rubrics.items() for key in keys)
        return {family: key for family, key in had if (family, key) in in_use}

    def with_titles(self) -> Self:
        """Let each family decide among its runs' titles."""
        tallies = title_tallies(self.runs.values())
        runs = {slug: entry.ranked(tallies[entry.family]) for slug, entry in self.runs.items()}
        return self.model_copy(update={"runs": runs})

    def without_runs(self, slugs: Collection[str]) -> Self:
        runs = {slug: entry for slug, entry in self.runs.items() if slug not in slugs}
        variants = tuple(variant.only(variant.analyses.keys() - slugs) for variant in self.variants)
        return self.model_copy(update={"runs": runs, "variants": variants}).with_titles()

    def variant(self, number: int) -> Variant:
        return self.variants[number - 1]

    def families(self) -> dict[str, list[Entry]]:
        return {name: list(runs) for name, runs in groupby(self.in_order(), lambda e: e.family)}

    @property
    def layer_names(self) -> set[str]:
        return {name for entry in self.runs.values() for name in (*entry.layers, *entry.layers_off)}

    def in_order(self) -> list[Entry]:
        return sorted(
            self.runs.values(),
            key=lambda e: (
                natural_key(e.family),
                natural_key(e.sample_id),
                e.epoch,
                e.source.name,
                e.slug,
            ),
        )
