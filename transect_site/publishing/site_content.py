"""What must happen before any site generator runs: settings are settled and content written."""

from pathlib import Path

from transect_site.pages.content import write_content
from transect_site.progress import Progress, silent
from transect_site.project import Project
from transect_site.settings import SiteSettings
from transect_site.store.disk import Store
from transect_site.store.door import Door

_REMEMBERED = ("section_order", "sensitivity")


def prepare_content(
    project: Project,
    content: Path,
    configured: SiteSettings,
    arguments: SiteSettings,
    progress: Progress = silent,
) -> SiteSettings:
    """Write the generated content, and return the settings in force.

    Arguments come before mkdocs.yml, and that before the arguments of earlier commands. Those
    are remembered so that a later build cannot drop a protective marking by omission.
    """
    store = Store(project.store)
    if not store.exists():
        return SiteSettings(**configured.given | arguments.given)
    with store.locked():
        catalog = store.catalog()
        new = {name: value for name, value in arguments.given.items() if name in _REMEMBERED}
        if new:
            store.save_catalog(catalog.model_copy(update={"site": catalog.site | new}))
        settings = SiteSettings.checked(**catalog.site | configured.given | arguments.given)
        write_content(Door(store), content, settings, progress)
    return settings
