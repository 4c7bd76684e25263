"""Counting a run once when both its log and Scout's import of that log are given."""

from collections.abc import Sequence

from transect_site.sources.scout_db.rows import FORMAT as IMPORTED
from transect_site.sources.selection import FoundRun
from transect_site.store.records import Catalog


def repeated_by_import(
    chosen: Sequence[FoundRun], catalog: Catalog
) -> tuple[set[FoundRun], set[str]]:
    """Return the chosen runs to leave out, and the slugs of stored runs to take off the site.

    The log wins, since an import holds less. But an import that the site already shows alone
    stays, so that its address and its judgements do.
    """
    stored_logs: set[str] = set()
    stored_imports: dict[str, str] = {}
    for entry in catalog.runs.values():
        if entry.source.format == IMPORTED:
            stored_imports[entry.slug] = entry.native_id or entry.transcript_id
        else:
            stored_logs.add(entry.native_id or entry.transcript_id)
    # Entries from before `native_id` was kept get theirs from the logs in hand.
    for found in chosen:
        if found.run.native_id and found.run.slug in catalog.runs:
            if found.log.format == IMPORTED:
                stored_imports[found.run.slug] = found.run.native_id
            else:
                stored_logs.add(found.run.native_id)

    imported_alone = set(stored_imports.values()) - stored_logs
    originals = [found for found in chosen if found.log.format != IMPORTED and found.run.native_id]
    left_out = {found for found in originals if found.run.native_id in imported_alone}
    from_logs = stored_logs | {found.run.native_id for found in originals if found not in left_out}
    left_out |= {
        found
        for found in chosen
        if found.log.format == IMPORTED and found.run.native_id in from_logs
    }
    return left_out, {slug for slug, native_id in stored_imports.items() if native_id in from_logs}
