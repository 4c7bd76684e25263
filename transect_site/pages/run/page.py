"""Everything in a run's folder: its page, its audit, its data, its transcript and its index."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic_core import to_json

from transect_site.measures.signals import rule_for
from transect_site.pages.answers import summary_sentences
from transect_site.pages.audit.pools import Pool, QuoteAudit
from transect_site.pages.charts.notes import lower_bound, run_notes
from transect_site.pages.charts.timeline import timeline_data
from transect_site.pages.charts.tracks import MEASURE_NAMES
from transect_site.pages.failures import Failures
from transect_site.pages.folder import File
from transect_site.pages.links import Citations, run_title
from transect_site.pages.run import spend
from transect_site.pages.run.cards import phase_cards
from transect_site.pages.run.changed_files import files_section
from transect_site.pages.run.chapters import chapter_list
from transect_site.pages.run.layer_sections import LayerSection
from transect_site.pages.run.signals import signal_list
from transect_site.pages.run.what_happened import what_happened
from transect_site.pages.search.documents import (
    answer_documents,
    phase_documents,
    signal_documents,
    turn_documents,
)
from transect_site.pages.search.index import collection_files
from transect_site.pages.templating import LIBRARY_SCRIPTS, own_scripts, render_page, script
from transect_site.pages.transcript.abridge import LIMITS
from transect_site.pages.transcript.attachments import Attachments
from transect_site.pages.transcript.keeping import keeps_transcript
from transect_site.pages.transcript.pages import transcript_pages
from transect_site.pages.view import RunView
from transect_site.run import Run
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.support.names import turn_name
from transect_site.support.text import as_text

RUN_INDEX = "search"

RUN_SCRIPTS = own_scripts(
    *("charts", "downloads", "tracks", "panel", "timeline", "gestures"),
    *("cards", "spend", "components", "engine", "hits"),
)


def run_files(
    entry: Entry, door: Door, failures: Failures, settings: SiteSettings, cited: Citations
) -> Iterator[File]:
    view, files = RunView(entry, door, settings), Attachments()
    limits = LIMITS.get(settings.transcripts)
    has_transcript = keeps_transcript(entry, door, settings, bool(cited))
    shared = vars(view) | {
        "files": files,
        "cited": cited,
        "turn_name": turn_name,
        "abridgement": limits and limits.notice,
        "has_transcript": has_transcript,
    }
    in_lanes = shared | {"palette": view.labels("../../../../")}
    yield from transcript_pages(view, settings.transcripts, files, in_lanes, failures)
    yield from failures.files("run.json", lambda: [("run.json", _record(view))])

    pools = failures.attempt("audit", lambda: [Pool.of(one) for one in view.all_judged]) or []
    audits = failures.attempt("audit", lambda: [a for pool in pools for a in pool.audits()]) or []
    on_top = shared | {"palette": view.labels("../../"), "pools": pools, "audits": audits}
    on_top |= {"quotes": QuoteAudit(audits), "spec": door.spec(entry.spec_key)}
    audit_title = f"Audit: {view.run_title}"
    if "audit" in failures.problems:
        yield "audit.md", failures.notice("audit", audit_title)
    else:
        audit = partial(render_page, "run/audit_page.md", audit_title, (), **on_top)
        yield failures.page("audit.md", audit_title, audit)

    # The run's own page comes last, so that it can name whatever else has failed.
    story = failures.attempt(
        "what happened",
        lambda: what_happened(view, view.abridged_run, settings.transcripts),
    )
    redactions = sum(door.redactions(entry)["Run"].values())
    yield from _index_files(
        view, settings, failures, on_top | {"redactions": redactions, "story": story}
    )
    yield from files.drain()


def _record(view: RunView) -> bytes:
    record = {**view.analysis.identity.model_dump(), **view.whole_tables.model_dump(mode="json")}
    record["layers"] = {table.name: table.rows() for r in view.layers for table in r.tables}
    return to_json(record, inf_nan_mode="null") + b"\n"


def _index_files(
    view: RunView, settings: SiteSettings, failures: Failures, context: dict[str, Any]
) -> Iterator[File]:
    """The run's own page, and the data of its charts."""
    run, tables = view.run, view.tables
    timeline = failures.attempt("timeline", lambda: timeline_data(view))
    spending = failures.attempt("tokens", lambda: spend.breakdowns(view)) or []
    bars = failures.attempt(
        "tokens",
        lambda: {one.id: spend.chart_data(run, one.charted) for one in spending if one.has_chart},
    )
    cards = failures.attempt("phases", lambda: phase_cards(view))
    layers = {r.name: LayerSection(r, view.links) for r in view.layers if r.blocks or r.error}
    components = {name: spec for layer in layers.values() for name, spec in layer.charts.items()}
    scripts = [*LIBRARY_SCRIPTS, f"{view.entry.folder}/charts.js", *RUN_SCRIPTS]
    shows_diffs = context["has_transcript"] and not context["abridgement"]
    page = render_page(
        "run/page.md",
        view.run_title,
        scripts if run.turns or components else [],
        info=tables.info,
        abandoned=[turn for turn in run.turns if turn.abandoned],
        anchors=[*settings.sections(layers), "audit", "coverage"],
        failures=failures,
        layer_sections={f"layer-{name}": layer for name, layer in layers.items()},
        timeline=timeline,
        cards=cards,
        changed_files=failures.attempt("files", lambda: files_section(view, shows_diffs)),
        chapters=failures.attempt("chapters", lambda: chapter_list(view, cards or [])),
        spending=spending,
        lower_bound=lower_bound([tables.info], view.analysis.problems),
        outside_turns=failures.attempt("tokens", lambda: spend.outside_turns(tables)),
        settings=failures.attempt("setup", lambda: _settings(run)),
        sentences=summary_sentences(tables.summary_sentences),
        measure_names=MEASURE_NAMES,
        rule_for=rule_for,
        base="",
        **context,
    )
    yield "index.md", page
    drawn = None if "timeline" in failures.problems else timeline
    shown = {"timeline", "spend", *(f"layer-{name}" for name in layers)}
    notes = {chart: lines for chart, lines in run_notes(view).items() if chart in shown}
    charts = {"timeline": drawn, "spend": bars, "components": components, "notes": notes}
    yield "charts.js", script("run", charts)


def failed_run_files(entry: Entry, failures: Failures, part: str) -> Iterator[File]:
    """What stands for a run's page when not even its head can be made."""
    back = {"../../index.html": entry.family_name}
    yield "index.md", failures.notice(part, run_title(entry), back)


def run_index_files(
    entry: Entry, door: Door, settings: SiteSettings, is_cited: bool
) -> Iterator[File]:
    """These have a folder of their own, since far less can change them than a run's pages."""
    view = RunView(entry, door, settings)
    documents = [
        *signal_documents(signal_list(view.tables)),
        *answer_documents(view.questions),
        *phase_documents(view.tables),
    ]
    if keeps_transcript(entry, door, settings, is_cited):
        documents += turn_documents(view.abridged_run, view.tables)
    return collection_files(documents)


def _settings(run: Run) -> dict[str, dict[str, str]]:
    return {
        group: {name: as_text(value) for name, value in values.items()}
        for group, values in run.setup.items()
        if isinstance(values, dict) and values
    }
