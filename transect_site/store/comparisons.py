"""Choosing two analyses to compare, and refusing what would mislead."""

from transect_site.store.disk import Store
from transect_site.store.records import Catalog, Comparison, Variant
from transect_site.support.problems import Code, TransectError


def _refused(detail: str) -> TransectError:
    return TransectError(Code.NOT_COMPARABLE, "compare", detail)


def _variant(catalog: Catalog, number: int) -> Variant:
    if not 1 <= number <= len(catalog.variants):
        raise _refused(f"There is no analysis {number}; the store has {len(catalog.variants)}.")
    return catalog.variant(number)


def _real_ones(catalog: Catalog, like: Variant, repeat: int | None) -> list[Variant]:
    """The real analyses that share runs with one, by number, but with those on the site last."""

    def is_shown(variant: Variant) -> bool:
        runs = variant.analyses.keys() & like.analyses.keys()
        return any(catalog.runs[run].analysis_key == variant.analyses[run] for run in runs)

    real = (v for v in catalog.variants if not v.diagnostic and v.number != repeat)
    return sorted((v for v in real if v.analyses.keys() & like.analyses.keys()), key=is_shown)


def _latest(catalog: Catalog, repeat: int | None) -> Variant:
    """The analysis that was made last, or the earlier one that its runs have gone back to."""
    last = next((v for v in reversed(catalog.variants) if v.number != repeat), None)
    if last is None:
        raise _refused("The store has no analysis to compare.")
    return last if last.diagnostic else _real_ones(catalog, last, repeat)[-1]


def _usual_before(catalog: Catalog, after: Variant, repeat: int | None) -> Variant:
    others = [variant for variant in _real_ones(catalog, after, repeat) if variant is not after]
    if not others:
        raise _refused("No real analysis came before the latest one of the same runs.")
    return others[-1]


def compare(store: Store, before: int | None, after: int | None, repeat: int | None) -> Comparison:
    """Record a comparison, whose page every later build writes."""
    catalog = store.catalog()
    if after is None:
        latest = _latest(catalog, repeat).number
        after = len(catalog.variants) if latest == before else latest
    second = _variant(catalog, after)
    first = _usual_before(catalog, second, repeat) if before is None else _variant(catalog, before)
    shared = first.analyses.keys() & second.analyses.keys()
    if first is second or not shared:
        raise _refused("They are the same analysis." if shared else "They have no run in common.")
    if repeat is not None:
        _require_fresh(store, _variant(catalog, repeat), first, second)
    made = Comparison(before=first.number, after=second.number, repeat=repeat)
    others = (kept for kept in catalog.comparisons if kept.page != made.page)
    store.save_catalog(catalog.model_copy(update={"comparisons": (*others, made)}))
    return made


def _require_fresh(store: Store, repeat: Variant, first: Variant, second: Variant) -> None:
    original = next((v for v in (first, second) if v.is_like(repeat) and v is not repeat), None)
    if original is None:
        raise _refused(f"Analysis {repeat.number} has the Spec and the settings of neither side.")
    runs = first.analyses.keys() & second.analyses.keys() & repeat.analyses.keys()
    if not runs:
        raise _refused(f"Analysis {repeat.number} has none of their runs.")
    for run in sorted(runs):
        calls = (
            store.analysis(run, v.analyses[run]).all_tables.judge_calls for v in (original, repeat)
        )
        earlier, later = ({call.call_id for call in made} for made in calls)
        # A reply that a killed `--fresh` left behind is cached too, but is the repeat's own.
        if earlier & later:
            raise _refused(
                f"Analysis {repeat.number} reused cached replies of analysis {original.number}, so "
                "it cannot show how judges vary. Make the repeat with `--fresh --diagnostic`."
            )
