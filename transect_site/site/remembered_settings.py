"""Combining a command's site settings with those of mkdocs.yml and of earlier commands.

The store remembers arguments, so that a later build cannot drop a marking or a redaction by
omission.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import JsonValue

from transect_site.settings import SiteSettings
from transect_site.site import redaction_places
from transect_site.store.disk import Store
from transect_site.store.records import Catalog
from transect_site.support.problems import Code, TransectError


def remember_arguments(
    store: Store, configured: SiteSettings, arguments: SiteSettings
) -> SiteSettings:
    """Check the settings, save the arguments in the store, and return the combined settings."""
    catalog = store.catalog()
    for given in (configured, arguments):
        given.require_sections(catalog.layer_names)
    if (site := _all_arguments(catalog, arguments)) != catalog.site and store.exists():
        store.save_catalog(catalog.model_copy(update={"site": site}))
    return settled_settings(catalog, configured, arguments)


def settled_settings(
    catalog: Catalog, configured: SiteSettings, arguments: SiteSettings
) -> SiteSettings:
    """Arguments come before mkdocs.yml, and that before the arguments of earlier commands."""
    site = _all_arguments(catalog, arguments)
    # A pattern that was given in several places is named by the last of them.
    placed = [
        *redaction_places.from_earlier_commands(SiteSettings.checked(**site).redact),
        *configured.redact,
        *redaction_places.from_arguments(arguments.redact),
    ]
    patterns = tuple({pattern: pattern for pattern in placed}.values())
    settings = SiteSettings.checked(**site | configured.given | arguments.given)
    return settings.model_copy(update={"redact": patterns})


def _all_arguments(catalog: Catalog, arguments: SiteSettings) -> dict[str, JsonValue]:
    """The arguments of this command and of earlier ones. Patterns to redact add up."""
    new = {name: value for name, value in arguments.given.items() if name != "viewer"}
    if arguments.redact:
        new["redact"] = list(dict.fromkeys([*_patterns(catalog), *arguments.redact]))
    return catalog.site | new


def _patterns(catalog: Catalog) -> tuple[str, ...]:
    return SiteSettings.checked(**catalog.site).redact


@contextmanager
def forgetting_slow_pattern(store: Store, arguments: SiteSettings) -> Iterator[None]:
    """Forget a new pattern that proves slow, or every later command would fail.

    One that an earlier site was built with stays, since the next site would show what it hid.
    """
    before = _patterns(store.catalog())
    try:
        yield
    except TransectError as error:
        if (problem := error.problem).code != Code.PATTERN_SLOW:
            raise
        catalog = store.catalog()
        placed = (
            *redaction_places.from_arguments(arguments.redact),
            *redaction_places.from_earlier_commands(_patterns(catalog)),
        )
        slow = next((pattern for pattern in placed if pattern.place == problem.place), None)
        if slow is None:
            raise
        if slow in before:
            advice = 'Forget those with `transect-site build --redact ""`, and give them anew.'
        else:
            others = [pattern for pattern in _patterns(catalog) if pattern != slow]
            site = catalog.site | {"redact": others}
            store.save_catalog(catalog.model_copy(update={"site": site}))
            advice = "It is not remembered, so a later build will not redact what it matches."
        raise TransectError(problem.code, problem.place, f"{problem.detail} {advice}") from error
