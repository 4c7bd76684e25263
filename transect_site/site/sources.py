"""What a site is made from besides the store: the user's own pages and settings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from transect_site.pages.content import FAMILIES
from transect_site.settings import SiteSettings


@dataclass(frozen=True)
class SiteSources:
    """All that we need to know from a site generator's configuration."""

    content: Path
    settings: SiteSettings
    is_page: Callable[[str], bool]
    """Whether the generator publishes a path within `content` as a page."""
    render: Callable[[str], tuple[str, str]]
    """From a page's Markdown to its title, if it has one, and its HTML."""

    def user_pages(self) -> list[str]:
        """The paths of the pages that are not generated."""
        tops = (top for top in self.content.glob("*") if top.name != FAMILIES)
        files = (path for top in tops for path in (top, *top.rglob("*")) if path.is_file())
        return sorted(filter(self.is_page, (f.relative_to(self.content).as_posix() for f in files)))
