"""One `ask`, as a list of stages: choose, estimate, discover, answer and save."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

from anyio.from_thread import start_blocking_portal

from transect_site.ask import choosing
from transect_site.ask.answering import StoredRuns, as_step, is_complete
from transect_site.ask.discovery import Discovery
from transect_site.ask.recording import stored_answers
from transect_site.ask.redaction import AnsweredRun, redacted
from transect_site.ask.results import AskResults
from transect_site.ask.saving import Destination
from transect_site.ask.settings import AskSettings
from transect_site.judging.estimate import Cost
from transect_site.judging.failures import judging_problems
from transect_site.judging.judges import JudgePool, Judges, connect
from transect_site.judging.replies import Replies
from transect_site.project import Project
from transect_site.site.configuration import redaction_settings
from transect_site.spec import Spec, SpecQuestion
from transect_site.store.disk import Store
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.progress import Progress, counting, silent
from transect_site.support.text import listing

_CODES = {
    Code.JUDGING_FAILED: Code.QUESTION_UNANSWERED,
    Code.JUDGE_CALLS_FAILED: Code.ANSWERS_MISSING,
}
"""An analysis's own codes would send the user to an audit page that does not have these calls."""


def ask_runs(
    project: Project,
    settings: AskSettings,
    among: Collection[str] | None = None,
    progress: Progress = silent,
    confirm: Callable[[list[Cost]], None] = lambda costs: None,
) -> AskResults:
    """Put a question to a project's runs. Unless it is saved, only the judges' replies are kept.

    `confirm` hears what it would cost before any call is made, and may raise to stop it.
    """
    store = project.require_store()
    with nullcontext() if settings.dry_run else store.locked():
        entries = choosing.stored_runs(store, settings.family, among)
        specs = choosing.family_specs(store, entries)
        chosen = choosing.choose_question(settings, specs.values())
        question, destination = chosen.question, None
        if settings.save is not None:
            destination = Destination.of(project, entries[0], _only(specs), settings.spec)
            destination.check(question, chosen.is_open)
            entries = [entry for entry in entries if entry.spec_key == destination.spec.hash]
        eligible = choosing.runs_for(question, entries, store)
        runs = StoredRuns(store, choosing.random_sample(eligible, settings.limit), specs)
        judges, redaction = _judges(store, settings), redaction_settings(project)
        runs.check(question, judges)

        # The judges get a thread of their own, since a notebook's has an event loop already.
        with start_blocking_portal() as portal:
            discovery = Discovery(question, runs, judges, redaction)
            if chosen.is_open:
                costs = portal.call(discovery.costs)
            else:
                costs = as_step(portal.call(runs.costs, question, judges), question.name)
            if settings.dry_run:
                return AskResults(question, [], len(eligible), costs)
            confirm(costs)
            judges.pool.on_call = counting(progress, "Judging", sum(cost.calls for cost in costs))
            if chosen.is_open:
                question = portal.call(discovery.categorised)
                runs.check(question, judges)
                if destination:
                    destination.check(question, is_open=False)
            answers = portal.call(runs.answers, question, judges)

        shown = list(redacted(answers, store, redaction))
        problems = [*_problems(shown), *Door(store, redaction).details_problems]
        results = AskResults(question, shown, len(eligible), costs, chosen.is_open, problems)
        if destination is None or any(problem.code.level == "error" for problem in problems):
            return results
        saved = destination.save(question, answers)
        return replace(results, saved=saved, unanswered=_unanswered(store, eligible, question))


def _only(specs: dict[str, Spec]) -> Spec:
    if len(specs) > 1:
        detail = f"A question is saved in one family's Spec. Choose from {listing(specs)}."
        raise TransectError(Code.SETTING_INVALID, "family", detail)
    return next(iter(specs.values()))


def _judges(store: Store, settings: AskSettings) -> Judges:
    models = settings.models if settings.dry_run else connect(settings.judging, settings.models)
    return JudgePool(Replies(store.replies), models).judges(settings.judging)


def _problems(runs: Sequence[AnsweredRun]) -> Iterator[Problem]:
    for problem in judging_problems("question", [c for run in runs for c in run.answers.calls]):
        yield problem.model_copy(update={"code": _CODES.get(problem.code, problem.code)})


def _unanswered(store: Store, entries: Sequence[Entry], question: SpecQuestion) -> int:
    """The runs for which the same judges would still be called."""
    now = store.catalog().runs
    found = (stored_answers(store, now[entry.slug], question.name) for entry in entries)
    return sum(not (answers and is_complete(answers) and answers.was_asked) for answers in found)
