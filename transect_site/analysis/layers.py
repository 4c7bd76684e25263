"""Making one run's layers, and settling which of them it shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from transect_site.analysis.asking import RunAnswers
from transect_site.analysis.layer_choice import default_layers_due
from transect_site.judging.failures import judging_problems
from transect_site.judging.judges import JudgePool
from transect_site.layers.context import Context
from transect_site.layers.evaluation import LayerOutput, describe_failure, evaluate, failed
from transect_site.layers.layer import Layer
from transect_site.layers.loading import ChosenLayer
from transect_site.layers.tables import as_frame, is_placed, places
from transect_site.questions.of_layer import answer_rows
from transect_site.run import Run
from transect_site.scout.results import ResultRow, result_row
from transect_site.settings import BUNDLED_LAYERS
from transect_site.store.disk import Store
from transect_site.store.records import Analysis, Entry, LayerJudging, LayerRef
from transect_site.support.problems import Code, Problem
from transect_site.tables.answers import AnswerSet
from transect_site.tables.arrow import one_table, to_pandas
from transect_site.tables.layers import LayerResult
from transect_site.tables.run_tables import ROW_TYPES


class LayerProblem(NamedTuple):
    """It names no run, so that a fault which many runs share can be said once."""

    code: Code
    layer: str
    detail: str


@dataclass(frozen=True)
class LayerInputs:
    answered: RunAnswers
    entry: Entry
    analysis: Analysis
    store: Store
    pool: JudgePool


@dataclass(frozen=True)
class RunLayers:
    entry: Entry
    """With its layers brought up to date."""
    results: list[LayerResult]
    problems: list[LayerProblem]
    scout_rows: list[ResultRow]


@dataclass(frozen=True)
class LayerAttempt:
    output: LayerOutput
    read_frames: bool = False
    scout_rows: Sequence[ResultRow] = ()


class _Frames(Mapping[str, pd.DataFrame]):
    """Makes a table when it is asked for, and anew each time, since a layer may change it."""

    def __init__(self, entry: Entry, analysis: Analysis) -> None:
        self._identity, self._tables = analysis.identity, entry.tables_of(analysis)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in ROW_TYPES:
            raise KeyError(name)
        return to_pandas(one_table(self._identity, self._tables, name))

    def __iter__(self) -> Iterator[str]:
        return iter(ROW_TYPES)

    def __len__(self) -> int:
        return len(ROW_TYPES)


def add_layers(inputs: LayerInputs) -> RunLayers:
    entry, job = inputs.entry, inputs.answered.questions.loaded.job
    refs, made = entry.valid_layers(), dict[str, LayerResult]()
    problems, scout_rows = list[LayerProblem](), list[ResultRow]()
    for chosen in (*job.asked_layers, *default_layers_due(job, entry)):
        name, attempt = chosen.layer.name, attempt_layer(chosen.layer, inputs)
        output = _with_problems(chosen.layer, attempt.output)
        problems += (LayerProblem(p.code, name, p.detail) for p in output.result.problems)
        scout_rows += attempt.scout_rows
        # A layer that fails keeps what it made of this run before.
        if not (output.result.error and name in refs):
            made[name] = output.result
            refs[name] = _save(chosen, output, attempt.read_frames, inputs)
    for name, ref in entry.layers.items():
        if not (ref.default or entry.diagnostic or (name in refs and not refs[name].default)):
            detail = "The log, the Spec or the labels that it was made from have changed."
            problems.append(LayerProblem(Code.LAYER_SET_ASIDE, name, detail))
    # The user's own come first, and the bundled ones in their usual order.
    order = sorted(
        refs, key=lambda name: BUNDLED_LAYERS.index(name) if name in BUNDLED_LAYERS else -1
    )
    results = [made.get(name) or inputs.store.layer(entry.slug, refs[name].key) for name in order]
    entry = entry.model_copy(update={"layers": {name: refs[name] for name in order}})
    return RunLayers(entry, results, problems, scout_rows)


def attempt_layer(layer: Layer, inputs: LayerInputs) -> LayerAttempt:
    """Run a layer's scanner and its functions. A failure is in the output, and is not raised."""
    loaded, entry = inputs.answered.questions.loaded, inputs.entry
    if cause := inputs.answered.errors.get(layer.name):
        return LayerAttempt(failed(layer, cause))
    folder, spec = inputs.store.layers / layer.name, loaded.job.written_spec
    context = Context(loaded.run, spec, folder, lambda: _Frames(entry, inputs.analysis))
    context.fresh = loaded.job.fresh
    try:
        rows, answers, scout_rows = _scanner_results(layer, inputs)
        if rows:
            context.results, answers = _in_turn_order(rows, answers, loaded.run)
    except Exception as error:  # It costs this run this layer, and nothing else.
        return LayerAttempt(failed(layer, describe_failure(error)))
    output = evaluate(layer, context, answers if rows else None)
    return LayerAttempt(output, context.read_frames, scout_rows)


