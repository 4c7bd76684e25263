"""Numbering the ways in which runs have been judged, so that any two can be compared."""

from collections.abc import Iterable

from transect_site.store.assessments import Variant
from transect_site.store.records import Catalog, Entry


def with_analyses(catalog: Catalog, entries: Iterable[Entry], fresh: bool) -> tuple[Variant, ...]:
    """Add each entry's analysis to the variant that it belongs to, unless one has it already."""
    found = [
        variant.model_copy(
            update={"analyses": {k: v for k, v in variant.analyses.items() if k in catalog.runs}}
        )
        for variant in catalog.variants
    ]
    for entry in entries:
        if entry.judging is None or any(
            v.analyses.get(entry.slug) == entry.analysis for v in found
        ):
            continue
        new = Variant(
            number=len(found) + 1,
            spec=entry.spec,
            judging=entry.judging,
            diagnostic=entry.diagnostic,
            fresh=entry.generation if fresh else None,
        )
        alike = (v for v in found if v.is_like(new) and v.diagnostic == new.diagnostic)
        variant = next((v for v in alike if v.fresh == new.fresh), new)
        variant.analyses[entry.slug] = entry.analysis
        found += [new] if variant is new else []
    return tuple(found)
