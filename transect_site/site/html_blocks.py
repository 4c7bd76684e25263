"""Keeping a run page's HTML away from Markdown, which would parse it twice and change nothing."""

import re

from transect_site.pages.content import FAMILIES

_RUN_PAGE = re.compile(rf"{FAMILIES}/[^/]+/runs/")
# A generated page is headings with HTML between them, in which no line starts with a #.
_HTML = re.compile(r'^<div class="ts.*(?:\n(?!#).*)*', re.MULTILINE)
_ID = re.compile(r' id="[^"]*"')
_PLACEHOLDER = re.compile(r'<div data-block="(\d+)">.*?</div>')


def extract_html_blocks(markdown: str, page: str) -> tuple[str, list[str]]:
    """Return the Markdown with a placeholder for each block of HTML, and the blocks."""
    blocks: list[str] = []

    def placeholder(block: re.Match[str]) -> str:
        blocks.append(block[0].rstrip())
        # The generator checks the links of the user's pages against these.
        anchors = "".join(f"<a{anchor}></a>" for anchor in _ID.findall(block[0]))
        return f'<div data-block="{len(blocks) - 1}">{anchors}</div>\n'

    return _HTML.sub(placeholder, markdown) if _RUN_PAGE.match(page) else markdown, blocks


def restore_html_blocks(html: str, blocks: list[str]) -> str:
    return _PLACEHOLDER.sub(lambda found: blocks[int(found[1])], html) if blocks else html
