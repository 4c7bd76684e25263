"""Putting transcript fragments into the theme's page shell, which is rendered only once."""

import re
from pathlib import Path

from transect_site.support.files import remove_with_empty_folders

PAGE = "families/shell/runs/shell/turns/shell/shell.md"
"""As deep as every transcript page, so that its relative links hold for all of them."""

_TITLE = "TRANSECT-TITLE"
_BODY = "<h1>TRANSECT-BODY</h1>"

SOURCE = f"---\ntitle: {_TITLE}\ngenerated: true\nhide: [navigation, toc]\n---\n\n{_BODY}\n"


def wrap_transcripts(site: Path) -> None:
    """Take the rendered shell out of a built site, and put it around each transcript's fragment."""
    rendered = (site / PAGE).with_suffix(".html")
    shell = re.sub(rb'<link rel="canonical"[^>]*>', b"", rendered.read_bytes())
    remove_with_empty_folders(rendered)
    head, _, foot = shell.partition(_BODY.encode())
    for page in site.glob("families/*/runs/*/turns/*/*.html"):
        first_line, _, body = page.read_bytes().partition(b"\n")
        if first_line.startswith(b"<title>"):
            title = first_line.removeprefix(b"<title>").removesuffix(b"</title>")
            page.write_bytes(head.replace(_TITLE.encode(), title) + body + foot)
