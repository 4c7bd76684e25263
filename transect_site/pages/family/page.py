"""A family's page, its audit, rubric, provenance and labelling view, and its downloads."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from transect_site.measures.tokens import total
from transect_site.pages.audit.validation import SPLITS, reference_table
from transect_site.pages.failures import Failures, page_part
from transect_site.pages.family.across import Across
from transect_site.pages.family.comparison import (
    Compared,
    comparison_files,
    family_comparisons,
    revisions,
)
from transect_site.pages.family.downloads import download_files
from transect_site.pages.family.gathering import Family
from transect_site.pages.family.provenance import provenance_page, spec_file
from transect_site.pages.family.rubric import rubric_page, spec_text
from transect_site.pages.folder import File
from transect_site.pages.links import run_title
from transect_site.pages.table_reference import row_meaning
from transect_site.pages.templating import chart_scripts, own_scripts, render_page, script
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.tables.arrow import to_arrow

_MEANINGS = {
    "turn_tags": "A turn's tags",
    "label_shares": "A label's share of one run",
    "reference_labels": "A reference label, beside the judges'",
}


def family_files(
    entries: Sequence[Entry], door: Door, failures: Failures, settings: SiteSettings, content: Path
) -> Iterator[File]:
    slug, name = entries[0].family, entries[0].family_name
    family, catalog = Family(slug, door, content, failures), door.catalog
    tables = to_arrow(family.read(entries))
    across = family.across

    yield failures.page("audit.md", f"Audit of {name}", lambda: _audit(family, entries))
    yield from failures.files("comparisons", lambda: _comparison_files(family, entries))
    yield from _labelling_files(family, slug, name)

    specs = {key: door.spec(key) for key in catalog.rubrics[slug]}
    layers = list(family.layer_rubrics.values())
    yield failures.page(
        "rubric.md",
        f"Rubric of {name}",
        lambda: rubric_page(
            entries, specs, family.examples, family.palette, layers, revisions(catalog, slug)
        ),
    )
    in_use = {key: spec for key, spec in specs.items() if any(e.spec_key == key for e in entries)}
    yield failures.page(
        "provenance.md",
        f"Provenance of {name}",
        lambda: provenance_page(family.origins, catalog, in_use, family.pools, settings),
    )
    yield from failures.files(
        "the Specs' files",
        lambda: ((f"data/{spec_file(key)}", spec_text(spec)) for key, spec in specs.items()),
    )

    more: dict[str, pa.Table] = {}
    for part, make in {
        "label_shares": across.shares,
        "reference_labels": lambda: reference_table(family.validation.reports),
        "the layers' tables": family.layer_tables.stacked,
    }.items():
        more |= failures.attempt(part, make) or {}
    yield from failures.files("data", lambda: download_files(tables | more))

    plots = failures.attempt("groups", across.plots) or {}
    yield "runs.js", script("family", across.data() | {"plots": plots})
    # The family's own page comes last, so that it can name whatever else has failed.
    yield "index.md", _index(family, across, tables, more)


def failed_family_files(entries: Sequence[Entry], failures: Failures, part: str) -> Iterator[File]:
    """What stands for a family's page when not even its head can be made."""
    runs = {f"runs/{entry.slug}/index.html": run_title(entry) for entry in entries}
    yield "index.md", failures.notice(part, entries[0].family_name, runs)
    yield "runs.js", script("family", {"runs": [], "ways": {}, "plots": {}})


def _audit(family: Family, entries: Sequence[Entry]) -> str:
    catalog, name = family.door.catalog, entries[0].family_name
    runs = {entry.slug for entry in entries}
    audit = {
        "pools": family.pools,
        "unjudged": sum(row.phases is None for row in family.rows),
        "reports": family.validation.reports,
        "splits": SPLITS,
        "variants": [
            (
                variant,
                family.door.spec(variant.spec_key),
                len(runs & variant.analyses.keys()),
                catalog.standing(variant),
            )
            for variant in catalog.variants
            if runs & variant.analyses.keys()
        ],
        "comparisons": family_comparisons(catalog, entries[0].family),
    }
    return render_page("family/audit.md", f"Audit of {name}", (), family=name, **audit)


def _comparison_files(family: Family, entries: Sequence[Entry]) -> Iterator[File]:
    for comparison in family_comparisons(family.door.catalog, entries[0].family):
        compared = Compared(comparison, entries, family.door, family.is_clean)
        yield from comparison_files(compared, entries[0].family_name, family.palette)


def _index(
    family: Family, across: Across, tables: Mapping[str, pa.Table], more: Mapping[str, pa.Table]
) -> str:
    entries, infos = [row.entry for row in family.rows], [row.info for row in family.rows]
    scripts = chart_scripts(f"families/{entries[0].family}/runs.js", "strips", "family", "dots")
    return render_page(
        "family/page.md",
        entries[0].family_name,
        scripts if len(entries) > 1 else (),
        rows=family.rows,
        across=across,
        judged=bool(family.pools),
        failures=family.failures,
        outcomes=Counter(run.info.success for run in across.counted),
        invalidated=[run for run in across.runs if run.is_invalidated],
        rules=sorted({info.outcome_rule for info in infos if info.success is not None}),
        samples=len({entry.sample_id for entry in entries}),
        models=sorted({info.model for info in infos if info.model}),
        varies={key: len({getattr(i, key) for i in infos}) > 1 for key in ("agent", "source_file")},
        turns=sum(info.turns + info.subagent_turns for info in infos),
        new_work=total(info.new_work for info in infos),
        partial_usage=any(info.turns_without_usage for info in infos),
        scripted=any(info.scripted for info in infos),
        downloads=[
            *((key, key, row_meaning(key), table.num_rows) for key, table in tables.items()),
            *(
                (key, "other-tables", _MEANINGS.get(key, "As its layer defines"), table.num_rows)
                for key, table in more.items()
            ),
        ],
    )


def _labelling_files(family: Family, slug: str, name: str) -> Iterator[File]:
    failures, title = family.failures, f"Label {name}"
    data = failures.attempt(page_part("label.md"), family.labelling.data) or {"tasks": {}}
    scripts = [f"families/{slug}/label.js", *own_scripts("saving", "label-store", "labelling")]
    about = {"family": name, "slug": slug, "offered": bool(data["tasks"])}
    page = partial(
        render_page, "family/labelling.md", title, scripts if data["tasks"] else (), **about
    )
    yield failures.page("label.md", title, page)
    yield "label.js", script("labelling", data)
