"""`cohort_llm_scanner`: a question of the user's, put to the same judges as the built-in ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

from inspect_ai.model import Model
from inspect_scout import Loader, Result, Scanner, scanner
from pydantic import ValidationError

from transect_site.judging.judges import Judges, Session
from transect_site.problems import Code, TransectError
from transect_site.questions.items import Item, Panel, Task
from transect_site.scout.context import BENCH, Bench
from transect_site.scout.definitions import definitions
from transect_site.scout.loaders import reasoning_turns, window_of
from transect_site.scout.scanners import LEAST_ROOM_BYTES, own_replies
from transect_site.settings import JudgeSettings
from transect_site.spec import Category, Spec
from transect_site.spec.vocabulary import Vocabulary
from transect_site.support.names import MAIN, digest, turn_name
from transect_site.tables.judged import Decided
from transect_site.tables.layers import JudgedItem, Judging

NAME = "cohort_llm_scanner"
JUDGING, ITEM = "transect_judging", "transect_item"
"""Keys of a result's metadata. A window's first result holds what its items share."""

_TURNS_IN_A_BATCH = 20


@dataclass(eq=False)
class Cohort:
    question: str
    categories: tuple[Category, ...]
    batch: bool
    judge_models: Any
    settings: dict[str, Any]
    cache: bool | str | PathLike[str]
    _alone: dict[object, Judges] = field(default_factory=dict)

    def task(self, surface: str) -> Task:
        return Task(self.question, Vocabulary(surface, self.categories, frozenset()), self.batch)

    def judges(self, bench: Bench | None) -> Judges:
        """Settle who judges, and refuse what could only waste calls or give empty labels."""
        made = bench.judges if bench else self._alone
        if self in made:
            return made[self]
        place = f"layer {bench.layer}" if bench else NAME
        if self.judge_models:
            settings, given = JudgeSettings.with_models(self.judge_models, **self.settings)
        elif bench and bench.judging:
            chosen = bench.judging.model_dump(exclude_defaults=True) | self.settings
            settings, given = JudgeSettings.checked(**chosen), dict(bench.models)
        else:
            detail = "It needs a judge: pass `--judge`, or give its scanner `judge_models`."
            raise TransectError(Code.LAYER_INVALID, place, detail)
        judges = Judges(settings, bench.replies if bench else own_replies(self.cache), given)
        judges.on_call = bench.on_call if bench else judges.on_call
        if any(m.is_rules for m in settings.members) and not any(c.match for c in self.categories):
            detail = "To be judged by rules, its categories need `match` rules."
            raise TransectError(Code.LAYER_INVALID, place, detail)
        left = self.task(place).room(judges.window)
        if left is not None and left < LEAST_ROOM_BYTES:
            detail = f"Its definitions leave no room in a window of {judges.window:,} tokens."
            raise TransectError(Code.RUBRIC_TOO_LONG, place, detail)
        return made.setdefault(self, judges)

    async def scan(self, given: Any) -> list[Result]:
        bench, window = BENCH.get(), window_of(given, self.batch)
        window = replace(window, items=[_named(item, n) for n, item in enumerate(window.items)])
        task, judges = self.task(bench.layer if bench else NAME), self.judges(bench)
        session = Session(judges, getattr(given, "transcript_id", ""))
        panel = Panel(session, task, window)
        if bench and bench.trial:
            bench.costs += panel.costs(bench.layer)
        judged = panel.stand_ins() if bench and bench.trial else await panel.judge()
        shared = Judging(
            rubric=digest(self.question, [c.model_dump(mode="json") for c in self.categories]),
            question=self.question,
            definitions=definitions(task.vocabulary),
            settings=judges.settings,
            calls=session.calls,
        )
        return [
            _result(item, found, None if number else shared)
            for number, (item, found) in enumerate(zip(window.items, judged, strict=True))
        ]


def _named(item: Item, number: int) -> Item:
    turn = item.fields.get("lane_turn", item.fields.get("turn"))
    where = None if turn is None else turn_name(item.fields.get("lane", MAIN), turn)
    return replace(item, name=item.name or where or f"item {number}")


def _result(item: Item, found: JudgedItem, shared: Judging | None) -> Result:
    facts = found.model_dump(include={*Decided.model_fields, "status"} - {"digest"})
    record = {ITEM: found.model_dump(mode="json")}
    record |= {JUDGING: shared.model_dump(mode="json")} if shared else {}
    reasons = [vote.explanation for vote in found.votes if vote.label == found.label]
    reasons += [found.review.explanation] if found.review else []
    return Result(
        value=found.label,
        label=found.label,
        explanation=reasons[-1 if found.label_source == "verifier" else 0],
        metadata={**item.fields, **facts, **record},
    )


def cohort_llm_scanner(
    question: str,
    answer: Sequence[str | Mapping[str, Any] | Category] | Mapping[str, str],
    judge_models: str | Model | Sequence[str | Model] | None = None,
    *,
    batch: bool = False,
    loader: Loader[Any] | None = None,
    cache: bool | str | PathLike[str] = True,
    **settings: Any,
) -> Scanner[Any]:
    """A scanner that has judges give each item one label, with a result for each item.

    Args:
        question: What the judges are asked about each item.
        answer: The labels: bare, with their definitions, or as a Spec's categories with `match`
            rules. None is added, so include one for what fits nothing.
        judge_models: Its judges. By default, those of the command, with their settings.
        batch: Whether a member answers for all of a window's items in one call.
        loader: Gives the items. By default `reasoning_turns`, in windows of 20 with `batch`.
        cache: As for `decision_phases`. A layer's replies are always kept in the store.
        **settings: Any other judging setting, such as `k_rolls` or `verify`.
    """
    if judge_models:
        JudgeSettings.with_models(judge_models, **settings)
    cohort = Cohort(question, _categories(answer), batch, judge_models, settings, cache)

    @scanner(loader=loader or reasoning_turns(_TURNS_IN_A_BATCH if batch else 1), name=NAME)
    def judge() -> Scanner[Any]:
        async def scan(given):  # type: ignore[no-untyped-def]  # Scout would check a type.
            return await cohort.scan(given)

        scan.cohort = cohort  # type: ignore[attr-defined]
        return scan

    return judge()


def _categories(answer: Any) -> tuple[Category, ...]:
    if isinstance(answer, Mapping):
        answer = [{"label": label, "description": text} for label, text in answer.items()]
    try:
        # A Spec's roles are a plain vocabulary, with all the checks on one.
        categories = Spec.model_validate({"subagent_labels": answer}).subagent_labels
    except ValidationError as error:
        first = error.errors()[0]
        where = ", ".join(f"item {s + 1}" if isinstance(s, int) else s for s in first["loc"][1:])
        detail = f"{where or 'Its labels'}: {first['msg'].removeprefix('Value error, ')}."
        raise TransectError(Code.LAYER_INVALID, "a vocabulary", detail) from None
    if len(categories) < 2:
        raise TransectError(Code.LAYER_INVALID, "a vocabulary", "It needs at least two labels.")
    return categories


def cohort_of(scan: Any) -> Cohort | None:
    """What a scanner asks of judges, if `cohort_llm_scanner` made it."""
    return getattr(scan, "cohort", None)
