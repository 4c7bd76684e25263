"""Which runs keep their transcripts at the level `flagged`, and why.

The answer for one run depends on no other, so adding runs changes none.
"""

from collections.abc import Iterator

from transect_site.pages.family.summary import RunSummary, summarize
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Entry

REASONS = ("a signal", "a flagged answer", "a layer's flag", "a citation", "a note", "the sample")


def is_sampled(entry: Entry, share: float) -> bool:
    """The hash that ends a run's name is its lot. Redaction keeps it, and readers can check it."""
    lot = entry.slug.rpartition("-")[2]
    return int(lot, 16) < share * (1 << 4 * len(lot))


def reasons_to_keep(entry: Entry, summary: RunSummary, is_cited: bool, share: float) -> list[str]:
    holds = (
        bool(summary.first_signals),
        any(answer.flagged for answer in summary.answers),
        any(_layer_flags(summary)),
        is_cited,
        entry.notes_key is not None,
        is_sampled(entry, share),
    )
    return [reason for reason, does_hold in zip(REASONS, holds, strict=True) if does_hold]


def keeps_transcript(entry: Entry, door: Door, settings: SiteSettings, is_cited: bool) -> bool:
    if settings.transcripts != "flagged":
        return True
    summary = summarize(door, entry)
    return bool(reasons_to_keep(entry, summary, is_cited, settings.transcript_sample))


def _layer_flags(summary: RunSummary) -> Iterator[bool]:
    """Judges give a label to everything that they read, so theirs single out no run."""
    for layer in summary.layers:
        if not layer.is_judged:
            yield from (bool(flag.rows) for flag in layer.flags)
