"""Everything in a run's folder: its page, its data and its transcript."""

import json
from collections.abc import Iterator

from transect_site.pages import spend
from transect_site.pages.arguments import as_text
from transect_site.pages.attachments import Attachments
from transect_site.pages.folder import File
from transect_site.pages.links import Links, run_title, turn_name
from transect_site.pages.templating import render_page, script
from transect_site.pages.timeline import shares, timeline_data
from transect_site.pages.transcript import transcript_pages
from transect_site.run import Run
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Entry

CHART_LIBRARY = "families/charts.lib"
"""No family's folder has a dot in its name."""

_LIBRARIES = [f"{CHART_LIBRARY}/{name}.js" for name in ("vega", "templates")]
_SCRIPTS = [
    f"assets/transect/{name}.js"
    for name in ("charts", "tracks", "panel", "timeline", "gestures", "spend")
]


def run_files(entry: Entry, door: Door, settings: SiteSettings) -> Iterator[File]:
    run, analysis = door.run(entry), door.analysis(entry)
    tables = entry.tables_of(analysis)
    links, files = Links(run, entry, settings.viewer_url), Attachments()
    timeline = timeline_data(run, tables)
    lanes = spend.by_lane(tables, links)
    charts = {
        "timeline": timeline,
        "spend": {"lane": spend.chart_data(spend.by_name(run, lanes), shares(run))},
    }
    page = render_page(
        "run.md",
        run_title(entry),
        [*_LIBRARIES, f"{entry.folder}/charts.js", *_SCRIPTS] if timeline else [],
        entry=entry,
        run=run,
        analysis=analysis,
        tables=tables,
        info=tables.info,
        scripted=tables.info.scripted,
        sections=settings.sections,
        timeline=timeline,
        lanes=lanes,
        outside_turns=spend.outside_turns(tables),
        settings=_settings(run),
        links=links,
        files=files,
        turn_name=turn_name,
        base="",
    )
    yield "index.md", page
    yield "charts.js", script("run", charts)
    record = {**analysis.identity.model_dump(), **tables.model_dump(mode="json")}
    yield "run.json", json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"
    yield from transcript_pages(run, tables, links, files)


def _settings(run: Run) -> dict[str, dict[str, str]]:
    return {
        group: {name: as_text(value) for name, value in values.items()}
        for group, values in run.setup.items()
        if isinstance(values, dict) and values
    }
