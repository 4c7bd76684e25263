"""What happens before money is spent: counting the judges' calls, and trying each layer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from transect_site.analysis.asking import RunAnswers, answer_all, questions_about
from transect_site.analysis.jobs import Job
from transect_site.analysis.layers import LayerInputs, attempt_layer
from transect_site.analysis.loading import LoadedRun, load_runs
from transect_site.analysis.one_run import RunSetup, new_analysis
from transect_site.judging.estimate import Cost, summed
from transect_site.layers.evaluation import LayerOutput
from transect_site.layers.layer import Layer
from transect_site.questions.asking import estimate, made_up_answers
from transect_site.settings import RULES, JudgeSettings
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.progress import Progress

_LOG_BYTES_KEPT = 16 * 2**20
"""Runs stay in memory up to this much of their logs. Any others are loaded again to be judged."""
_RUNS_TRIED = 3


@dataclass
class JudgingEstimate:
    costs: list[Cost] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """Of the runs that could not be read."""
    loaded: dict[str, LoadedRun] = field(default_factory=dict)
    """By slug."""

    @property
    def calls(self) -> int:
        return sum(cost.calls for cost in self.costs)


def estimate_costs(jobs: Sequence[Job], setup: RunSetup, progress: Progress) -> JudgingEstimate:
    found, size = JudgingEstimate(), 0
    for done, loaded in enumerate(load_runs(jobs, setup.store, {}, save=not setup.dry_run), 1):
        progress("Reading runs", done, len(jobs))
        if not isinstance(loaded, LoadedRun):
            found.problems.append(loaded.problem)
            continue
        for question in questions_about(loaded, setup.pool).every:
            found.costs += estimate(question, loaded.job.entry.generation)
        if (size := size + loaded.job.size) <= _LOG_BYTES_KEPT or not found.loaded:
            found.loaded[loaded.job.entry.slug] = loaded
    return replace(found, costs=summed(found.costs))


def rehearse_layers(jobs: Sequence[Job], setup: RunSetup, loaded: Mapping[str, LoadedRun]) -> None:
    """Run each layer that was asked for on made-up labels, and raise if it cannot work."""
    for layers in dict.fromkeys(job.asked_layers for job in jobs if job.asked_layers):
        tried = [job for job in jobs if job.asked_layers is layers][:_RUNS_TRIED]
        runs = (one for one in load_runs(tried, setup.store, loaded) if isinstance(one, LoadedRun))
        inputs = [_made_up_inputs(one, setup) for one in runs]
        for chosen in layers if inputs else ():
            _require_working(chosen.layer, (attempt_layer(chosen.layer, i).output for i in inputs))


def _made_up_inputs(loaded: LoadedRun, setup: RunSetup) -> LayerInputs:
    """Phases and roles come from the Spec's rules, and a layer's own labels are dealt in turn."""
    job = loaded.job
    rules = job.entry.judging and JudgeSettings(judge_models=(RULES,))
    entry = job.entry.model_copy(update={"judging": rules})
    by_rules = replace(job, entry=entry, needs_analysis=True, asked_layers=())
    (of_spec,) = answer_all([questions_about(replace(loaded, job=by_rules), setup.pool)])
    questions = questions_about(replace(loaded, job=replace(job, scrambles=False)), setup.pool)
    answers = {name: made_up_answers(question) for name, question in questions.of_layers.items()}
    answered = RunAnswers(questions, answers, errors=questions.layer_errors)
    return LayerInputs(answered, entry, new_analysis(of_spec, setup.scan), setup.store, setup.pool)


def _require_working(layer: Layer, attempts: Iterator[LayerOutput]) -> None:
    """One run's failure is that run's, but a layer that cannot show a row anywhere is wrong."""
    tried = []
    for output in attempts:
        if any(table.size for table in output.result.tables):
            return
        tried.append(output)
    mistakes = [output for output in tried if output.is_mistake]
    if mistakes or all(output.result.error for output in tried):
        cause = (mistakes or tried)[0].result.error or ""
        raise TransectError(Code.LAYER_INVALID, f"layer {layer.name}", cause)
