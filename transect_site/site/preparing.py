"""What must happen before any site generator runs: findings are checked, and content written."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from transect_site.pages.content import write_content
from transect_site.pages.findings.pages import FindingPages
from transect_site.project import Project
from transect_site.settings import SiteSettings
from transect_site.site.manifest import Release
from transect_site.site.remembered_settings import forgetting_slow_pattern, remember_arguments
from transect_site.site.sources import SiteSources
from transect_site.store.door import Door
from transect_site.store.records import Catalog
from transect_site.support.problems import Code, Problem
from transect_site.support.progress import Progress, silent


@dataclass(frozen=True)
class BuildRequest:
    """What a command asks of one build."""

    project: Project
    arguments: SiteSettings = field(default_factory=SiteSettings)
    progress: Progress = silent
    release: Release | None = None
    on_problems: Callable[[Sequence[Problem]], None] = lambda problems: None
    """Called at the end of the build with the parts that could not be made, if there are any."""


@dataclass(frozen=True)
class PreparedSite:
    """What the rest of a build needs, once `content/` is up to date."""

    request: BuildRequest
    settings: SiteSettings
    catalog: Catalog
    """As it came through the door."""
    findings: FindingPages
    content_problems: list[Problem]

    @property
    def problems(self) -> list[Problem]:
        """The parts of the site that could not be made. Expanding a finding may add to them."""
        return [*self.content_problems, *self.findings.problems]

    @property
    def has_failed_pages(self) -> bool:
        return any(problem.code is Code.PAGE_FAILED for problem in self.problems)


def prepare_site(request: BuildRequest, sources: SiteSources) -> PreparedSite:
    """Check the references in the user's pages, and write the generated content."""
    store, content = request.project.store, sources.content
    with (
        store.locked() if store.exists() else nullcontext(),
        forgetting_slow_pattern(store, request.arguments),
    ):
        settings = remember_arguments(store, sources.settings, request.arguments)
        door = Door(store, settings)
        findings = FindingPages(door, settings, content, sources.user_pages(), sources.render)
        problems = []
        if store.exists():
            cited, listed = findings.citations, findings.listed
            problems = write_content(door, content, settings, cited, listed, request.progress)
        return PreparedSite(request, settings, door.catalog, findings, problems)
