"""Reference labels beside the judges' labels, for the audit page and for the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from transect_site.pages.audit.judgements import SURFACES
from transect_site.pages.audit.label_pairs import judged_answer, label_pair
from transect_site.pages.family.runs import FamilyRun
from transect_site.pages.family.summary import summarize
from transect_site.pages.palette import Labels, Palette, family_palette
from transect_site.reliability.intervals import Rate
from transect_site.reliability.validity import LabelPair, Validity
from transect_site.settings import JudgeSettings
from transect_site.spec.vocabulary import find_label
from transect_site.store.door import Door
from transect_site.store.references import ReferenceLabel, References, random_sample
from transect_site.support.grouping import grouped
from transect_site.support.text import count, in_words, listing
from transect_site.tables.answers import PHASES

SPLITS = {"held_out": "Held-out runs", "development": "Development runs"}


class ValidationReport:
    """One file's labels for one vocabulary in one family."""

    def __init__(
        self,
        references: References,
        file: str,
        given: Sequence[tuple[FamilyRun, ReferenceLabel]],
        palette: Palette,
    ) -> None:
        self.references, self.file = references, file
        self.family, self.surface = given[0][0].entry.family, given[0][1].surface
        self.pairs: list[LabelPair] = []
        self.unanswered: list[tuple[LabelPair, bool]] = []
        """Those for a question that has no answer there, each with whether it was asked.

        They are in no figure, because neither case says anything of what a judge would answer.
        """
        self.judges: dict[str, JudgeSettings] = {}
        """By pool."""
        self.lost_categories = Counter[str]()
        """The uses of each label that its run's rubric no longer has."""
        self.lost_turns = 0
        """The labels whose turn or sub-agent the run no longer has."""
        self.lost_subjects = 0
        """The labels of a run, say, for a question that is now asked of each turn."""
        self._current: list[tuple[FamilyRun, ReferenceLabel]] = []
        for run, label in given:
            rubric, turns = run.rubrics.get(self.surface), run.summary.lane_turns.get(label.lane)
            question = run.spec.question(self.surface)
            if not rubric or not (spelling := find_label(label.label, rubric.definitions)):
                self.lost_categories[label.label] += 1
            elif question and question.of != label.subject:
                self.lost_subjects += 1
            elif turns is None or (label.turn is not None and label.turn >= turns):
                self.lost_turns += 1
            else:
                self._add(run, label, spelling)
        rubrics = [run.rubrics[self.surface] for run, _ in self._current]
        self.vocabulary = dict.fromkeys(label for one in rubrics for label in one.definitions)
        self.random_sample = random_sample(label for _, label in self._current)
        self.noun = given[0][1].noun
        self.title = SURFACES.get(self.surface, f"The layer {self.surface}")
        if given[0][1].asked is not None:
            self.title = in_words(self.surface)
        self.labels, self.question = None, None
        if rubrics:
            run = self._current[0][0]
            self.title, self.question = rubrics[0].title, run.spec.question(self.surface)
            key = run.entry.spec_key if self.question else rubrics[0].key
            self.labels = Labels(palette[self.surface], key, self.surface, "")

    def _add(self, run: FamilyRun, label: ReferenceLabel, spelling: str) -> None:
        self._current.append((run, label))
        pair, judged = (
            label_pair(run, label, spelling, self.references),
            run.judgements.get(self.surface),
        )
        if pair.label is None and run.spec.question(self.surface):
            answer = judged_answer(run, label)
            self.unanswered.append((pair, answer is not None and answer.status != "not_asked"))
            return
        self.pairs.append(pair)
        if judged:
            self.judges[judged.pool] = judged.settings

    @property
    def not_asked(self) -> int:
        return sum(not was_asked for _, was_asked in self.unanswered)

    @property
    def failed(self) -> int:
        return len(self.unanswered) - self.not_asked

    @property
    def notes(self) -> Iterator[str]:
        """What a reader must know of the labels behind the figures."""
        if self.not_asked:
            items = count(self.not_asked, f"labelled {self.noun}")
            yield f"The judges were not asked this of {items}, which no figure counts."
        if self.failed:
            items = count(self.failed, f"labelled {self.noun}")
            yield f"The judges gave no usable answer for {items}, which no figure counts."
        if (flag := self.whole.flag if self.pairs else None) and flag.unsupported.total:
            yield (
                f"{count(flag.unsupported.total, 'flagged answer has', 'flagged answers have')} no "
                "verified quote. The figures take those as flagged, and the reference flags "
                f"{flag.unsupported.count:,} of them."
            )
        reworded = Counter(label.asked for run, label in self._current if _is_reworded(run, label))
        for wording, uses in reworded.items():
            yield f"{count(uses, 'label was', 'labels were')} given for another wording: {wording}"
        if sample := self.random_sample:
            share = f"{len(sample):,} of {count(len(self._current), 'label')}"
            population = sample[0].drawn_from
            source = f" of {count(population, self.noun)}" if population else ""
            yield f"{share} came from a random sample{source}."
        elif self.question:
            yield "These labels are not recorded as a random sample."

    @property
    def outdated(self) -> int:
        return self.lost_categories.total() + self.lost_turns + self.lost_subjects

    @property
    def outdated_note(self) -> str:
        reasons = []
        if self.lost_categories:
            reasons.append(f"the rubric no longer has {listing(self.lost_categories)}")
        if self.lost_turns:
            reasons.append(f"the runs no longer have {self.lost_turns:,} of the labelled turns")
        if self.lost_subjects:
            reasons.append(f"the question is no longer asked of a {self.noun}")
        labels = count(self.outdated, "label is", "labels are")
        return f"{labels} outdated and left out, since {', and '.join(reasons)}."

    @cached_property
    def whole(self) -> Validity:
        return self._validity(self.pairs)

    def _validity(self, pairs: Sequence[LabelPair]) -> Validity:
        return Validity(pairs, self.vocabulary, is_question=self.question is not None)

    def _parts(self, field: str, names: Iterable[str]) -> dict[str, Validity]:
        parts = grouped((getattr(pair, field), pair) for pair in self.pairs)
        return {name: self._validity(parts[name]) for name in names if name in parts}

    @cached_property
    def splits(self) -> dict[str, Validity]:
        return self._parts("split", SPLITS)

    @cached_property
    def pools(self) -> dict[str, Validity]:
        """The figures of each pool, if the runs were not all judged alike."""
        return self._parts("pool", self.judges) if len(self.judges) > 1 else {}

    @property
    def by_run(self) -> list[tuple[LabelPair, Rate]]:
        runs = grouped((pair.run, pair) for pair in self.pairs)
        return [(pairs[0], Rate.of(pair.right for pair in pairs)) for pairs in runs.values()]


