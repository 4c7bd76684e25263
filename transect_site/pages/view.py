"""All that a run's pages are made from, after it has passed the door."""

from dataclasses import dataclass
from typing import Self

from transect_site.pages.audit.judgements import Judgements, judgements_of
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
    all_judged: list[Judgements]
    links: Links

    @classmethod
    def read(cls, entry: Entry, door: Door, settings: SiteSettings) -> Self:
        run, analysis, layers = door.run(entry), door.analysis(entry), door.layers(entry)
        tables, palette = entry.tables_of(analysis), family_palette(door, entry.family)
        judged, links = judgements_of(analysis, layers), Links(run, entry, settings.viewer_url)
        return cls(entry, run, analysis, tables, layers, palette, judged, links)

    def labels(self, to_family: str) -> dict[str, Labels]:
        return linked(self.palette, self.entry.spec_key, to_family, self.all_judged)

    @property
    def judged(self) -> Judgements | None:
        """The phases and roles, if the Spec was put to any judge."""
        return next((judged for judged in self.all_judged if judged.layer is None), None)

    @property
    def judged_layers(self) -> list[Judgements]:
        return [judged for judged in self.all_judged if judged.layer is not None]

    @property
    def tags(self) -> list[TagGroup]:
        return [group for layer in self.layers for group in layer.tags if group.points]
