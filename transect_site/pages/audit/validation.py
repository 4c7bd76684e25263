"""Reference labels beside the judges' labels, for the audit page and for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from transect_site.pages.audit.judgements import SURFACES
from transect_site.pages.family.runs import FamilyRun
from transect_site.pages.family.summary import summarize
from transect_site.pages.palette import Labels, Palette, family_palette
from transect_site.reliability.intervals import Rate
from transect_site.reliability.validity import LabelPair, Validity, validity
from transect_site.settings import JudgeSettings
from transect_site.spec import label_key
from transect_site.store.door import Door
from transect_site.store.references import ReferenceLabel, References
from transect_site.support.names import turn_address, turn_name, turn_page
from transect_site.support.text import count, listing
from transect_site.tables.answers import PHASES
from transect_site.tables.judged import Decided

SPLITS = {"held_out": "Held-out runs", "development": "Development runs"}


@dataclass
class ValidationReport:
    """One file's labels for one vocabulary in one family."""

    references: References
    file: str
    """The file's name, with a number if its labeller gave several of that name."""
    family: str
    surface: str
    title: str
    labels: Labels | None = None
    """None until it has a pair."""
    vocabulary: dict[str, None] = field(default_factory=dict)
    pairs: list[LabelPair] = field(default_factory=list)
    split_of: dict[str, str] = field(default_factory=dict)
    """By run, where anyone has said whether the rubric was developed on it."""
    pool_of: dict[str, str] = field(default_factory=dict)
    judges: dict[str, JudgeSettings] = field(default_factory=dict)
    """By pool."""
    lost_categories: Counter[str] = field(default_factory=Counter)
    """The uses of each label that its run's rubric no longer has."""
    lost_turns: int = 0
    """The labels whose turn or sub-agent the run no longer has."""

    @property
    def outdated(self) -> int:
        return self.lost_categories.total() + self.lost_turns

    @property
    def outdated_note(self) -> str:
        reasons = []
        if self.lost_categories:
            reasons.append(f"the rubric no longer has {listing(self.lost_categories)}")
        if self.lost_turns:
            reasons.append(f"the runs no longer have {self.lost_turns:,} of the labelled turns")
        labels = count(self.outdated, "label is", "labels are")
        return f"{labels} outdated and left out, since {', and '.join(reasons)}."

    @cached_property
    def whole(self) -> Validity:
        return validity(self.pairs, self.vocabulary)

    def _parts(self, part_of: dict[str, str], names: Sequence[str]) -> dict[str, Validity]:
        parts = {name: [p for p in self.pairs if part_of.get(p.run) == name] for name in names}
        return {name: validity(pairs, self.vocabulary) for name, pairs in parts.items() if pairs}

    @cached_property
    def splits(self) -> dict[str, Validity]:
        return self._parts(self.split_of, list(SPLITS))

    @cached_property
    def pools(self) -> dict[str, Validity]:
        """The figures of each pool, if the runs were not all judged alike."""
        return self._parts(self.pool_of, list(self.judges)) if len(self.judges) > 1 else {}

    @property
    def by_run(self) -> Iterator[tuple[LabelPair, str | None, Rate]]:
        runs = defaultdict(list)
        for pair in self.pairs:
            runs[pair.run].append(pair)
        for run, pairs in runs.items():
            yield pairs[0], self.split_of.get(run), Rate.of(pair.right for pair in pairs)

    def as_json(self) -> dict[str, Any]:
        return {
            "family": self.family,
            "surface": self.surface,
            **_figures(self.whole),
            "outdated": self.outdated,
            **{
                name: _figures(self.splits[name]) if name in self.splits else None
                for name in SPLITS
            },
            "by_judging": {key: _figures(found) for key, found in self.pools.items()},
        }


def reference_table(reports: Sequence[ValidationReport]) -> dict[str, pa.Table]:
    rows = [
        {"run": pair.run, "sample_id": pair.sample, "surface": report.surface, **pair.place}
        | {"label": pair.reference, "judged": pair.label, "split": report.split_of.get(pair.run)}
        | {"file": report.file, "labeller": report.references.by}
        for report in reports
        for pair in report.pairs
    ]
    return {"reference_labels": pa.Table.from_pylist(rows)} if rows else {}


