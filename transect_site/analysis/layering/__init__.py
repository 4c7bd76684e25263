"""The layers' stage of an analysis: making each run's, and settling which of them it shows."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain

from transect_site.analysis.jobs import Job
from transect_site.analysis.layering.asked import AskedLayers
from transect_site.analysis.layering.default import DefaultLayers
from transect_site.analysis.layering.groups import Group, groups_of
from transect_site.analysis.layering.results import Stored
from transect_site.layers.loading import recipe
from transect_site.problems import Code, Problem
from transect_site.settings import BUNDLED_LAYERS, AnalysisSettings
from transect_site.store.disk import Store
from transect_site.store.records import Entry
from transect_site.support.executors import Workers
from transect_site.support.progress import Progress
from transect_site.support.text import count


class Layering:
    def __init__(
        self,
        jobs: Sequence[Job],
        store: Store,
        settings: AnalysisSettings,
        workers: Workers,
        on_call: Callable[[], None],
    ) -> None:
        """Raises for any mistake that shows without running a layer."""
        self._groups = groups_of(jobs, [recipe(given) for given in settings.layers], settings)
        self.asked = AskedLayers(self._groups, store, settings, on_call)
        self.default = DefaultLayers(self._groups, store, workers)
        self._faults: dict[tuple[Code, str, str], list[Entry]] = defaultdict(list)
        self.asked.check()

    def run(self, shown: Mapping[Job, Entry], progress: Progress) -> dict[Job, Entry]:
        """Return the entries with their layers brought up to date."""
        made: dict[Job, dict[str, Stored]] = defaultdict(dict)
        for job, layers in chain(self.asked.make(shown), self.default.make(shown)):
            made[job] |= layers
            progress("Layers", len(made) - 1, len(shown))
        progress("Layers", len(shown), len(shown))
        return {
            job: self._update(group, entry, made[job])
            for group in self._groups
            for job, entry in group.of(shown).items()
        }

    def _update(self, group: Group, entry: Entry, made: Mapping[str, Stored]) -> Entry:
        off = group.off(entry)
        refs = {name: ref for name, ref in entry.valid_layers().items() if name not in off}
        for name, stored in made.items():
            for problem in stored.problems:
                self._faults[problem.code, name, problem.detail].append(entry)
            if not (stored.failed and name in refs):
                refs[name] = stored.ref
        for name, ref in entry.layers.items():
            if not (ref.default or name in off or (name in refs and not refs[name].default)):
                detail = "The log, the Spec or the labels that it was made from have changed"
                self._faults[Code.LAYER_SET_ASIDE, name, detail + "."].append(entry)
        # The user's own come first, and the bundled ones in their usual order.
        order = sorted(
            refs, key=lambda name: BUNDLED_LAYERS.index(name) if name in BUNDLED_LAYERS else -1
        )
        layers = {name: refs[name] for name in order}
        return entry.model_copy(update={"layers": layers, "layers_off": tuple(sorted(off))})

    @property
    def problems(self) -> list[Problem]:
        """A fault that many runs share is said once."""
        found = []
        for (code, name, detail), (first, *others) in self._faults.items():
            more = f" and {count(len(others), 'other run')}" if others else ""
            found.append(Problem.of(code, f"layer {name}, on {first.place}{more}", detail))
        return found
