"""Everything in a run's folder: its page, its audit, its data and its transcript."""

import json
from collections.abc import Iterator
from typing import Any

from transect_site.pages import spend
from transect_site.pages.attachments import Attachments
from transect_site.pages.audit_page import Pool
from transect_site.pages.cards import phase_cards
from transect_site.pages.folder import File
from transect_site.pages.judgements import Judgements
from transect_site.pages.links import Links, run_title, turn_name
from transect_site.pages.palette import Palette
from transect_site.pages.templating import render_page, script
from transect_site.pages.timeline import shares, timeline_data
from transect_site.pages.transcript import transcript_pages
from transect_site.run import Run
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.text import as_text

CHART_LIBRARY = "families/charts.lib"
"""No family's folder has a dot in its name."""

_LIBRARIES = [f"{CHART_LIBRARY}/{name}.js" for name in ("vega", "templates")]
_SCRIPTS = [
    f"assets/transect/{name}.js"
    for name in ("charts", "tracks", "panel", "timeline", "gestures", "cards", "spend")
]


def run_files(entry: Entry, door: Door, settings: SiteSettings, palette: Palette) -> Iterator[File]:
    run, analysis = door.run(entry), door.analysis(entry)
    tables = entry.tables_of(analysis)
    judged = Judgements(tables, analysis.judging, palette) if analysis.judging else None
    links, files = Links(run, entry, settings.viewer_url), Attachments()
    timeline = timeline_data(run, tables, judged)
    spending = spend.breakdowns(run, tables, links, judged)
    shared = {
        "entry": entry,
        "analysis": analysis,
        "tables": tables,
        "judged": judged,
        "palette": palette,
        "links": links,
        "files": files,
        **_audit(judged),
    }
    page = render_page(
        "run.md",
        run_title(entry),
        [*_LIBRARIES, f"{entry.folder}/charts.js", *_SCRIPTS] if timeline else [],
        run=run,
        info=tables.info,
        sections=settings.sections,
        timeline=timeline,
        cards=phase_cards(run, judged) if judged and tables.phase_turns else [],
        spending=spending,
        outside_turns=spend.outside_turns(tables),
        settings=_settings(run),
        turn_name=turn_name,
        base="",
        **shared,
    )
    yield "index.md", page
    audit_title = f"Audit of {run_title(entry).replace('Sample', 'sample', 1)}"
    yield (
        "audit.md",
        render_page("run_audit.md", audit_title, (), run_title=run_title(entry), **shared),
    )
    charts = {one.id: spend.chart_data(one.charted, shares(run)) for one in spending}
    yield "charts.js", script("run", {"timeline": timeline, "spend": charts})
    record = {**analysis.identity.model_dump(), **tables.model_dump(mode="json")}
    yield "run.json", json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"
    yield from transcript_pages(run, tables, links, files, judged)


def _audit(judged: Judgements | None) -> dict[str, Any]:
    if judged is None:
        return {"pool": None, "audits": []}
    pool = Pool(judged.settings)
    pool.add(judged)
    return {"pool": pool, "audits": pool.audits()}


def _settings(run: Run) -> dict[str, dict[str, str]]:
    return {
        group: {name: as_text(value) for name, value in values.items()}
        for group, values in run.setup.items()
        if isinstance(values, dict) and values
    }
