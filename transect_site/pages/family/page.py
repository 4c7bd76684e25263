"""A family's page, its audit, rubric, provenance and labelling view, and its downloads."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from transect_site.measures.cost import total_cost
from transect_site.measures.tokens import total
from transect_site.pages.audit.pools import Pool, QuoteAudit
from transect_site.pages.audit.validation import SPLITS, validation_reports
from transect_site.pages.audit.validation_data import reference_table
from transect_site.pages.blocks import BlockCache
from transect_site.pages.charts.notes import lower_bound
from transect_site.pages.failures import Failures, page_part
from transect_site.pages.family.analysis_steps import spec_file
from transect_site.pages.family.comparison import comparison_files
from transect_site.pages.family.downloads import (
    BUILT_IN,
    ROWS_FILE,
    download_files,
    joined_rows,
    layer_tables,
    own_tables,
    rate_exports,
    rates_download,
    read_rows,
)
from transect_site.pages.family.found import shared_notes
from transect_site.pages.family.headline import headline_files
from transect_site.pages.family.labelling import labelling_files
from transect_site.pages.family.overview import FamilyOverview
from transect_site.pages.family.provenance import provenance_context
from transect_site.pages.family.quantities import written_mean
from transect_site.pages.family.rubric import rubric_context, spec_text
from transect_site.pages.family.runs import FamilyRun, family_pools, read_runs, run_audits
from transect_site.pages.family.summary import SUMMARY_FOLDER
from transect_site.pages.family.user_details import details_files
from transect_site.pages.folder import File
from transect_site.pages.links import run_title
from transect_site.pages.palette import family_palette
from transect_site.pages.run_table.files import family_table, family_table_files, table_scripts
from transect_site.pages.run_table.query import RunQuery, table_address
from transect_site.pages.table_reference import row_meaning
from transect_site.pages.templating import chart_scripts, own_scripts, render_page, script
from transect_site.rates.table import RATES
from transect_site.settings import SiteSettings
from transect_site.store.comparisons import family_comparisons, layer_captions, standing
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.tables.run_tables import ROW_TYPES

_MEANINGS = {
    "turn_tags": "A turn's tags",
    "label_shares": "A label's share of one run",
    "reference_labels": "A reference label, beside the judges'",
}


def family_files(
    entries: Sequence[Entry],
    door: Door,
    failures: Failures,
    settings: SiteSettings,
    content: Path,
    cited: Container[str],
    cache: BlockCache,
) -> Iterator[File]:
    """`cited` names the runs that findings cite."""
    slug, name, catalog = entries[0].family, entries[0].family_name, door.catalog
    runs = list(read_runs(entries, door, content, failures))
    pools = family_pools(runs, family_palette(door, slug))
    overview = FamilyOverview(runs, pools, door.all_references())
    audits = failures.attempt("the column Audit", lambda: run_audits(runs)) or {}
    validate = partial(validation_reports, runs, door, catalog.references.values())
    reports = failures.attempt(page_part("audit.md"), validate) or []

    def page(kind: str, context: Callable[[], dict[str, Any]], **more: Any) -> File:
        title = f"{kind.capitalize()} of {name}"
        render = partial(render_page, f"family/{kind}.md", title, family=name, pools=pools, **more)
        return failures.page(f"{kind}.md", title, lambda: render(**context()))

    audit_context = partial(_audit_context, entries, runs, pools.values(), door)
    yield page("audit", audit_context, audits=audits, reports=reports)
    yield from failures.files("comparisons", lambda: comparison_files(entries, door))
    every_spec = map(door.spec, catalog.rubrics[slug])
    yield from labelling_files(runs, every_spec, slug, name, settings, failures)
    yield page("rubric", lambda: rubric_context(entries, runs, door))
    yield page("provenance", lambda: provenance_context(runs, door, settings, cited))
    specs = ((f"data/{spec_file(key)}", spec_text(door.spec(key))) for key in catalog.rubrics[slug])
    yield from failures.files("the Specs' files", lambda: specs)
    yield from failures.files("runs.csv", lambda: details_files(entries))

    gather = partial(cache.gathered, [run.entry for run in runs], partial(_rows_of, content))
    blocks = failures.attempt("data", gather) or {}
    yield from blocks.items()
    rows = failures.attempt("data", lambda: read_rows(blocks.values())) or {}
    tables: dict[str, pa.Table] = {}
    for part, make in {
        "data": lambda: own_tables(rows),
        "label_shares": overview.shares,
        "reference_labels": lambda: reference_table(reports),
        "the layers' tables": lambda: layer_tables(rows),
    }.items():
        tables |= failures.attempt(part, make) or {}
    if rates := failures.attempt("rates", lambda: overview.rates):
        tables = rates_download(name, rates, tables) | tables
        yield from failures.files("rates", lambda: rate_exports(name, rates))
        yield from failures.files("its headline", lambda: headline_files(runs, rates))
    yield from failures.files("data", lambda: download_files(tables))

    if table := failures.attempt("runs", lambda: family_table(runs, audits)):
        yield from failures.files("runs", lambda: family_table_files(table, name))
    plots = failures.attempt("groups", overview.plots) or {}
    yield "runs.js", script("family", overview.data() | {"plots": plots})
    # The family's own page comes last, so that it can name whatever else has failed.
    yield "index.md", _index(overview, tables, table=table, failures=failures)


def _rows_of(content: Path, entries: Iterable[Entry]) -> bytes:
    files = (content / f"{entry.folder}/{SUMMARY_FOLDER}/{ROWS_FILE}" for entry in entries)
    return joined_rows(file.read_bytes() for file in files)


def failed_family_files(entries: Sequence[Entry], failures: Failures, part: str) -> Iterator[File]:
    """What stands for a family's page when not even its head can be made."""
    runs = {f"runs/{entry.slug}/index.html": run_title(entry) for entry in entries}
    yield "index.md", failures.notice(part, entries[0].family_name, runs)
    yield "runs.js", script("family", {"runs": [], "ways": {}, "plots": {}})


