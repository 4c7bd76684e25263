"""What the pages of a family need of its runs, gathered in one pass over them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from transect_site.measures.tokens import total
from transect_site.pages.audit.judgements import Judged, LayerJudgements, judged_of
from transect_site.pages.audit.pools import Pool, SurfaceAudit, pool_key
from transect_site.pages.audit.validation import Validation
from transect_site.pages.failures import Failures, page_part
from transect_site.pages.family.across import Across, Way
from transect_site.pages.family.labelling import Labelling
from transect_site.pages.family.profiles import Profile, profile
from transect_site.pages.family.provenance import Origin
from transect_site.pages.family.rubric import Examples, LayerRubric
from transect_site.pages.links import run_title
from transect_site.pages.palette import Labels, family_palette, linked
from transect_site.pages.run.page import REDACTIONS
from transect_site.spec import Spec
from transect_site.store.door import Door
from transect_site.store.records import Analysis, Entry
from transect_site.support.problems import Problem
from transect_site.tables.layer_tables import LayerTables
from transect_site.tables.layers import LayerResult
from transect_site.tables.measured import TranscriptInfo
from transect_site.tables.run_tables import Identity, Tables

Redactions = dict[str, dict[str, int]]
"""Counts, by the type of record and then the kind of secret."""


@dataclass(frozen=True)
class Row:
    entry: Entry
    info: TranscriptInfo
    warnings: list[Problem]
    phases: int | None
    audits: list[SurfaceAudit]


@dataclass(frozen=True)
class Pooled:
    pool: Pool
    rows: list[Row]
    spec: Spec
    palette: dict[str, Labels]


class Family:
    """Keeps what the pages need of each run as it passes on its way into the downloads."""

    def __init__(self, slug: str, door: Door, content: Path, failures: Failures) -> None:
        self.failures = failures
        self.door, self.palette, self.content = door, family_palette(door, slug), content
        self.rows: list[Row] = []
        self.origins: list[Origin] = []
        self.pools: dict[str, Pooled] = {}
        self.examples = Examples()
        self.layer_rubrics: dict[tuple[str, str], LayerRubric] = {}
        self.layer_tables = LayerTables()
        self.profiles: list[Profile] = []
        self.labelling = Labelling()
        self.validation = Validation(door, list(door.catalog.references.values()))

    def _redactions(self, entry: Entry) -> Redactions:
        if (kept := self.content / entry.folder / REDACTIONS).is_file():
            return json.loads(kept.read_bytes())  # type: ignore[no-any-return]
        # The run's own pages failed before they had counted.
        self.door.run(entry)
        return self.door.redactions(entry)

    def is_clean(self, entry: Entry) -> bool:
        return not self._redactions(entry)["Run"]

    @property
    def across(self) -> Across:
        ways = {}
        for key in dict.fromkeys(run.pool for run in self.profiles if run.pool):
            pool, spec = self.pools[key].pool, self.pools[key].spec
            name = f"{spec.caption}, by {', '.join(pool.settings.judge_models)} ({key})"
            labels = self.pools[key].palette["phases"]
            ways[key] = Way(name, spec, pool.settings, pool.labels["phases"], labels)
        return Across(self.profiles, ways)

    def read(self, entries: Iterable[Entry]) -> Iterator[tuple[Identity, Tables]]:
        for entry in entries:
            part = f"{run_title(entry)} (left out)"
            if records := self.failures.attempt(part, partial(self._records, entry)):
                yield self._add(entry, *records)

    def _records(self, entry: Entry) -> tuple[Analysis, list[LayerResult], Redactions]:
        redactions = self._redactions(entry)
        analysis = self.door.analysis(entry, run_is_clean=not redactions["Run"])
        return analysis, self.door.layers(entry, run_is_clean=not redactions["Run"]), redactions

    def _add(
        self, entry: Entry, analysis: Analysis, layers: list[LayerResult], redactions: Redactions
    ) -> tuple[Identity, Tables]:
        tables = entry.tables_of(analysis)
        tokens = total(call.total_tokens for call in tables.token_timeline)
        self.origins.append(Origin(entry, analysis.scan, tokens, analysis.problems, redactions))
        self.layer_tables.add(entry.identity, layers)
        problems = (*analysis.problems, *(p for layer in layers for p in layer.problems))
        warnings = [problem for problem in problems if problem.code.level != "note"]
        row = Row(
            entry, tables.info, warnings, len(tables.phases) if analysis.judging else None, []
        )
        judged = judged_of(analysis, layers)
        palette = linked(self.palette, entry.spec_key, "", layers)
        audits = [audit for one in judged for audit in self._pool(row, one, palette)]
        self.rows.append(replace(row, audits=audits))
        self.profiles.append(
            profile(entry, tables, layers, pool_key(judged[0]) if analysis.judging else None)
        )
        spec, attempt = self.door.spec(entry.spec_key), self.failures.attempt
        attempt(page_part("label.md"), lambda: self.labelling.add(entry, spec, tables, judged))
        attempt(
            page_part("audit.md"),
            lambda: self.validation.add(entry, judged, tables.lane_turns, palette),
        )
        return analysis.identity, tables

    def _pool(self, row: Row, judged: Judged, palette: dict[str, Labels]) -> list[SurfaceAudit]:
        """Add a run to its pool, and return its own audits."""
        entry = row.entry
        audits = self.failures.attempt("the column Audit", lambda: Pool.of(judged).audits()) or []
        fresh = Pooled(Pool.like(judged), [], self.door.spec(entry.spec_key), palette)
        pooled = self.pools.setdefault(pool_key(judged), fresh)
        title = ", ".join(filter(None, (run_title(entry), row.info.model)))
        pooled.pool.add(judged, f"runs/{entry.slug}/", title)
        pooled.rows.append(replace(row, audits=audits))
        for surface in judged.definitions:
            units = pooled.pool.units[surface][-1]
            add = partial(self.examples.add, judged.rubric, surface, units)
            self.failures.attempt(page_part("rubric.md"), add)
        if isinstance(judged, LayerJudgements):
            rubric = LayerRubric(
                judged.title, judged.question, judged.definitions[judged.name], palette[judged.name]
            )
            self.layer_rubrics.setdefault((judged.name, judged.rubric), rubric)
        return audits
