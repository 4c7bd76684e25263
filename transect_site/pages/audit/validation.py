"""Reference labels beside the judges' labels, for the audit page and for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from transect_site.pages.audit.judgements import SURFACES, Judged, judged_of
from transect_site.pages.audit.pools import pool_key
from transect_site.pages.links import run_title
from transect_site.pages.palette import Labels, family_palette, linked
from transect_site.reliability.intervals import Rate
from transect_site.reliability.validity import Pair, Validity, validity
from transect_site.settings import JudgeSettings
from transect_site.spec import label_key
from transect_site.spec.vocabulary import vocabularies
from transect_site.store.assessments import ReferenceLabel, References
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.support.names import turn_address, turn_name, turn_page
from transect_site.support.text import count, listing
from transect_site.tables.judged import Decided

SPLITS = {"held_out": "Held-out runs", "development": "Development runs"}


@dataclass
class Report:
    """One file's labels for one vocabulary in one family."""

    key: str
    references: References
    file: str
    """The file's name, with a number if its labeller gave several of that name."""
    family: str
    surface: str
    title: str
    labels: Labels | None = None
    """None until it has a pair."""
    vocabulary: dict[str, None] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)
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
        """Apart, if the runs were not all judged alike."""
        return self._parts(self.pool_of, list(self.judges)) if len(self.judges) > 1 else {}

    @property
    def by_run(self) -> Iterator[tuple[Pair, str | None, Rate]]:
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
                name: (name in self.splits and _figures(self.splits[name])) or None
                for name in SPLITS
            },
            "by_judging": {key: _figures(found) for key, found in self.pools.items()},
        }


def reference_table(reports: Sequence[Report]) -> dict[str, pa.Table]:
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


class Validation:
    """Gathers reports as runs pass by."""

    def __init__(self, door: Door, keys: Sequence[str]) -> None:
        self._door = door
        self._reports: dict[tuple[str, str, str], Report] = {}
        self._labels: dict[str, list[tuple[str, ReferenceLabel]]] = defaultdict(list)
        self._files: dict[str, str] = {}
        uses = Counter[tuple[str, str]]()
        for key in keys:
            references = door.references(key)
            uses[references.file, references.by] += 1
            number = uses[references.file, references.by]
            self._files[key] = f"{references.file} ({number})" if number > 1 else references.file
            for label in references.labels:
                self._labels[label.run].append((key, label))

    def add(
        self,
        entry: Entry,
        judged: Sequence[Judged],
        turns: dict[str, int],
        palette: dict[str, Labels],
    ) -> None:
        """`turns` has the number of them in each lane."""
        spec = self._door.spec(entry.spec_key)
        by_surface = {surface: one for one in judged for surface in one.definitions}
        known = {surface: found.labels for surface, found in vocabularies(spec).items()}
        known |= {surface: list(one.definitions[surface]) for surface, one in by_surface.items()}
        pools = {surface: pool_key(one) for surface, one in by_surface.items()}
        for key, given in self._labels.get(entry.slug, ()):
            one, references = by_surface.get(given.surface), self._door.references(key)
            report = self._report(key, entry.family, given.surface)
            spellings = {label_key(label): label for label in known.get(given.surface, ())}
            if (label := spellings.get(label_key(given.label))) is None:
                report.lost_categories[given.label] += 1
                continue
            if (-1 if given.turn is None else given.turn) >= turns.get(given.lane, -1):
                report.lost_turns += 1
                continue
            if not report.pairs:
                report.title = one.describe(given.surface)[0] if one else report.title
                report.labels = palette[given.surface]
            report.vocabulary |= dict.fromkeys(known[given.surface])
            report.pairs.append(_pair(entry, given.model_copy(update={"label": label}), one, turns))
            if one:
                report.pool_of[entry.slug] = pools[given.surface]
                report.judges[pools[given.surface]] = one.settings
            if spec.developed_on or references.development is not None:
                used = entry.slug in (references.development or ()) or entry.names & set(
                    spec.developed_on
                )
                report.split_of[entry.slug] = "development" if used else "held_out"

    def _report(self, key: str, family: str, surface: str) -> Report:
        title = SURFACES.get(surface, f"The layer {surface}")
        fresh = Report(key, self._door.references(key), self._files[key], family, surface, title)
        return self._reports.setdefault((key, family, surface), fresh)

    @property
    def reports(self) -> list[Report]:
        """Phases first, the larger before the smaller, and last those that are wholly outdated."""
        return sorted(
            self._reports.values(),
            key=lambda report: (not report.pairs, report.surface != "phases", -len(report.pairs)),
        )


def _pair(
    entry: Entry, given: ReferenceLabel, judged: Judged | None, turns: dict[str, int]
) -> Pair:
    why = judged and judged.why(given.surface, given.lane, given.turn)
    name, page = given.lane, turn_page(given.lane, 0)
    if given.turn is not None:
        name, page = (
            turn_name(given.lane, given.turn),
            turn_address(given.lane, given.turn, turns[given.lane]),
        )
    return Pair(
        sample=entry.sample_id,
        run=entry.slug,
        name=f"{run_title(entry)}, {name}",
        href=f"runs/{entry.slug}/{page}",
        place={"epoch": entry.epoch, "lane": given.lane, "turn": given.turn},
        reference=given.label,
        label=why.label if why else None,
        decided=why.decided if why else Decided(),
    )


def reports_on(door: Door, key: str) -> list[Report]:
    """One file's reports, in whichever families its runs are."""
    validation, runs = Validation(door, [key]), {x.run for x in door.references(key).labels}
    for entry in (entry for entry in door.catalog.in_order() if entry.slug in runs):
        analysis, layers = door.analysis(entry), door.layers(entry)
        palette = linked(family_palette(door, entry.family), entry.spec_key, "", layers)
        validation.add(entry, judged_of(analysis, layers), analysis.tables.lane_turns, palette)
    return validation.reports
