"""Deciding, for each chosen run, its family, Spec and judges, and the keys of its results."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from transect_site.analysis.intake import Intake
from transect_site.problems import Code, Problem
from transect_site.settings import AnalysisSettings
from transect_site.sources.selection import Found
from transect_site.spec import Spec, load_spec
from transect_site.spec.scramble import scrambled
from transect_site.store.disk import Store
from transect_site.store.records import Catalog, Entry, Source
from transect_site.support.files import sha256_of
from transect_site.support.names import digest, family_slug
from transect_site.support.text import well_formed

_PACKAGE = Path(__file__).parents[1]
_CODE_BEHIND_NUMBERS = (
    "run.py",
    "sources/**/*.py",
    "scanners/**/*.py",
    "frames/*.py",
    "judging/*.py",
)


@dataclass(frozen=True, eq=False)
class Job:
    found: Found
    spec: Spec
    entry: Entry
    """What the catalog will say of the run, but for the id that only reading it reveals."""
    known: Entry | None
    problem: Problem | None = None
    renews: bool = False
    """Whether it is measured anew with no judge, to take over the known run's labels."""


@cache
def code_version() -> str:
    """Identifies the code that reads and measures runs, so that a correction reaches old stores.

    A version number would do the same only if nobody ever forgot to raise it.
    """
    files = (file for pattern in _CODE_BEHIND_NUMBERS for file in _PACKAGE.glob(pattern))
    return digest(sorted(map(sha256_of, files)))


def plan(
    chosen: list[Found], settings: AnalysisSettings, intake: Intake, store: Store, catalog: Catalog
) -> list[Job]:
    stored_spec, general = cache(store.spec), load_spec("general")
    knowns = (catalog.runs.get(found.run.slug) for found in chosen)
    fresh = 1 + max((known.last_generation for known in knowns if known), default=0)
    jobs = []
    for found in chosen:
        known = catalog.runs.get(found.run.slug)
        spec = settings.spec or (stored_spec(known.spec) if known else general)
        spec = scrambled(spec) if settings.scramble else spec
        entry = _entry(found, intake.source_of(found.log), spec, known, settings, fresh)
        job = Job(found, spec, entry, known)
        jobs.append(_leaving_judgements(job, known) if known and not settings.judging else job)
    return jobs


def _entry(
    found: Found,
    source: Source,
    spec: Spec,
    known: Entry | None,
    settings: AnalysisSettings,
    fresh: int,
) -> Entry:
    run = found.run
    named = settings.family or (settings.spec.name if settings.spec else None)
    named = None if known and settings.is_diagnostic else named
    family = well_formed(named or (known.family_name if known else run.family))
    generation, latest = (known.generation, known.last_generation) if known else (0, 0)
    if settings.fresh:
        generation = latest = fresh
    return _keyed(
        Entry(
            slug=run.slug,
            family=family_slug(family),
            family_name=family,
            transcript_id="",
            sample_id=well_formed(str(run.sample_id)),
            epoch=run.epoch,
            source=source,
            selection=settings.selection,
            judged_under=known.judged_under if known else (),
            recency=run.recency,
            text=digest(run.fingerprint, code_version()),
            code=code_version(),
            native_id=run.native_id,
            spec=spec.hash,
            analysis="",
            judging=settings.judging,
            generation=generation,
            last_generation=latest,
            diagnostic=settings.is_diagnostic,
            layers=known.layers if known else {},
            layers_off=known.layers_off if known else (),
        )
    )


def _keyed(entry: Entry) -> Entry:
    judged = entry.judging and (entry.judging.method, entry.generation, entry.diagnostic)
    return entry.model_copy(update={"analysis": digest(entry.text, entry.spec, judged)})


def _leaving_judgements(job: Job, known: Entry) -> Job:
    """With no judge named, a run's judgements stay, and no model is called to renew them."""
    entry = job.entry
    if (entry.text, entry.spec) == (known.text, known.spec):
        same = {"analysis": known.analysis, "selection": known.selection, "judging": known.judging}
        return replace(job, entry=entry.model_copy(update=same))
    if known.judging is None:
        return job
    if not known.judging.models and job.spec.has_rules:
        return replace(job, entry=_keyed(entry.model_copy(update={"judging": known.judging})))
    if entry.spec == known.spec:
        return replace(job, renews=True)
    detail = "It was judged under another Spec."
    return replace(job, problem=Problem.of(Code.JUDGEMENTS_SET_ASIDE, entry.place, detail))
