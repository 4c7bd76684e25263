"""Finding the lines of the user's pages that would no longer build without some runs."""

import re
from collections.abc import Collection, Iterator

from transect_site.site.sources import SiteSources

# A whole address, such as that of a release, has other characters before `families`.
_REFERENCE = re.compile(
    r"transect:(?P<cited>[\w-]+)"
    r"|(?<![^\s(\"'<])(?:\.\.?/)*families/(?P<family>[\w-]+)/(?:runs/(?P<run>[\w-]+))?"
)


def citing_lines(
    sources: SiteSources, runs: Collection[str], families: Collection[str]
) -> Iterator[str]:
    """Name each line that cites one of these runs, or links into it or one of these families."""
    for page in sources.user_pages():
        text = (sources.content / page).read_text(encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(text.split("\n"), start=1):
            if any(
                (found["cited"] or found["run"]) in runs or found["family"] in families
                for found in _REFERENCE.finditer(line)
            ):
                yield f"{sources.content.name}/{page}, line {number}"
