"""Which layers each run gets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from transect_site.analysis.jobs import Job
from transect_site.layers.loading import Chosen, Recipe, chosen_layers
from transect_site.problems import Code, TransectError
from transect_site.settings import BUNDLED_LAYERS, AnalysisSettings, JudgeSettings
from transect_site.store.records import Entry
from transect_site.support.text import listing


@dataclass(frozen=True)
class Group:
    """Runs with one Spec and one set of judges, and so with the same layers."""

    jobs: list[Job]
    chosen: list[Chosen]
    judging: JudgeSettings | None
    without: Sequence[str]

    @property
    def asked(self) -> list[Chosen]:
        return [one for one in self.chosen if not one.default]

    def of(self, entries: Mapping[Job, Entry]) -> dict[Job, Entry]:
        return {job: entries[job] for job in self.jobs if job in entries}

    def off(self, entry: Entry) -> set[str]:
        """The layers that this command or an earlier one has switched off for a run."""
        return {*entry.layers_off, *self.without} - {one.layer.name for one in self.asked}


def groups_of(
    jobs: Sequence[Job], recipes: Sequence[Recipe], settings: AnalysisSettings
) -> list[Group]:
    without = settings.without_layers
    alike: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        judging = _judging(job, settings)
        alike[job.entry.spec, judging.model_dump_json() if judging else ""].append(job)
    groups = [
        Group(
            [first, *others],
            chosen_layers(recipes, first.spec, without),
            _judging(first, settings),
            without,
        )
        for first, *others in alike.values()
    ]
    theirs = (name for job in jobs for name in (*job.entry.layers, *job.entry.layers_off))
    if unknown := set(without) - (known := {*BUNDLED_LAYERS, *theirs}):
        detail = f"These runs have no layer {listing(unknown)}, only {listing(known)}."
        raise TransectError(Code.SETTING_INVALID, "no-layer", detail)
    return groups


def _judging(job: Job, settings: AnalysisSettings) -> JudgeSettings | None:
    """A model is called only where the command names it, but a run's rules cost nothing."""
    known = job.entry.judging
    return settings.judging or (known if known and not known.models else None)
