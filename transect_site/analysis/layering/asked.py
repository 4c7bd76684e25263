"""The layers that a command asks for, which may scan, call judges and hold mistakes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from transect_site.analysis.batch import rough_tables
from transect_site.analysis.jobs import Job
from transect_site.analysis.layering.groups import Group
from transect_site.analysis.layering.results import Frames, Stored, Subject
from transect_site.analysis.layering.scans import Findings, scan_layer
from transect_site.analysis.reading import Shelf
from transect_site.judging.estimate import Cost
from transect_site.judging.judges import connect
from transect_site.judging.replies import Replies
from transect_site.layers.evaluation import Made, describe
from transect_site.layers.loading import Chosen
from transect_site.problems import Code, TransectError
from transect_site.scout.cohort import cohort_of
from transect_site.scout.context import Bench
from transect_site.scout.running import info_of
from transect_site.settings import AnalysisSettings
from transect_site.store.disk import Store
from transect_site.store.records import Entry

_RUNS_TRIED = 3


class AskedLayers:
    def __init__(
        self,
        groups: Sequence[Group],
        store: Store,
        settings: AnalysisSettings,
        on_call: Callable[[], None],
    ) -> None:
        self._groups, self._store, self._settings, self._on_call = groups, store, settings, on_call
        self._shelf = Shelf(store)

    def check(self) -> None:
        """Raise for any mistake that shows without running a layer."""
        for group in self._groups:
            for one in group.asked:
                for judges in self._bench(one, group).judges.values():
                    if not self._settings.dry_run:
                        connect(judges.settings, judges.given)

    def judges(self, job: Job) -> bool:
        """Whether any layer puts this run to judges."""
        group = next(group for group in self._groups if job in group.jobs)
        return any(cohort_of(one.layer.scanner) for one in group.asked)

    def costs(self, readable: Mapping[Job, Entry]) -> Iterator[Cost]:
        """Count judges' calls by scanning with none."""
        for group in self._groups:
            entries = group.of(readable)
            for one in group.asked:
                bench = self._bench(one, group, trial=True)
                if entries and any(judges.settings.models for judges in bench.judges.values()):
                    with TemporaryDirectory() as folder:
                        self._scan(one, bench, entries, Path(folder))
                    yield from bench.costs

    def rehearse(self, readable: Mapping[Job, Entry]) -> None:
        """Run each layer on made-up labels, and raise if it cannot work."""
        with TemporaryDirectory() as temporary:
            folder = Path(temporary)

            @lru_cache(maxsize=_RUNS_TRIED)
            def frames(job: Job) -> Frames:
                run = self._shelf.run(job, readable[job])
                return Frames(*rough_tables(job, run, folder))

            def attempt(one: Chosen, group: Group, job: Job) -> Made:
                bench, entry = self._bench(one, group, trial=True), readable[job]
                findings = self._scan(one, bench, {job: entry}, folder)[job]
                run = self._shelf.run(job, entry)
                subject = Subject(self._store, entry, job.spec, run, partial(frames, job))
                return subject.make(one, findings)[0]

            for group in self._groups:
                tried = list(group.of(readable))[:_RUNS_TRIED]
                for one in group.asked if tried else ():
                    _require_working(one, (attempt(one, group, job) for job in tried))

    def make(self, shown: Mapping[Job, Entry]) -> Iterator[tuple[Job, dict[str, Stored]]]:
        for group in self._groups:
            if not (group.asked and (entries := group.of(shown))):
                continue
            scans = [
                (one, self._scan(one, self._bench(one, group), entries, self._store.scans))
                for one in group.asked
            ]
            for job, entry in entries.items():
                subject = Subject(self._store, entry, job.spec, self._shelf.run(job, entry))
                yield job, {one.layer.name: subject.store(one, of.pop(job)) for one, of in scans}

    def _bench(self, one: Chosen, group: Group, trial: bool = False) -> Bench:
        replies = Replies(self._store.replies, {})
        models, nothing = self._settings.models, lambda _: None
        bench = Bench(one.layer.name, group.judging, models, replies, nothing, self._on_call, trial)
        if cohort := cohort_of(one.layer.scanner):
            cohort.judges(bench)
        return bench

    def _scan(
        self, one: Chosen, bench: Bench, entries: Mapping[Job, Entry], folder: Path
    ) -> dict[Job, Findings]:
        if one.layer.scanner is None:
            return {job: Findings() for job in entries}
        infos = {job: info_of(self._shelf.run(job, e), e.source.path) for job, e in entries.items()}
        jobs = {info.transcript_id: job for job, info in infos.items()}
        generations = {key: job.entry.generation for key, job in jobs.items()}
        # A scanner that is given a lone message cannot know whose it is.
        bench.replies.generations.update(generations | {"": max(generations.values())})
        bench.run = lambda key: (
            self._shelf.run(jobs[key], entries[jobs[key]]) if key in jobs else None
        )
        model = bench.judging and bench.judging.first_model
        try:
            found = scan_layer(
                one.layer,
                bench,
                list(infos.values()),
                lambda key: self._shelf.transcript(jobs[key]),
                folder,
                bench.models.get(model, model) if model and not self._settings.dry_run else None,
            )
        except Exception as error:  # Scout ends a scan whose scanner lacks a model, for one.
            return {job: Findings(error=describe(error)) for job in entries}
        return {job: found[info.transcript_id] for job, info in infos.items()}


def _require_working(one: Chosen, attempts: Iterator[Made]) -> None:
    """One run's failure is that run's, but a layer that cannot show a row anywhere is wrong."""
    tried = []
    for made in attempts:
        if any(table.size for table in made.result.tables):
            return
        tried.append(made)
    faults = [made for made in tried if made.is_mistake]
    if faults or all(made.result.error for made in tried):
        cause = (faults or tried)[0].result.error or ""
        raise TransectError(Code.LAYER_INVALID, f"layer {one.layer.name}", cause)
