"""Redirecting the links into a part that could not be made, to the page that says so."""

import os
import re
from functools import cache, partial
from html import escape, unescape
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from transect_site.pages.content import FAMILIES

_ADDRESS = re.compile(r'(?<= href=")[^"]*(?=")')
_ELSEWHERE = re.compile(r"/|[\w+.-]+:")
_ANCHOR = re.compile(r' id="([^"]*)"')


def redirect_dead_links(site: Path) -> None:
    """A link loses an anchor that is missing, or goes to the index nearest to a missing file."""
    families = site / FAMILIES

    @cache
    def anchors(page: Path) -> set[str]:
        return set(map(unescape, _ANCHOR.findall(page.read_bytes().decode(errors="replace"))))

    def redirected(page: Path, address: re.Match[str]) -> str:
        if _ELSEWHERE.match(written := unescape(address[0])):
            return address[0]
        url = urlsplit(written)
        target = Path(os.path.normpath(page.parent / unquote(url.path))) if url.path else page
        if not target.is_relative_to(families):
            return address[0]
        if not target.is_file():
            indexes = (folder / "index.html" for folder in target.parents)
            target = next(filter(Path.is_file, indexes), page)
        elif not url.fragment or unquote(url.fragment) in anchors(target):
            return address[0]
        return escape(quote(Path(os.path.relpath(target, page.parent)).as_posix()))

    for page in sorted(site.rglob("*.html")):
        # A user's own HTML file may be in any encoding, and must come through unchanged.
        html = page.read_bytes().decode(errors="surrogateescape")
        if (mended := _ADDRESS.sub(partial(redirected, page), html)) != html:
            page.write_bytes(mended.encode(errors="surrogateescape"))
