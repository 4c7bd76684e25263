"""What the labelling view needs: each rubric, and the units that can be labelled under it."""

from collections.abc import Sequence
from typing import Any

from transect_site.pages.audit.judgements import SURFACES, Judged, LayerJudgements
from transect_site.spec import Spec
from transect_site.spec.vocabulary import vocabularies
from transect_site.store.assessments import rubric_id
from transect_site.store.records import Entry
from transect_site.support.names import MAIN, TURNS_PER_PAGE
from transect_site.tables.run_tables import Tables


class Labelling:
    """It holds no judge's answer."""

    def __init__(self) -> None:
        self._tasks: dict[str, dict[str, Any]] = {}

    def add(self, entry: Entry, spec: Spec, tables: Tables, judged: Sequence[Judged]) -> None:
        units: dict[str, Any] = {
            "phases": {MAIN: tables.info.turns} if tables.info.turns else {},
            "subagents": {sub.lane: [None] for sub in tables.subagents},
        }
        for surface, vocabulary in vocabularies(spec).items():
            labels = {category.label: category.description for category in vocabulary.categories}
            title = f"{SURFACES[surface]}: {spec.caption}"
            self._offer(entry, units[surface], surface, entry.spec_key, title, spec.context, labels)
        for layer in (one for one in judged if isinstance(one, LayerJudgements)):
            turns: dict[str, list[int]] = {}
            for (lane, turn), items in layer.at.items():
                if lane and turn is not None and len(items) == 1:
                    turns.setdefault(lane, []).append(turn)
            labels = layer.definitions[layer.name]
            self._offer(entry, turns, layer.name, layer.rubric, layer.title, layer.question, labels)

    def _offer(
        self,
        entry: Entry,
        units: Any,
        surface: str,
        rubric: str,
        title: str,
        about: str,
        labels: dict[str, str],
    ) -> None:
        """`units` has each lane's turns, or their number."""
        if units:
            layer = "" if surface in SURFACES else surface
            fresh = {"title": title, "layer": layer, "about": about, "labels": list(labels.items())}
            task = self._tasks.setdefault(rubric_id(surface, rubric), fresh | {"runs": []})
            task["runs"].append([entry.slug, entry.sample_id, entry.epoch, units])

    def data(self) -> dict[str, Any]:
        return {"tasks": self._tasks, "turnsPerPage": TURNS_PER_PAGE}
