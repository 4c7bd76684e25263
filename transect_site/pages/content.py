"""Bringing `content/families/` up to date with the store, redoing only what has changed."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from transect_site.pages.blocks import BlockCache
from transect_site.pages.charts.library import write_chart_library
from transect_site.pages.failures import Failures
from transect_site.pages.family.page import failed_family_files, family_files
from transect_site.pages.family.summary import (
    SUMMARY_FOLDER,
    failed_summary_files,
    summary_files,
    written_title,
)
from transect_site.pages.folder import LEDGER, File, GeneratedFolder
from transect_site.pages.keys import page_key
from transect_site.pages.links import Citation, Citations
from transect_site.pages.overview import FAMILIES, overview_files
from transect_site.pages.palette import run_palette
from transect_site.pages.run.page import RUN_INDEX, failed_run_files, run_files, run_index_files
from transect_site.pages.search.index import collection_files
from transect_site.pages.search.site_index import IndexedRun, packed_block, site_index_files
from transect_site.pages.templating import CHART_LIBRARY
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.support.executors import executor_for
from transect_site.support.problems import Code, Problem
from transect_site.support.progress import Progress
from transect_site.support.run_cache import run_cache

SITE_INDEX = f"{FAMILIES}/search.lib"

_OF_THE_LOG = {"source": {"sha256", "total_tokens", "parts"}}
"""These change when a log gains a run, and only a family's pages show them."""
_WHOLE = "as a whole"


class ContentPart(NamedTuple):
    """A generated folder, and how to make its files."""

    folder: Path
    key: str
    """Identifies all that its files are made from."""
    place: str
    """What a problem calls it."""
    entries: Sequence[Entry]
    files: Callable[[Door, Failures], Iterable[File]]
    fallback: Callable[[Failures, str], Iterable[File]]
    """The files that stand for it if it fails."""


def write_content(
    door: Door,
    content: Path,
    settings: SiteSettings,
    citations: Mapping[str, Citations],
    findings: Sequence[Citation],
    progress: Progress,
) -> list[Problem]:
    """Return the parts that could not be made. The next build tries those again."""
    runs = [
        _run_parts(door, entry, content, settings, citations.get(entry.slug, {}))
        for entry in door.catalog.in_order()
    ]
    due_runs = [due for parts in runs if (due := _stale(parts))]
    size = door.size(parts[0].entries[0] for parts in due_runs) if len(due_runs) > 1 else 0
    with executor_for(len(due_runs), size) as executor:
        progress("Writing pages", 0, len(due_runs))
        filled = executor.run(partial(_fill_run, door), due_runs)
        # The library is slow to make, so any workers are started first.
        problems = write_chart_library(content)
        for done, found in enumerate(filled, start=1):
            problems += found
            progress("Writing pages", done, len(due_runs))
    # What is made from runs that failed is made again when those have been tried again.
    provisional = any(problem.code is Code.PAGE_FAILED for problem in problems)
    keys = {parts[0].entries[0].slug: "".join(part.key for part in parts) for parts in runs}
    made_from = None if provisional else keys
    combined = list(_combined_parts(door, content, settings, citations, made_from))
    due = combined if provisional else _stale(combined)
    progress("Writing summaries", 0, len(due))
    for done, part in enumerate(due, start=1):
        problems += _fill(door, [part], provisional)
        progress("Writing summaries", done, len(due))
    shown = [*problems, *door.details_problems]
    key = page_key([part.key for part in combined], findings, list(map(str, shown)))
    if not (folder := GeneratedFolder(content / FAMILIES)).is_current(key):
        folder.fill(key, overview_files(door, content, findings, problems))
    wanted = {content / CHART_LIBRARY, *(part.folder for part in chain(*runs, combined))}
    for folders in (f"*/runs/*/{RUN_INDEX}", f"*/runs/*/{SUMMARY_FOLDER}", "*/runs/*", "*"):
        for ledger in sorted(content.glob(f"{FAMILIES}/{folders}/{LEDGER}")):
            if ledger.parent not in wanted:
                GeneratedFolder(ledger.parent).clear()
    return problems


def write_run(door: Door, entry: Entry, content: Path, settings: SiteSettings) -> None:
    """Write one run's pages ahead of the build, as if no finding cited it."""
    _fill(door, _stale(_run_parts(door, entry, content, settings, {})))


def public_title(door: Door, entry: Entry, content: Path, settings: SiteSettings) -> str | None:
    """A run's title as the site has it. The run is loaded only if its summary is out of date."""
    if not _stale([_summary_part(door, entry, content, settings)]):
        return written_title(entry, content)
    return entry.info_of(door.analysis(entry)).title


def _stale(parts: Iterable[ContentPart]) -> list[ContentPart]:
    return [part for part in parts if not GeneratedFolder(part.folder).is_current(part.key)]


def _fill_run(door: Door, parts: Sequence[ContentPart]) -> Iterator[list[Problem]]:
    """A run's folders are one piece of work, so that the run is loaded once."""
    with run_cache():
        problems = _fill(door, parts)
    yield problems


