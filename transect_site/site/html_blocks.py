"""Keeping a run page's HTML away from Markdown, which would parse it twice and change nothing."""

import re

# A generated page is headings with HTML between them, in which no line starts with a #.
_HTML = re.compile(r'^<div class="ts.*(?:\n(?!#).*)*', re.MULTILINE)
_ID = re.compile(r' id="[^"]*"')
_STAND_IN = re.compile(r'<div data-lifted="(\d+)">.*?</div>')


class Lifted:
    def __init__(self, markdown: str) -> None:
        self._blocks: list[str] = []
        self.markdown = _HTML.sub(self._stand_in, markdown)

    def _stand_in(self, block: re.Match[str]) -> str:
        self._blocks.append(block[0].rstrip())
        # MkDocs checks the links of the user's pages against these.
        anchors = "".join(f"<a{anchor}></a>" for anchor in _ID.findall(block[0]))
        return f'<div data-lifted="{len(self._blocks) - 1}">{anchors}</div>\n'

    def restored(self, html: str) -> str:
        return _STAND_IN.sub(lambda stand_in: self._blocks[int(stand_in[1])], html)
