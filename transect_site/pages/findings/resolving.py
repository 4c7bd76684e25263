"""Going from a reference to its target, and loading what that needs."""

import re
from functools import cache, lru_cache
from pathlib import Path

from transect_site.pages.failures import Failures
from transect_site.pages.family.runs import read_runs
from transect_site.pages.family.summary import summarize
from transect_site.pages.findings.addresses import Address
from transect_site.pages.findings.amounts import AMOUNTS, amount_of
from transect_site.pages.findings.families import family_target
from transect_site.pages.findings.places import run_target
from transect_site.pages.findings.selection import CitedFamily
from transect_site.pages.findings.syntax import Embed, Reference
from transect_site.pages.findings.targets import Target, UnresolvedError
from transect_site.pages.view import RunView
from transect_site.settings import SiteSettings
from transect_site.store.door import Door

_TYPED_NUMBER = re.compile(r"(?<!\S)[$≈(]*[0-9]")


class Resolver:
    """A family is read from its runs' summaries, so those must be up to date first."""

    def __init__(self, door: Door, settings: SiteSettings, content: Path) -> None:
        self._door, self._settings, self._content = door, settings, content
        self._view = lru_cache(maxsize=4)(
            lambda slug: RunView(door.catalog.runs[slug], door, settings)
        )
        self._family = cache(self._read_family)

    def target(self, reference: Reference, address: Address) -> Target:
        if address.run:
            target = self._in_run(self._view(address.run.slug), address, reference.text)
        else:
            target = family_target(self._family(address.family), address.path, address.words)
        _require_fit(reference, target)
        return target

    def _in_run(self, view: RunView, address: Address, text: str) -> Target:
        if address.words:
            raise UnresolvedError("Only a family's runs are chosen with a question mark.")
        if address.path in AMOUNTS:
            summary = summarize(self._door, view.entry)
            return amount_of([summary], address.path, "index.html", view.run_title)
        # A finding may be older than the pattern that gave a lane its alias.
        aliases = self._door.addresses(view.entry)
        path = "/".join(aliases.get(name, name) for name in address.path.split("/"))
        return run_target(view, path, text, self._settings.transcripts)

    def _read_family(self, family: str) -> CitedFamily:
        entries = self._door.catalog.families()[family]
        # The family's own page reports any run that has to be left out.
        failures = Failures(family, self._door, entries)
        runs = list(read_runs(entries, self._door, self._content, failures))
        return CitedFamily(runs, self._door)


def _require_fit(reference: Reference, target: Target) -> None:
    """Refuse a target that cannot be shown in the way that it is written."""
    if isinstance(reference, Embed):
        if target.kind == "number" and not (target.figure and reference.alone):
            raise UnresolvedError("For a number in a sentence, leave out the exclamation mark.")
        if not reference.alone:
            raise UnresolvedError("An embed needs a line to itself.")
        if not target.figure:
            raise UnresolvedError("To embed a run add /timeline, and to embed a family /chart.")
    elif target.kind == "number":
        if _TYPED_NUMBER.search(reference.text):
            raise UnresolvedError(
                f"A typed number could go stale. Empty brackets give {target.words}."
            )
        if reference.in_heading and not reference.html:
            raise UnresolvedError("A heading cannot have a number, since menus would lack it.")
