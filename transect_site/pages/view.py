"""A run as it may be shown."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from transect_site.pages.audit.judgements import Judged, Judgements, LayerJudgements
from transect_site.pages.links import Links
from transect_site.pages.palette import Labels, Palette, family_palette, linked
from transect_site.run import Run
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Analysis, Entry
from transect_site.tables.layers import LayerResult, TagGroup
from transect_site.tables.run_tables import Tables


@dataclass(frozen=True)
class RunView:
    entry: Entry
    run: Run
    analysis: Analysis
    tables: Tables
    layers: list[LayerResult]
    palette: Palette
    judged: Judgements | None
    links: Links

    @classmethod
    def read(cls, entry: Entry, door: Door, settings: SiteSettings) -> Self:
        run, analysis = door.run(entry), door.analysis(entry)
        tables, palette = entry.tables_of(analysis), family_palette(door, entry.family)
        judged = Judgements(tables, analysis.judging, entry.spec_key) if analysis.judging else None
        links = Links(run, entry, settings.viewer_url)
        return cls(entry, run, analysis, tables, door.layers(entry), palette, judged, links)

    def labels(self, to_family: str) -> dict[str, Labels]:
        return linked(self.palette, self.entry.spec_key, to_family, self.layers)

    @cached_property
    def judged_layers(self) -> list[LayerJudgements]:
        return LayerJudgements.of(self.layers)

    @property
    def all_judged(self) -> list[Judged]:
        return [*([self.judged] if self.judged else []), *self.judged_layers]

    @property
    def tags(self) -> list[TagGroup]:
        return [group for layer in self.layers for group in layer.tags if group.points]
