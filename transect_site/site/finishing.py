"""What must happen after any site generator has run."""

from collections.abc import Iterable
from pathlib import Path

from transect_site.pages.content import SITE_INDEX
from transect_site.pages.search.index import Document, collection_files, site_index_files
from transect_site.pages.templating import script
from transect_site.site.manifest import Release, log_hashes, write_manifest
from transect_site.site.versions import PAGE_LIST
from transect_site.store.records import Catalog
from transect_site.support.files import write_atomically

_PAGES_INDEX = "assets/transect/search"


def finish_site(
    site: Path, documents: Iterable[Document], catalog: Catalog, release: Release | None
) -> None:
    """Index the pages that are not runs, and then write the manifest of everything."""
    for name, text in collection_files(documents):
        write_atomically(site / _PAGES_INDEX / name, text.encode())
    if not (site / SITE_INDEX).is_dir():
        for name, text in site_index_files([]):
            write_atomically(site / SITE_INDEX / name, text.encode())
    if release:
        pages = sorted(page.relative_to(site).as_posix() for page in site.rglob("*.html"))
        write_atomically(site / PAGE_LIST, script("pages", pages).encode())
    write_manifest(site, release, log_hashes(entry.source for entry in catalog.in_order()))
