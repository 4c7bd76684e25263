"""One layer on one run: giving it the run and its tables, and storing what it makes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

import pandas as pd

from transect_site.analysis.batch import judging_problems
from transect_site.analysis.layering.scans import Findings
from transect_site.layers.context import Context
from transect_site.layers.evaluation import Made, describe, failed, make
from transect_site.layers.loading import Chosen
from transect_site.problems import Code, Problem
from transect_site.run import Run
from transect_site.spec import Spec
from transect_site.store.disk import Store
from transect_site.store.records import Entry, LayerRef
from transect_site.tables.arrow import one_table, to_pandas
from transect_site.tables.run_tables import ROW_TYPES, Identity, Tables


class Frames(Mapping[str, pd.DataFrame]):
    """Makes a table when it is asked for, and anew each time, since a layer may change it."""

    def __init__(self, identity: Identity, tables: Tables) -> None:
        self._identity, self._tables = identity, tables

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in ROW_TYPES:
            raise KeyError(name)
        return to_pandas(one_table(self._identity, self._tables, name))

    def __iter__(self) -> Iterator[str]:
        return iter(ROW_TYPES)

    def __len__(self) -> int:
        return len(ROW_TYPES)


@dataclass(frozen=True)
class Stored:
    ref: LayerRef
    problems: tuple[Problem, ...]
    failed: bool


class Subject:
    """A run that layers are made of."""

    def __init__(
        self,
        store: Store,
        entry: Entry,
        spec: Spec,
        run: Run,
        frames: Callable[[], Frames] | None = None,
    ) -> None:
        """`frames` gives other tables than those of the entry's analysis."""
        self._store, self._entry, self._spec, self._run = store, entry, spec, run
        self._frames = cache(frames or partial(_stored_frames, store, entry))

    def make(self, one: Chosen, findings: Findings) -> tuple[Made, bool]:
        """Also say whether the layer read the built-in tables."""
        if findings.error:
            return failed(one.layer, findings.error), False
        context = Context(self._run, self._spec, self._store.layers / one.layer.name, self._frames)
        judging = None
        try:
            if findings.rows:
                context.results, judging = findings.read(self._run)
        except Exception as error:
            return failed(one.layer, describe(error)), False
        return make(one.layer, context, judging), context.read_frames

    def store(self, one: Chosen, findings: Findings) -> Stored:
        made, read_frames = self.make(one, findings)
        place, judging = f"layer {one.layer.name}", made.result.judging
        problems = (
            *made.result.problems,
            *judging_problems(place, judging.calls if judging else ()),
        )
        errors = (problem.detail for problem in problems if problem.code.level == "error")
        if cause := made.result.error or next(errors, None):
            made, problems = (
                failed(one.layer, cause),
                (Problem.of(Code.LAYER_FAILED, place, cause),),
            )
        entry, result = self._entry, made.result.model_copy(update={"problems": problems})
        ref = LayerRef(
            key=self._store.save_layer(entry.slug, result),
            asked=one.asked,
            # With no code to match, a default layer is tried again by the next command.
            code=None if cause and one.default else one.code,
            default=one.default,
            text=entry.text,
            spec=entry.spec,
            analysis=entry.analysis if read_frames else None,
            labels=made.labels,
        )
        return Stored(ref, problems, failed=bool(cause))


def _stored_frames(store: Store, entry: Entry) -> Frames:
    analysis = store.analysis(entry.slug, entry.analysis)
    return Frames(analysis.identity, entry.tables_of(analysis))