def validation_reports(
    runs: Iterable[FamilyRun], door: Door, keys: Iterable[str]
) -> list[ValidationReport]:
    """Measure these runs against the files of reference labels that have these keys."""
    files = {key: door.references(key) for key in keys}
    by_run = grouped((x.run, (key, x)) for key, file in files.items() for x in file.labels)
    given = grouped(
        ((key, run.entry.family, label.surface), (run, label))
        for run in runs
        for key, label in by_run.get(run.entry.slug, ())
    )
    names = _file_names(files)
    reports = (
        ValidationReport(files[key], names[key], labels, family_palette(door, family))
        for (key, family, _), labels in given.items()
    )
    # Phases first, the larger before the smaller, and last those that are wholly outdated.
    return sorted(reports, key=lambda r: (not r.pairs, r.surface != PHASES, -len(r.pairs)))


def _file_names(files: Mapping[str, References]) -> dict[str, str]:
    """Each file's name, with a number if its labeller gave several of that name."""
    names, uses = {}, Counter[tuple[str, str]]()
    for key, references in files.items():
        uses[references.file, references.by] += 1
        number = uses[references.file, references.by]
        names[key] = f"{references.file} ({number})" if number > 1 else references.file
    return names


def _is_reworded(run: FamilyRun, given: ReferenceLabel) -> bool:
    question = run.spec.question(given.surface)
    return question is not None and given.asked not in (None, question.ask)


def reports_on(door: Door, key: str) -> list[ValidationReport]:
    """One file's reports, in whichever families its runs are."""
    labelled = {label.run for label in door.references(key).labels}
    entries = (entry for entry in door.catalog.in_order() if entry.slug in labelled)
    runs = (FamilyRun(e, door.spec(e.spec_key), summarize(door, e)) for e in entries)
    return validation_reports(runs, door, [key])
