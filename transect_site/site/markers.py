"""Replacing the lines `<!-- transect:families -->` and `<!-- transect:tables -->` in a page."""

import re
from pathlib import Path

from transect_site.pages.content import HOME_LISTING
from transect_site.pages.table_reference import tables_reference
from transect_site.pages.templating import render_inert

_MARKER = re.compile(r"^<!-- transect:(families|tables) -->$", re.MULTILINE)


def expand_markers(markdown: str, page: str, content: Path) -> str:
    """`page` is the page's path within `content`."""
    return _MARKER.sub(
        lambda marker: tables_reference() if marker[1] == "tables" else _families(page, content),
        markdown,
    )


def _families(page: str, content: Path) -> str:
    if not (listing := content / HOME_LISTING).is_file():
        nothing = dict.fromkeys(("families", "findings", "failures", "problems"), ())
        return render_inert("listing.html", base="", **nothing)
    to_root = "../" * page.count("/")
    return listing.read_text(encoding="utf-8").replace(' href="', f' href="{to_root}')