def _figures(found: Validity) -> dict[str, Any]:
    def rates(by: dict[str, Rate]) -> dict[str, Any]:
        return {name: {"accuracy": rate.value, "n": rate.total} for name, rate in by.items()}

    return {
        "accuracy": found.accuracy.value,
        "interval": found.accuracy.interval,
        "kappa": found.kappa,
        "n": found.accuracy.n,
        "runs": found.runs,
        "unjudged": found.unjudged,
        "labels": {
            s.label: {"precision": s.precision.value, "recall": s.recall.value, "n": s.recall.total}
            for s in found.labels
        },
        "confusion": [
            {"reference": reference, "judged": label, "n": len(pairs)}
            for (reference, label), pairs in found.confusion.items()
        ],
        "by_confidence": rates(found.by_confidence),
        "by_agreement": rates(found.by_agreement),
        "verifier": found.verifier,
    }


def validation_reports(
    runs: Iterable[FamilyRun], door: Door, keys: Iterable[str]
) -> list[ValidationReport]:
    """Measure these runs against the files of reference labels that have these keys."""
    files = {key: door.references(key) for key in keys}
    by_run = defaultdict(list)
    for key, references in files.items():
        for label in references.labels:
            by_run[label.run].append((key, label))
    given = defaultdict(list)
    for run in runs:
        for key, label in by_run[run.entry.slug]:
            given[key, run.entry.family, label.surface].append((run, label))
    names = _file_names(files)
    reports = (
        _report(files[key], names[key], labels, family_palette(door, family))
        for (key, family, _), labels in given.items()
    )
    # Phases first, the larger before the smaller, and last those that are wholly outdated.
    return sorted(reports, key=lambda r: (not r.pairs, r.surface != PHASES, -len(r.pairs)))


def _file_names(files: Mapping[str, References]) -> dict[str, str]:
    names, uses = {}, Counter[tuple[str, str]]()
    for key, references in files.items():
        uses[references.file, references.by] += 1
        number = uses[references.file, references.by]
        names[key] = f"{references.file} ({number})" if number > 1 else references.file
    return names


def _report(
    references: References,
    file: str,
    labels: Sequence[tuple[FamilyRun, ReferenceLabel]],
    palette: Palette,
) -> ValidationReport:
    family, surface = labels[0][0].entry.family, labels[0][1].surface
    title = SURFACES.get(surface, f"The layer {surface}")
    report = ValidationReport(references, file, family, surface, title)
    for run, given in labels:
        rubric, slug = run.rubrics.get(surface), run.entry.slug
        spellings = {label_key(label): label for label in (rubric.definitions if rubric else ())}
        if rubric is None or label_key(given.label) not in spellings:
            report.lost_categories[given.label] += 1
            continue
        turns = run.summary.lane_turns.get(given.lane)
        if turns is None or (given.turn is not None and given.turn >= turns):
            report.lost_turns += 1
            continue
        if not report.pairs:
            report.title = rubric.title
            report.labels = Labels(palette[surface], rubric.key, surface, "")
        report.vocabulary |= dict.fromkeys(rubric.definitions)
        report.pairs.append(_pair(run, given, spellings[label_key(given.label)]))
        if judged := run.judgements.get(surface):
            report.pool_of[slug], report.judges[judged.pool] = judged.pool, judged.settings
        if split := _split(run, references):
            report.split_of[slug] = split
    return report


def _split(run: FamilyRun, references: References) -> str | None:
    """None if nobody has said which runs the rubric was developed on."""
    if references.development is None and not run.spec.developed_on:
        return None
    in_spec = not run.entry.names.isdisjoint(run.spec.developed_on)
    in_file = run.entry.slug in (references.development or ())
    return "development" if in_spec or in_file else "held_out"


def _pair(run: FamilyRun, given: ReferenceLabel, reference: str) -> LabelPair:
    judged = run.judgements.get(given.surface)
    items = judged.at.get((given.lane, given.turn)) if judged else None
    name, page = given.lane, turn_page(given.lane, 0)
    if given.turn is not None:
        name, page = turn_name(given.lane, given.turn), turn_address(given.lane, given.turn, 0)
    return LabelPair(
        sample=run.entry.sample_id,
        run=run.entry.slug,
        name=f"{run.title}, {name}",
        href=run.folder + page,
        place={"epoch": run.entry.epoch, "lane": given.lane, "turn": given.turn},
        reference=reference,
        label=items[0].label if items else None,
        decided=items[0].answer if items else Decided(),
    )


def reports_on(door: Door, key: str) -> list[ValidationReport]:
    """One file's reports, in whichever families its runs are."""
    labelled = {label.run for label in door.references(key).labels}
    entries = (entry for entry in door.catalog.in_order() if entry.slug in labelled)
    runs = (FamilyRun(e, door.spec(e.spec_key), summarize(e, door)) for e in entries)
    return validation_reports(runs, door, [key])
