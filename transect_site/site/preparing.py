"""What must happen before any site generator runs: settings are settled and content written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from transect_site.pages.content import FAMILIES, write_content
from transect_site.pages.findings.pages import FindingPages, Render
from transect_site.project import Project
from transect_site.settings import SiteSettings
from transect_site.site import redaction_places
from transect_site.store.disk import Store
from transect_site.store.door import Door
from transect_site.store.records import Catalog
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.progress import Progress, silent


@dataclass(frozen=True)
class Prepared:
    settings: SiteSettings
    door: Door
    findings: FindingPages
    content_problems: list[Problem]

    @property
    def problems(self) -> list[Problem]:
        """The parts of the site that could not be made, so far."""
        return [*self.content_problems, *self.findings.problems]


def settle(store: Store, configured: SiteSettings, arguments: SiteSettings) -> SiteSettings:
    """Check the settings, and remember those that were given as arguments.

    So a later build cannot drop a marking or a redaction by omission.
    """
    catalog = store.catalog()
    for given in (configured, arguments):
        given.require_sections(catalog.layer_names)
    if (site := _remembered(catalog, arguments)) != catalog.site and store.exists():
        store.save_catalog(catalog.model_copy(update={"site": site}))
    return settled_settings(catalog, configured, arguments)


def _remembered(catalog: Catalog, arguments: SiteSettings) -> dict[str, JsonValue]:
    """The arguments of this command and of earlier ones. Patterns to redact add up."""
    new = {name: value for name, value in arguments.given.items() if name != "viewer"}
    if arguments.redact:
        earlier = SiteSettings.checked(**catalog.site).redact
        new["redact"] = list(dict.fromkeys([*earlier, *arguments.redact]))
    return catalog.site | new


def settled_settings(
    catalog: Catalog, configured: SiteSettings, arguments: SiteSettings
) -> SiteSettings:
    """Arguments come before mkdocs.yml, and that before the arguments of earlier commands."""
    site = _remembered(catalog, arguments)
    kept = SiteSettings.checked(**site).redact
    # Of the places that hold one pattern, the last names it.
    placed = [
        *redaction_places.from_earlier_commands(kept),
        *configured.redact,
        *redaction_places.from_arguments(arguments.redact),
    ]
    patterns = tuple({pattern: pattern for pattern in placed}.values())
    settings = SiteSettings.checked(**site | configured.given | arguments.given)
    return settings.model_copy(update={"redact": patterns})


def prepare_content(
    project: Project,
    content: Path,
    configured: SiteSettings,
    arguments: SiteSettings,
    is_page: Callable[[str], bool],
    render: Render,
    progress: Progress = silent,
) -> Prepared:
    """Check the references in the user's pages, and write the generated content."""
    store = project.store
    with (
        store.locked() if store.exists() else nullcontext(),
        _forgetting_slow_pattern(store, arguments),
    ):
        settings = settle(store, configured, arguments)
        door = Door(store, settings)
        pages = sorted(filter(is_page, _own_files(content)))
        findings = FindingPages(door, settings, content, pages, render)
        cited, listed = findings.citations, findings.listed
        problems = (
            write_content(door, content, settings, cited, listed, progress)
            if store.exists()
            else []
        )
    return Prepared(settings, door, findings, problems)


def _own_files(content: Path) -> Iterator[str]:
    for top in content.glob("*"):
        if top.name != FAMILIES:
            paths = filter(Path.is_file, [top, *top.rglob("*")])
            yield from (path.relative_to(content).as_posix() for path in paths)


@contextmanager
def _forgetting_slow_pattern(store: Store, arguments: SiteSettings) -> Iterator[None]:
    """Forget a new pattern that proves slow, or every later command would fail.

    One that an earlier site was built with stays, since the next site would show what it hid.
    """
    before = SiteSettings.checked(**store.catalog().site).redact
    try:
        yield
    except TransectError as error:
        problem = error.problem
        if problem.code != Code.PATTERN_SLOW:
            raise
        now = SiteSettings.checked(**store.catalog().site).redact
        placed = (
            *redaction_places.from_arguments(arguments.redact),
            *redaction_places.from_earlier_commands(now),
        )
        slow = next((pattern for pattern in placed if pattern.place == problem.place), None)
        if slow is None:
            raise
        if slow in before:
            advice = 'Forget those with `transect-site build --redact ""`, and give them anew.'
        else:
            catalog, others = store.catalog(), [pattern for pattern in now if pattern != slow]
            site = catalog.site | {"redact": others}
            store.save_catalog(catalog.model_copy(update={"site": site}))
            advice = "It is not remembered, so a later build will not redact what it matches."
        raise TransectError(problem.code, problem.place, f"{problem.detail} {advice}") from None
