"""Guides for a user's coding assistant, a folder for each."""

from pathlib import Path

from transect_site.pages.folder import GeneratedFolder
from transect_site.support.problems import TransectError

_GUIDES = Path(__file__).parent


def install(folder: Path) -> dict[Path, bool]:
    """Copy each guide unless someone has edited its copy. Return whether each was written."""
    written = {}
    for guide in sorted(_GUIDES.glob("*/SKILL.md")):
        target = folder / guide.parent.name
        try:
            GeneratedFolder(target).fill("", [(guide.name, guide.read_bytes())])
            written[target / guide.name] = True
        except TransectError:  # The copy was edited.
            written[target / guide.name] = False
    return written