def _scanner_results(
    layer: Layer, inputs: LayerInputs
) -> tuple[list[dict[str, Any]], AnswerSet | None, list[ResultRow]]:
    """A layer's rows, the answers behind them if it asks a question, and what Scout is to show."""
    answered, loaded = inputs.answered, inputs.answered.questions.loaded
    if layer.question:
        answers = answered.answers[layer.name]
        rows = answer_rows(answered.questions.of_layers[layer.name], answers)
        value = [answer.model_dump(mode="json") for answer in answers.items]
        return rows, answers, [result_row(loaded.run, layer.name, value)]
    if layer.scanner:
        from transect_site.scout.running import run_scanner  # Scout takes seconds to import.

        results = run_scanner(layer.scanner, loaded.scanner_context(layer.name, inputs.pool))
        return results.table(), None, results.rows
    return [], None, []


def _in_turn_order(
    rows: list[dict[str, Any]], answers: AnswerSet | None, run: Run
) -> tuple[pd.DataFrame, AnswerSet | None]:
    """Sort a scanner's rows by their turns, and give any answers the same order and places."""
    frame = as_frame(rows, run.transcript_id)
    where = places(frame, run) if is_placed(frame) else [None] * len(frame)
    turns: dict[object, int] = {(turn.lane, turn.lane_turn): turn.order for turn in run.turns}
    order = sorted(range(len(rows)), key=lambda row: turns.get(where[row], -1))
    if answers:
        placed = (
            answers.items[row].model_copy(
                update=dict(zip(("lane", "lane_turn"), where[row] or (), strict=False))
            )
            for row in order
        )
        answers = answers.model_copy(update={"items": tuple(placed)})
    return frame.iloc[order].reset_index(drop=True), answers


def _with_problems(layer: Layer, output: LayerOutput) -> LayerOutput:
    """Add what went wrong with its judges. If none of them answered, the layer has failed."""
    place, answers = f"layer {layer.name}", output.result.judging
    problems = (*output.result.problems, *judging_problems(place, answers.calls if answers else ()))
    errors = (problem.detail for problem in problems if problem.code.level == "error")
    if cause := output.result.error or next(errors, None):
        output, problems = failed(layer, cause), (Problem.of(Code.LAYER_FAILED, place, cause),)
    return LayerOutput(output.result.model_copy(update={"problems": problems}), output.labels)


def _save(
    chosen: ChosenLayer, output: LayerOutput, read_frames: bool, inputs: LayerInputs
) -> LayerRef:
    entry, answers = inputs.entry, output.result.judging
    return LayerRef(
        key=inputs.store.save_layer(entry.slug, output.result),
        asked=chosen.asked,
        # With no code to match, a default layer that failed is tried again by the next command.
        code=None if output.result.error and chosen.default else chosen.code,
        default=chosen.default,
        text_key=entry.text_key,
        spec_key=entry.spec_key,
        analysis_key=entry.analysis_key if read_frames else None,
        labels=output.labels,
        judging=LayerJudging(rubric=answers.rubric, settings=answers.settings) if answers else None,
    )
