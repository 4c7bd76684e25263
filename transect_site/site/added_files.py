"""The files that a site has besides those in `content/`, whose top level is the user's."""

from collections.abc import Iterator
from pathlib import Path

from transect_site.pages.content import RUNS_INDEX
from transect_site.pages.templating import render_page
from transect_site.site import transcript_shell
from transect_site.site.manifest import MANIFEST
from transect_site.support.problems import Code, TransectError

_SEARCH_SCRIPTS = [f"assets/transect/{name}.js" for name in ("engine", "search")]


def added_files(content: Path) -> Iterator[tuple[str, str | bytes]]:
    """Each one's path, as if it were in `content`, and what it holds."""
    yield transcript_shell.PAGE, transcript_shell.SOURCE
    yield "search.md", render_page("search/page.md", "Search", _SEARCH_SCRIPTS)
    if (runs := content / RUNS_INDEX).is_file():
        yield "runs.json", runs.read_bytes()


def require_free_address(address: str, source: object) -> None:
    """Refuse a file of the user's that would get the address of one of ours."""
    if address in ("search.html", "runs.json", MANIFEST):
        raise TransectError(Code.FILE_IN_THE_WAY, source, f"The site has a {address} of its own.")