def _audit_context(
    entries: Sequence[Entry], runs: Sequence[FamilyRun], pools: Iterable[Pool], door: Door
) -> dict[str, Any]:
    catalog, slugs = door.catalog, {entry.slug for entry in entries}
    variants = [
        {
            "variant": variant,
            "spec": door.spec(variant.spec_key),
            "layers": layer_captions(variant, shared),
            "runs": len(shared),
            "standing": standing(catalog, variant),
        }
        for variant in catalog.variants
        if (shared := slugs & variant.analyses.keys())
    ]
    asked = [audit for pool in pools if pool.question for audit in pool.audits()]
    return {
        "asked": asked,
        "quotes": QuoteAudit(asked),
        "unjudged": sum(all(one.layer for one in run.summary.judgements) for run in runs),
        "splits": SPLITS,
        "variants": variants,
        "comparisons": family_comparisons(catalog, entries[0].family),
    }


def _index(overview: FamilyOverview, tables: Mapping[str, pa.Table], **context: Any) -> str:
    runs = overview.runs
    first, infos = runs[0].entry, [run.info for run in runs]
    caveat = lower_bound(infos, (problem for run in runs for problem in run.summary.problems))
    scripts = chart_scripts(f"families/{first.family}/runs.js", "strips", "family", "dots")
    # These come first, so that the table does not wait for the chart library.
    has_table = "runs" not in context["failures"].problems
    listing = table_scripts(f"families/{first.family}") if has_table else []
    scripts = [*own_scripts("breakdowns"), *scripts]
    return render_page(
        "family/page.md",
        first.family_name,
        [*listing, *(scripts if len(runs) > 1 else ())],
        runs=runs,
        overview=overview,
        view=_view,
        shared_notes=shared_notes,
        written_mean=written_mean,
        samples=len({run.entry.sample_id for run in runs}),
        models=sorted({info.model for info in infos if info.model}),
        turns=sum(info.turns + info.subagent_turns for info in infos),
        new_work=total(info.new_work for info in infos),
        cost=total_cost(infos),
        partial_usage=bool(caveat) or any(info.turns_without_usage for info in infos),
        scripted=any(info.scripted for info in infos),
        downloads=[
            (name, *_described(name, tables), table.num_rows) for name, table in tables.items()
        ],
        **context,
    )


def _view(**conditions: Any) -> str:
    """For templates: the address of some runs in the table."""
    return table_address(RunQuery(**conditions))


def _described(table: str, tables: Container[str]) -> tuple[str, str]:
    """A table's anchor in the manual, and what one of its rows is."""
    name = table.removeprefix(BUILT_IN)
    if name in (*ROW_TYPES, RATES) and BUILT_IN + table not in tables:
        return name, row_meaning(name)
    return "other-tables", _MEANINGS.get(table, "As its layer defines")
