"""Everything in a run's folder: its page, its audit, its data, its transcript and its index."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from transect_site.frames.tables import Tables
from transect_site.names import turn_name
from transect_site.pages import spend
from transect_site.pages.abridge import LIMITS, abridged
from transect_site.pages.attachments import Attachments
from transect_site.pages.audit_page import Pool
from transect_site.pages.cards import phase_cards
from transect_site.pages.folder import File
from transect_site.pages.judgements import Judgements
from transect_site.pages.links import Citations, Links, run_title
from transect_site.pages.palette import Palette, family_palette, linked
from transect_site.pages.templating import render_page, script
from transect_site.pages.timeline import shares, timeline_data
from transect_site.pages.transcript import transcript_pages
from transect_site.run import Run
from transect_site.search.documents import run_documents
from transect_site.search.index import collection_files
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Analysis, Entry
from transect_site.text import as_text

CHART_LIBRARY = "families/charts.lib"
"""No family's folder has a dot in its name."""
RUN_INDEX = "search"
REDACTIONS = ".redactions.json"
"""Kept beside a run's pages, so that the provenance need not read its text again."""

_LIBRARIES = [f"{CHART_LIBRARY}/{name}.js" for name in ("vega", "templates")]
_SCRIPTS = (
    "charts",
    "downloads",
    "tracks",
    "panel",
    "timeline",
    "gestures",
    "cards",
    "spend",
    "engine",
    "hits",
)


@dataclass(frozen=True)
class RunView:
    """A run as it may be shown."""

    entry: Entry
    run: Run
    analysis: Analysis
    tables: Tables
    palette: Palette
    judged: Judgements | None
    links: Links

    @classmethod
    def read(cls, entry: Entry, door: Door, settings: SiteSettings) -> Self:
        run, analysis = door.run(entry), door.analysis(entry)
        tables, palette = entry.tables_of(analysis), family_palette(door, entry.family)
        judged = (
            Judgements(tables, analysis.judging, palette, entry.spec) if analysis.judging else None
        )
        return cls(
            entry, run, analysis, tables, palette, judged, Links(run, entry, settings.viewer_url)
        )


def run_files(entry: Entry, door: Door, settings: SiteSettings, cited: Citations) -> Iterator[File]:
    view, files = RunView.read(entry, door, settings), Attachments()
    run, tables, judged = view.run, view.tables, view.judged
    timeline = timeline_data(run, tables, judged)
    spending = spend.breakdowns(run, tables, view.links, judged)
    limits = LIMITS.get(settings.transcripts)
    shared = {
        "entry": entry,
        "analysis": view.analysis,
        "tables": tables,
        "judged": judged,
        "links": view.links,
        "files": files,
        "cited": cited,
        "run_title": run_title(entry),
        "abridgement": limits and limits.notice,
    }
    on_top = {"palette": linked(view.palette, entry.spec, "../../"), **shared, **_audit(judged)}
    scripts = [
        *_LIBRARIES,
        f"{entry.folder}/charts.js",
        *(f"assets/transect/{s}.js" for s in _SCRIPTS),
    ]
    page = render_page(
        "run.md",
        run_title(entry),
        scripts if timeline else [],
        run=run,
        info=tables.info,
        sections=settings.sections,
        timeline=timeline,
        cards=phase_cards(run, judged) if judged and tables.phase_turns else [],
        spending=spending,
        outside_turns=spend.outside_turns(tables),
        settings=_settings(run),
        redactions=sum(door.redactions(entry)["Run"].values()),
        turn_name=turn_name,
        base="",
        **on_top,
    )
    yield "index.md", page
    yield "audit.md", render_page("run_audit.md", f"Audit of s{run_title(entry)[1:]}", (), **on_top)
    charts = {one.id: spend.chart_data(one.charted, shares(run)) for one in spending}
    yield "charts.js", script("run", {"timeline": timeline, "spend": charts})
    record = {**view.analysis.identity.model_dump(), **tables.model_dump(mode="json")}
    yield "run.json", json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"
    yield REDACTIONS, json.dumps(door.redactions(entry))
    text = abridged(run, settings.transcripts)
    palette = linked(view.palette, entry.spec, "../../../../")
    yield from transcript_pages(text, tables, files, shared | {"palette": palette})
    for name, data in collection_files(run_documents(text, tables)):
        yield f"{RUN_INDEX}/{name}", data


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
