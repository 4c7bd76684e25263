"""A family's page, its audit and its downloads."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from transect_site.frames.measures import total
from transect_site.frames.projection import to_arrow
from transect_site.frames.structural import TranscriptInfo
from transect_site.frames.tables import Identity, Tables
from transect_site.pages.audit_page import Pool, SurfaceAudit, pool_key
from transect_site.pages.downloads import download_files
from transect_site.pages.folder import File
from transect_site.pages.judgements import Judgements
from transect_site.pages.links import run_title
from transect_site.pages.palette import Palette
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
    phases: int | None
    audits: list[SurfaceAudit]


class _Family:
    """Keeps what the pages need of each run as it passes on its way into the downloads."""

    def __init__(self, door: Door, palette: Palette) -> None:
        self.door, self.palette = door, palette
        self.rows: list[Row] = []
        self.pools: dict[str, Pool] = {}
        self.pooled: dict[str, list[Row]] = defaultdict(list)

    def read(self, entry: Entry) -> tuple[Identity, Tables]:
        analysis = self.door.analysis(entry)
        tables = entry.tables_of(analysis)
        warnings = [problem for problem in analysis.problems if problem.code.level != "note"]
        if analysis.judging is None:
            self.rows.append(Row(entry, tables.info, warnings, None, []))
            return analysis.identity, tables
        judged = Judgements(tables, analysis.judging, self.palette)
        key, alone = pool_key(entry.spec, judged.settings), Pool(judged.settings)
        alone.add(judged)
        title = (
            f"{run_title(entry)}, {tables.info.model}" if tables.info.model else run_title(entry)
        )
        self.pools.setdefault(key, Pool(judged.settings)).add(judged, f"runs/{entry.slug}/", title)
        self.rows.append(Row(entry, tables.info, warnings, len(tables.phases), alone.audits()))
        self.pooled[key].append(self.rows[-1])
        return analysis.identity, tables


def family_files(entries: Sequence[Entry], door: Door, palette: Palette) -> Iterator[File]:
    family, name = _Family(door, palette), entries[0].family_name
    tables = to_arrow(map(family.read, entries))
    infos = [row.info for row in family.rows]
    page = render_page(
        "family.md",
        name,
        rows=family.rows,
        judged=bool(family.pools),
        outcomes=Counter(info.success for info in infos),
        rules=sorted({info.outcome_rule for info in infos if info.success is not None}),
        samples=len({entry.sample_id for entry in entries}),
        models=sorted({info.model for info in infos if info.model}),
        varies={key: len({getattr(i, key) for i in infos}) > 1 for key in ("agent", "source_file")},
        turns=sum(info.turns + info.subagent_turns for info in infos),
        new_work=total(info.new_work for info in infos),
        partial_usage=any(info.turns_without_usage for info in infos),
        scripted=any(info.scripted for info in infos),
        downloads=[(key, row_meaning(key), table.num_rows) for key, table in tables.items()],
    )
    yield "index.md", page
    pools = [
        (key, pool, family.pooled[key], door.spec(family.pooled[key][0].entry.spec))
        for key, pool in family.pools.items()
    ]
    unjudged = sum(row.phases is None for row in family.rows)
    audit = {"family": name, "pools": pools, "unjudged": unjudged, "palette": palette}
    yield "audit.md", render_page("family_audit.md", f"Audit of {name}", (), **audit)
    yield from download_files(tables)
