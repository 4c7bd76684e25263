"""Writing a run's pages during its analysis, so that the build need not load the run again.

This only saves work. Each folder of pages records what it was made from, so the build redoes any
that turn out to need more, such as those of a run that a finding cites.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from transect_site.pages.charts.library import start_chart_library
from transect_site.pages.content import write_run
from transect_site.pages.folder import LEDGER, FolderCopy, GeneratedFolder
from transect_site.project import Project
from transect_site.run import Run
from transect_site.settings import SiteSettings
from transect_site.site.configuration import read_config, site_sources
from transect_site.site.remembered_settings import settled_settings
from transect_site.store.disk import Store
from transect_site.store.door import Door
from transect_site.store.records import Analysis, Catalog, Entry, RunRecords, title_tallies
from transect_site.support.problems import TransectError
from transect_site.tables.layers import LayerResult
from transect_site.tables.titles import TitleTally

logger = logging.getLogger(__name__)

_RUNS_TO_FORESEE_BY = 100
"""The drawer is sent to other processes, so it cannot carry a whole sweep."""


class _OneRunStore(Store):
    """The store as it will be, as far as the pages of one run in memory can tell."""

    def __init__(self, root: Path, catalog: Catalog, entry: Entry, records: RunRecords) -> None:
        super().__init__(root)
        self._catalog = catalog.model_copy(update={"runs": catalog.runs | {entry.slug: entry}})
        self._records = records
        keys = (ref.key for ref in entry.layers.values())
        self._layers = dict(zip(keys, records.layers, strict=True))

    def catalog(self) -> Catalog:
        return self._catalog

    def run(self, slug: str, key: str) -> Run:
        return self._records.run

    def analysis(self, slug: str, key: str) -> Analysis:
        return self._records.analysis

    analysis_as_made = analysis

    def layer(self, slug: str, key: str) -> LayerResult:
        return self._layers[key]


@dataclass
class RunDrawer:
    store: Path
    content: Path
    settings: SiteSettings
    catalog: Catalog
    """Only as much of it as decides the colours of labels."""
    titles: defaultdict[str, TitleTally]
    """By family, enough runs to foresee which title the family will leave to the next."""
    has_stopped: bool = False

    def __call__(self, entry: Entry, records: RunRecords) -> None:
        if self.has_stopped:
            return
        self.titles[entry.family].add(entry.sample_id, entry.title_keys or ())
        entry = entry.ranked(self.titles[entry.family])
        door = Door(_OneRunStore(self.store, self.catalog, entry, records), self.settings)
        with self._stopping_at_a_fault(entry.slug):
            write_run(door, door.public_entry(entry), self.content, self.settings)

    def moved(self, store: Path, content: Path) -> Self:
        return replace(self, store=store, content=content)

    def pages(self) -> list[FolderCopy]:
        folders = (GeneratedFolder(ledger.parent) for ledger in sorted(self.content.rglob(LEDGER)))
        return [copy for folder in folders if (copy := folder.copy(self.content))]

    def keep(self, pages: Iterable[FolderCopy]) -> None:
        for copy in pages:
            if not self.has_stopped:
                with self._stopping_at_a_fault(copy.path):
                    GeneratedFolder(self.content / copy.path).fill(copy.key, copy.files)

    @contextmanager
    def _stopping_at_a_fault(self, place: str) -> Iterator[None]:
        try:
            yield
        except TransectError:
            # The analysis must still be stored. The build will meet this too, and report it.
            logger.debug("Drawing stopped at %s.", place, exc_info=True)
            self.has_stopped = True


def run_drawer(project: Project, arguments: SiteSettings, catalog: Catalog) -> RunDrawer | None:
    """None if mkdocs.yml has a fault, which is for the build to report."""
    try:
        sources = site_sources(read_config(project))
    except TransectError:
        logger.debug("No run is drawn early.", exc_info=True)
        return None
    start_chart_library(sources.content)
    settings = settled_settings(catalog, sources.settings, arguments)
    runs = {entry.slug: entry for entry in _with_new_labels(catalog.in_order())}
    specs = {family: catalog.specs_by_first_use(family) for family in catalog.rubrics}
    colours = Catalog(format=catalog.format, runs=runs, rubrics=specs)
    titled = ([entry for entry in runs if entry.title_keys] for runs in catalog.families().values())
    titles = title_tallies(entry for runs in titled for entry in runs[:_RUNS_TO_FORESEE_BY])
    return RunDrawer(project.store.root, sources.content, settings, colours, titles)


def _with_new_labels(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The entries in which a family first meets each of its layers' labels."""
    seen: set[tuple[str, str, str]] = set()
    for entry in entries:
        scales = (scale for ref in entry.layers.values() for scale in ref.labels.items())
        labels = {(entry.family, scale, label) for scale, names in scales for label in names}
        if not labels <= seen:
            seen |= labels
            yield entry
