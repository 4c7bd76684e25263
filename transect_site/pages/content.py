"""Bringing `content/families/` up to date with the store, redoing only what has changed."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transect_site.files import shipped
from transect_site.names import digest
from transect_site.pages.family_page import family_files
from transect_site.pages.folder import LEDGER, File, Folder
from transect_site.pages.palette import palette_of
from transect_site.pages.run_page import CHART_LIBRARY, run_files
from transect_site.pages.templating import render_inert, render_page, script
from transect_site.progress import Progress
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Catalog, Entry
from transect_site.text import natural_key

FAMILIES = "families"
HOME_LISTING = f"{FAMILIES}/.home.html"
RUNS_INDEX = f"{FAMILIES}/.runs.json"
"""These two belong at the site's root, which is the user's, so the build moves them there."""

_LIBRARIES = ("altair", "vl-convert-python", "pyarrow")

Part = tuple[str, object, Callable[[], Iterable[File]]]
"""A folder, what its files are made from, and how to make them."""


def write_content(door: Door, content: Path, settings: SiteSettings, progress: Progress) -> None:
    parts = list(_parts(door, settings))
    stale = [
        (folder, key, files)
        for name, inputs, files in parts
        if not (folder := Folder(content / name)).is_current(key := digest(_generator(), inputs))
    ]
    for done, (folder, key, files) in enumerate(stale):
        progress("Writing pages", done, len(stale))
        folder.fill(key, files())
    progress("Writing pages", len(stale), len(stale))
    wanted = {content / name for name, _, _ in parts}
    for pattern in (f"{FAMILIES}/*/runs/*/{LEDGER}", f"{FAMILIES}/*/{LEDGER}"):
        for ledger in sorted(content.glob(pattern)):
            if ledger.parent not in wanted:
                Folder(ledger.parent).clear()


def _parts(door: Door, settings: SiteSettings) -> Iterator[Part]:
    catalog = door.catalog()
    families: dict[str, list[Entry]] = defaultdict(list)
    for entry in catalog.in_order():
        families[entry.family].append(entry)
    look = settings.sections, settings.viewer_url
    for family, entries in families.items():
        shown = [entry.model_dump(mode="json") for entry in entries]
        specs = (door.spec(key) for key in sorted({e.spec for e in entries if e.judging}))
        palette = palette_of(sorted(specs, key=lambda spec: natural_key(spec.version or "")))
        for entry, facts in zip(entries, shown, strict=True):
            inputs = facts, look, entry.judging and palette
            yield entry.folder, inputs, partial(run_files, entry, door, settings, palette)
        yield f"{FAMILIES}/{family}", shown, partial(family_files, entries, door, palette)
    yield CHART_LIBRARY, None, _chart_files
    overview = partial(_overview_files, catalog, list(families.values()))
    yield FAMILIES, catalog.model_dump(mode="json"), overview


@cache
def _generator() -> str:
    """Identifies the code and templates, so that pages are redone when those change."""
    sources = [
        *Path(__file__).parents[1].rglob("*.py"),
        *shipped("theme/templates").rglob("*.*"),
        shipped("content/manual/reading.md"),
    ]
    hashes = sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in sources)
    return digest(hashes, [version(library) for library in _LIBRARIES])


def _chart_files() -> Iterator[File]:
    from transect_site.pages.charts import chart_templates, vega_script  # Altair is slow to import.

    yield "vega.js", vega_script()
    yield "templates.js", script("templates", chart_templates())


def _overview_files(catalog: Catalog, families: Sequence[Sequence[Entry]]) -> Iterator[File]:
    listing: dict[str, Any] = {
        "families": [(entries, len({e.sample_id for e in entries})) for entries in families],
        "problems": [problem for log in catalog.logs for problem in log.all_problems],
    }
    yield "index.md", render_page("families.md", "Families", base="", **listing)
    yield Path(HOME_LISTING).name, render_inert("listing.html", base=f"{FAMILIES}/", **listing)
    yield "reading.md", shipped("content/manual/reading.md").read_bytes()
    runs = [
        {
            "family": entry.family,
            "run": entry.slug,
            "url": f"{entry.folder}/index.html",
            "transcript_id": entry.transcript_id,
            "sample_id": entry.sample_id,
            "epoch": entry.epoch,
            "source_file": entry.source.name,
        }
        for entry in catalog.in_order()
    ]
    yield Path(RUNS_INDEX).name, json.dumps(runs, ensure_ascii=False, indent=1) + "\n"
