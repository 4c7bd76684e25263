"""The layers that every run gets. They need only the store, so any process can make them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from transect_site.analysis.jobs import Job
from transect_site.analysis.layering.groups import Group
from transect_site.analysis.layering.results import Stored, Subject
from transect_site.analysis.layering.scans import Findings
from transect_site.layers.loading import Chosen, chosen_layers
from transect_site.spec import Spec
from transect_site.store.disk import Store
from transect_site.store.records import Entry
from transect_site.support.executors import Workers

_FROM_THE_RUN_ALONE = {"references", "shared_files"}

_Made = Iterator[tuple[Job, dict[str, Stored]]]


class DefaultLayers:
    def __init__(self, groups: Sequence[Group], store: Store, workers: Workers) -> None:
        self._groups, self._store, self._workers = groups, store, workers
        self._started: dict[Job, Entry] = {}
        self._early: _Made = iter(())

    def start(self, readable: Mapping[Job, Entry]) -> None:
        """Have other cores make what needs no analysis, while this one scans."""
        self._started = dict(readable)
        self._early = self._share(readable, lambda _, name: name in _FROM_THE_RUN_ALONE)

    def make(self, shown: Mapping[Job, Entry]) -> _Made:
        """A run may come twice, with some of its layers each time."""
        # Where a scan failed, a run's earlier text and Spec are still the ones shown.
        early = {job for job, entry in shown.items() if _same_source(entry, self._started.get(job))}
        yield from self._share(
            shown, lambda job, n: not (job in early and n in _FROM_THE_RUN_ALONE)
        )
        yield from ((job, layers) for job, layers in self._early if job in early)

    def _share(self, entries: Mapping[Job, Entry], wanted: Callable[[Job, str], bool]) -> _Made:
        orders = {
            job: (entry, job.spec, names)
            for group in self._groups
            for job, entry in group.of(entries).items()
            if (names := [name for name in _due(group, entry) if wanted(job, name)])
        }
        size = sum(self._store.run_size(entry.slug, entry.text) for entry, _, _ in orders.values())
        made = self._workers.share(_Maker(self._store), list(orders.values()), size)
        return zip(orders, made, strict=True)


def _due(group: Group, entry: Entry) -> Iterator[str]:
    """The default layers that a run lacks, or has from other code."""
    off, refs = group.off(entry), entry.valid_layers()
    for one in group.chosen:
        name, kept = one.layer.name, refs.get(one.layer.name)
        is_current = kept and (kept.code == one.code or not kept.default)
        if one.default and not (name in off or is_current):
            yield name


def _same_source(one: Entry, other: Entry | None) -> bool:
    return other is not None and (one.text, one.spec) == (other.text, other.spec)


class _Maker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._layers: dict[str, dict[str, Chosen]] = {}

    def __call__(self, order: tuple[Entry, Spec, list[str]]) -> dict[str, Stored]:
        entry, spec, names = order
        if entry.spec not in self._layers:
            self._layers[entry.spec] = {one.layer.name: one for one in chosen_layers([], spec, ())}
        subject = Subject(self._store, entry, spec, self._store.run(entry.slug, entry.text))
        return {name: subject.store(self._layers[entry.spec][name], Findings()) for name in names}
