"""Moving stored runs to a Spec that only adds a question, with all else about them as it was."""

from collections import Counter
from collections.abc import Sequence

from transect_site.analysis.recording import with_variants
from transect_site.ask.answering import Answers
from transect_site.judging.failures import usage_by_model
from transect_site.scout.results import result_row, scanner_value, writing_scan
from transect_site.spec import Spec
from transect_site.store.disk import Store
from transect_site.store.records import Analysis, Entry, Scan
from transect_site.support.names import digest
from transect_site.tables.answers import AnswerSet


def record_answers(store: Store, entries: Sequence[Entry], spec: Spec, answers: Answers) -> None:
    """Give each run a new analysis, with its answers if it was asked. The caller holds the lock."""
    changed = [entry for entry in entries if _changes(store, entry, spec, answers.get(entry.slug))]
    if not changed:
        return
    store.save_spec(spec)
    earlier = store.analysis_as_made(changed[0].slug, changed[0].analysis_key).scan
    scan = Scan.starting(len(changed), earlier.versions)
    moved, completed = [], Counter[str]()
    with writing_scan(store.scans, scan, "ask") as add_to_scan:
        for entry in changed:
            analysis = _next_analysis(store.analysis(entry.slug, entry.analysis_key), spec, scan)
            if entry.slug in answers:
                analysis = _with_answers(analysis, answers[entry.slug], spec)
            store.save_analysis(analysis)
            run, tables = store.run(entry.slug, entry.text_key), analysis.all_tables
            for scanner in analysis.scanners:
                value = scanner_value(scanner.name, tables)
                add_to_scan(entry.source.path, result_row(run, scanner.name, value, scanner.error))
                completed[scanner.name] += not scanner.error
            moved.append(_showing(entry, analysis))
    moved = [entry.model_copy(update={"scan_completed": dict(completed)}) for entry in moved]
    store.save_catalog(with_variants(store.catalog().with_entries(moved), moved, fresh=False))


def stored_answers(store: Store, entry: Entry, name: str) -> AnswerSet | None:
    return store.analysis_as_made(entry.slug, entry.analysis_key).answers_to(name)


def _changes(store: Store, entry: Entry, spec: Spec, new: AnswerSet | None) -> bool:
    if entry.spec_key != spec.hash:
        return True
    if new is None or (old := stored_answers(store, entry, new.name)) is None:
        return new is not None
    # As in any analysis, a failure displaces nothing.
    return new.items != old.items and any(answer.label for answer in new.items)


def _next_analysis(earlier: Analysis, spec: Spec, scan: Scan) -> Analysis:
    # No command looks this key up, so one that names the judges fills any gaps.
    keys = {"id": digest(earlier.id, scan.id), "spec_key": spec.hash}
    identity = earlier.identity.model_copy(update={"scan_id": scan.id})
    return earlier.model_copy(update=keys | {"scan": scan, "identity": identity})


def _with_answers(analysis: Analysis, answers: AnswerSet, spec: Spec) -> Analysis:
    analysis = analysis.with_answers([answers], spec)
    *others, new = analysis.scanners
    paid = new.model_copy(update={"usage": usage_by_model(answers.calls)})
    return analysis.model_copy(update={"scanners": (*others, paid)})


def _showing(entry: Entry, analysis: Analysis) -> Entry:
    """Its layers stay, since what they were made from is all still there."""
    layers = {
        name: ref.model_copy(
            update={"spec_key": analysis.spec_key, "analysis_key": ref.analysis_key and analysis.id}
        )
        for name, ref in entry.valid_layers().items()
    }
    moved = entry.model_copy(update={"spec_key": analysis.spec_key, "layers": layers})
    return moved.showing(analysis)
