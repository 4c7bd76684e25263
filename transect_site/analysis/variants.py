"""Numbering the ways in which runs have been judged, so that any two can be compared."""

from collections.abc import Iterable

from transect_site.store.records import Catalog, Entry, Variant


def with_variants(catalog: Catalog, entries: Iterable[Entry], fresh: bool) -> Catalog:
    """Add each entry's answers to the variant that they belong to, or to a new one."""
    variants = [variant.model_copy(deep=True) for variant in catalog.variants]
    for entry in entries:
        layers = {name: ref for name, ref in entry.valid_layers().items() if ref.judging}
        of_layers = {name: ref.judging for name, ref in layers.items() if ref.judging}
        judging = entry.judging or next((one.settings for one in of_layers.values()), None)
        if judging is None or any(variant.holds(entry) for variant in variants):
            continue
        new = Variant(
            number=len(variants) + 1,
            spec_key=entry.spec_key,
            judging=judging,
            diagnostic=entry.diagnostic,
            fresh=entry.generation if fresh else None,
            layer_judging=of_layers,
        )
        variant = _variant_for(entry, new, variants)
        if variant is new:
            variants.append(new)
        # A layer that is switched off stays in the analysis that had it, to be compared.
        is_same = variant.analyses.get(entry.slug) == entry.analysis_key
        earlier = variant.layers.get(entry.slug, {}) if is_same else {}
        variant.analyses[entry.slug] = entry.analysis_key
        variant.layer_judging.update(of_layers)
        variant.layers[entry.slug] = earlier | {name: ref.key for name, ref in layers.items()}
    return catalog.model_copy(update={"variants": tuple(variants)})


def _variant_for(entry: Entry, new: Variant, variants: list[Variant]) -> Variant:
    """A variant gains a layer, but never trades one rubric's or judge's answers for another's."""
    alike = [v for v in variants if v.is_like(new) and v.diagnostic == new.diagnostic]
    if new.fresh is None and any(
        v.analyses.get(entry.slug) == entry.analysis_key for v in variants
    ):
        has_it = [v for v in alike if v.analyses.get(entry.slug) == entry.analysis_key]
        return next(iter(has_it[-1:] or (v for v in alike if entry.slug not in v.analyses)), new)
    return next((variant for variant in alike if variant.fresh == new.fresh), new)