def _fill(door: Door, parts: Sequence[ContentPart], provisional: bool = False) -> list[Problem]:
    """All are started before any is written, since a search index is made in the background."""
    problems: list[Problem] = []
    for part, failures, files in [(part, *_start(door, part)) for part in parts]:
        folder = GeneratedFolder(part.folder)
        folder.write(files)
        if not (provisional or failures.problems):
            folder.mark_current(part.key)
        problems += failures.problems.values()
    return problems


def _start(door: Door, part: ContentPart) -> tuple[Failures, Iterator[File]]:
    failures = Failures(part.place, door, part.entries)
    started = failures.attempt(_WHOLE, lambda: part.files(door, failures)) or ()

    def files() -> Iterator[File]:
        yield from failures.files(_WHOLE, lambda: started)
        if _WHOLE in failures.problems:
            yield from part.fallback(failures, _WHOLE)

    return failures, files()


def _look(settings: SiteSettings) -> object:
    return settings.model_dump(mode="json", exclude={"sensitivity"})


def _run_parts(
    door: Door, entry: Entry, content: Path, settings: SiteSettings, cited: Citations
) -> list[ContentPart]:
    """A run's pages, its search index, and the summary that its family's pages are made from."""
    # A legend follows the palette's order, which the key of a dictionary would not record.
    colours = {scale: list(x.items()) for scale, x in run_palette(door, entry).items()}
    look, summary = _look(settings), _summary_part(door, entry, content, settings)
    layer_keys = [layer.key for layer in entry.layers.values()]
    indexed: list[object] = [entry.text_key, entry.analysis_key, entry.notes_key, *layer_keys]
    if settings.transcripts == "flagged":
        indexed.append(bool(cited))
    return [
        ContentPart(
            content / entry.folder,
            page_key(summary.key, colours, cited),
            entry.place,
            [entry],
            partial(run_files, entry, settings=settings, cited=cited),
            partial(failed_run_files, entry),
        ),
        ContentPart(
            content / entry.folder / RUN_INDEX,
            page_key(indexed, entry.source.folders, look),
            f"{entry.place}, its search index",
            [entry],
            lambda door, _: run_index_files(entry, door, settings, bool(cited)),
            lambda *_: collection_files([]),
        ),
        summary,
    ]


def _summary_part(door: Door, entry: Entry, content: Path, settings: SiteSettings) -> ContentPart:
    return ContentPart(
        content / entry.folder / SUMMARY_FOLDER,
        # A secret in any family's name is redacted from every run.
        page_key(
            entry.model_dump_json(exclude=_OF_THE_LOG), _look(settings), door.aliases.in_file_names
        ),
        f"{entry.place}, its summary",
        [entry],
        partial(summary_files, entry),
        failed_summary_files,
    )


def _combined_parts(
    door: Door,
    content: Path,
    settings: SiteSettings,
    citations: Mapping[str, Citations],
    run_keys: Mapping[str, str] | None,
) -> Iterator[ContentPart]:
    """Each family's pages and the site's search index, which are made from the runs' folders."""
    catalog = door.catalog
    facts, look = catalog.model_dump(mode="json", exclude={"runs"}), _look(settings)
    runs = {slug: hashlib.sha256(to_json(e)).hexdigest() for slug, e in catalog.runs.items()}
    common = [facts[name] for name in ("logs", "variants", "comparisons", "references")]
    common += map(str, door.details_problems)
    # Only where a citation keeps a transcript does it change these parts.
    cited = sorted(citations) if settings.transcripts == "flagged" else []
    common.append(cited)
    for family, entries in catalog.families().items():
        cache = BlockCache(content / FAMILIES / family, run_keys)
        files = partial(family_files, entries, settings=settings, content=content, cache=cache)
        yield ContentPart(
            cache.folder,
            page_key([runs[e.slug] for e in entries], look, catalog.rubrics[family], common),
            f"family {entries[0].family_name}",
            entries,
            partial(files, cited=set(cited)),
            partial(failed_family_files, entries),
        )
    yield ContentPart(
        content / SITE_INDEX,
        page_key(facts, runs, look, cited),
        "the site's search index",
        [],
        partial(_search_files, content, BlockCache(content / SITE_INDEX, run_keys)),
        lambda *_: site_index_files([]),
    )


def _search_files(content: Path, cache: BlockCache, door: Door, _: Failures) -> Iterator[File]:
    """A run that has no transcript is left out, since its results would lead nowhere."""

    def gather(entries: Sequence[Entry]) -> bytes:
        folders = [content / entry.folder / RUN_INDEX for entry in entries]
        return packed_block([IndexedRun.of(entry, content) for entry in entries], folders)

    entries = [e for e in door.catalog.in_order() if (content / f"{e.folder}/turns").is_dir()]
    blocks = cache.gathered(entries, gather)
    return chain(blocks.items(), site_index_files(blocks.values()))
