"""A family's page and downloads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from transect_site.frames.measures import total
from transect_site.frames.projection import to_arrow
from transect_site.frames.structural import TranscriptInfo
from transect_site.frames.tables import Identity, Tables
from transect_site.pages.downloads import download_files
from transect_site.pages.folder import File
from transect_site.pages.reference import row_meaning
from transect_site.pages.templating import render_page
from transect_site.problems import Problem
from transect_site.store.door import Door
from transect_site.store.records import Entry


@dataclass(frozen=True)
class Row:
    entry: Entry
    info: TranscriptInfo
    warnings: list[Problem]


def family_files(entries: Sequence[Entry], door: Door) -> Iterator[File]:
    rows: list[Row] = []

    def each_run() -> Iterator[tuple[Identity, Tables]]:
        for entry in entries:
            analysis = door.analysis(entry)
            tables = entry.tables_of(analysis)
            rows.append(
                Row(entry, tables.info, [p for p in analysis.problems if p.code.level != "note"])
            )
            yield analysis.identity, tables

    tables = to_arrow(each_run())
    infos = [row.info for row in rows]
    page = render_page(
        "family.md",
        entries[0].family_name,
        rows=rows,
        outcomes=Counter(info.success for info in infos),
        rules=sorted({info.outcome_rule for info in infos if info.success is not None}),
        samples=len({entry.sample_id for entry in entries}),
        models=sorted({info.model for info in infos if info.model}),
        varies={
            name: len({getattr(i, name) for i in infos}) > 1 for name in ("agent", "source_file")
        },
        turns=sum(info.turns + info.subagent_turns for info in infos),
        new_work=total(info.new_work for info in infos),
        partial_usage=any(info.turns_without_usage for info in infos),
        scripted=any(info.scripted for info in infos),
        downloads=[(name, row_meaning(name), table.num_rows) for name, table in tables.items()],
    )
    yield "index.md", page
    yield from download_files(tables)
