"""Choosing which of the runs that were found to analyse."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from transect_site.settings import Selection
from transect_site.sources.base import Candidate, Log
from transect_site.spec import Outcome
from transect_site.spec.outcome import outcome
from transect_site.store.records import LeftOut, Reason
from transect_site.support.problems import Code, TransectError
from transect_site.support.text import listing, well_formed


@dataclass(frozen=True, eq=False)
class FoundRun:
    log: Log
    run: Candidate

    def left_out(self, reason: Reason) -> LeftOut:
        sample_id = well_formed(str(self.run.sample_id))
        return LeftOut(sample_id=sample_id, epoch=self.run.epoch, reason=reason)


def select(
    logs: Sequence[Log], selection: Selection, rule: Outcome | None
) -> tuple[list[FoundRun], dict[FoundRun, Reason]]:
    """Return the chosen runs, and why each of the others is not among them."""
    found = [FoundRun(log, run) for log in logs for run in log.candidates]
    latest = _latest(found)
    rejected: dict[FoundRun, Reason] = {
        one: "copy" if one.run.fingerprint == kept.run.fingerprint else "superseded"
        for one in found
        if one is not (kept := latest[one.run.slug])
    }
    distinct = [one for one in found if one not in rejected]
    sampled = _by_sample(distinct, selection)
    chosen = _by_epoch(sampled, selection, rule)
    rejected |= dict.fromkeys(set(sampled) - set(chosen), "epoch")
    rejected |= dict.fromkeys(set(distinct) - set(sampled), "sample")
    return chosen, {one: rejected[one] for one in found if one in rejected}


def _latest(found: Iterable[FoundRun]) -> dict[str, FoundRun]:
    latest: dict[str, FoundRun] = {}
    for one in found:
        if one.run.recency > latest.setdefault(one.run.slug, one).run.recency:
            latest[one.run.slug] = one
    return latest


def _by_sample(found: list[FoundRun], selection: Selection) -> list[FoundRun]:
    ids = {str(one.run.sample_id) for one in found}
    if unknown := [sample for sample in selection.samples if sample not in ids]:
        detail = f"There is no such sample. The samples are {listing(ids)}."
        raise TransectError(Code.SAMPLE_UNKNOWN, f"sample {unknown[0]}", detail)
    if selection.samples:
        return [one for one in found if str(one.run.sample_id) in selection.samples]
    if len(ids) > 1 and not selection.all_samples:
        detail = f"They hold several samples: {listing(ids)}."
        raise TransectError(Code.SAMPLE_AMBIGUOUS, "the logs", detail)
    return found


def _by_epoch(found: list[FoundRun], selection: Selection, rule: Outcome | None) -> list[FoundRun]:
    if selection.epochs == "all":
        return found
    if selection.epochs == "auto":
        attempts: dict[object, list[FoundRun]] = defaultdict(list)
        for one in found:
            attempts[one.run.origin, one.run.sample_id].append(one)
        return [
            min(group, key=lambda one: (not outcome(one.run.scores, rule)[1], one.run.epoch))
            for group in attempts.values()
        ]
    epochs = {one.run.epoch for one in found}
    if unknown := [epoch for epoch in selection.epochs if epoch not in epochs]:
        detail = f"There is no such epoch. The epochs are {listing(map(str, epochs))}."
        raise TransectError(Code.SAMPLE_UNKNOWN, f"epoch {unknown[0]}", detail)
    return [one for one in found if one.run.epoch in selection.epochs]
