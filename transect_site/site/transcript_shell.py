"""Putting transcript fragments into the theme's page shell, which is rendered only once."""

from pathlib import Path

PAGE = "families/shell/runs/shell/turns/shell/shell.md"
"""As deep as every transcript page, so that its relative links hold for all of them."""

_TITLE = "TRANSECT-TITLE"
_BODY = "<h1>TRANSECT-BODY</h1>"

SOURCE = f"---\ntitle: {_TITLE}\ngenerated: true\nhide: [navigation, toc]\n---\n\n{_BODY}\n"


def wrap_transcripts(site: Path, shell: str) -> None:
    head, _, foot = (part.encode() for part in shell.partition(_BODY))
    for page in site.glob("families/*/runs/*/turns/*/*.html"):
        first_line, _, body = page.read_bytes().partition(b"\n")
        if first_line.startswith(b"<title>"):
            title = first_line.removeprefix(b"<title>").removesuffix(b"</title>")
            page.write_bytes(head.replace(_TITLE.encode(), title) + body + foot)
