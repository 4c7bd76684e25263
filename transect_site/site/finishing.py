"""What must happen after any site generator has run."""

import re
from collections.abc import Iterable
from pathlib import Path

from transect_site.pages.content import FAMILIES, SITE_INDEX
from transect_site.pages.search.documents import page_documents
from transect_site.pages.search.index import Document, collection_files, site_index_files
from transect_site.pages.templating import script
from transect_site.site.dead_links import redirect_dead_links
from transect_site.site.manifest import log_hashes, write_manifest
from transect_site.site.preparing import PreparedSite
from transect_site.site.transcript_shell import wrap_transcripts
from transect_site.site.versions import PAGE_LIST
from transect_site.support.files import write_atomically

_PAGES_INDEX = "assets/transect/search"
_RUBRIC_PAGE = re.compile(rf"{FAMILIES}/([^/]+)/rubric\.html")


def search_documents(url: str, title: str, html: str, is_generated: bool) -> Iterable[Document]:
    """Search covers the user's pages and the rubrics. Each run has an index of its own."""
    if not is_generated:
        return page_documents(url, title, html, "page", "")
    rubric = _RUBRIC_PAGE.fullmatch(url)
    return page_documents(url, title, html, "rubric", rubric[1]) if rubric else ()


def finish_site(folder: Path, site: PreparedSite, documents: Iterable[Document]) -> None:
    """`documents` are the `search_documents` of every page. The manifest is written last."""
    wrap_transcripts(folder)
    if site.problems:
        redirect_dead_links(folder)
        site.request.on_problems(site.problems)
    for name, text in collection_files(documents):
        write_atomically(folder / _PAGES_INDEX / name, text.encode())
    if not (folder / SITE_INDEX).is_dir():
        for name, text in site_index_files([]):
            write_atomically(folder / SITE_INDEX / name, text.encode())
    if release := site.request.release:
        pages = sorted(page.relative_to(folder).as_posix() for page in folder.rglob("*.html"))
        write_atomically(folder / PAGE_LIST, script("pages", pages).encode())
    write_manifest(folder, release, log_hashes(entry.source for entry in site.catalog.in_order()))
