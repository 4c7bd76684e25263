"""Deciding, for each chosen run, its family, its Spec and the keys of its results."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from transect_site.analysis.intake import source_of
from transect_site.names import digest, family_slug
from transect_site.settings import AnalysisSettings
from transect_site.sources.selection import Found
from transect_site.spec import Spec, load_spec
from transect_site.store.disk import Store
from transect_site.store.records import Catalog, Entry
from transect_site.text import well_formed


@dataclass(frozen=True, eq=False)
class Job:
    found: Found
    spec: Spec
    entry: Entry
    """What the catalog will say of the run, but for the id that only reading it reveals."""
    known: Entry | None


def plan(
    chosen: list[Found], settings: AnalysisSettings, store: Store, catalog: Catalog
) -> list[Job]:
    stored_spec = cache(store.spec)
    general = load_spec("general")
    release = version("transect-site")
    named = settings.family or (settings.spec.name if settings.spec else None)
    jobs = []
    for found in chosen:
        run, known = found.run, catalog.runs.get(found.run.slug)
        spec = settings.spec or (stored_spec(known.spec) if known else general)
        text = digest(run.fingerprint, release)
        family = well_formed(named or (known.family_name if known else run.family))
        entry = Entry(
            slug=run.slug,
            family=family_slug(family),
            family_name=family,
            transcript_id="",
            sample_id=well_formed(str(run.sample_id)),
            epoch=run.epoch,
            source=source_of(found.log),
            recency=run.recency,
            text=text,
            spec=spec.hash,
            analysis=digest(text, spec.hash),
        )
        jobs.append(Job(found, spec, entry, known))
    return jobs
