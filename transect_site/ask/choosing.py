"""Which question is meant, and which of the stored runs it is put to."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from transect_site.ask.settings import AskSettings
from transect_site.questions.transcripts.subjects import why_not_failed
from transect_site.spec import Spec, SpecQuestion
from transect_site.spec.questions import bundled_questions, name_key
from transect_site.store.details import ProjectDetails
from transect_site.store.disk import Store
from transect_site.store.records import Entry
from transect_site.support.names import digest, family_slug
from transect_site.support.problems import Code, TransectError
from transect_site.support.text import listing

_UNSAVED = "question"
"""The name of a question that has none yet. No request depends on it."""
_NAME = re.compile(r"(?a)[\w-]+")
_CLAUSE = r"(?:^|[.,:;?!] )\W*"
_YES_OR_NO = re.compile(
    rf"(?i){_CLAUSE}(am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)"
    r"(n['’]t)?\b"
)
_OPEN = re.compile(
    rf"(?i){_CLAUSE}((in|at|for|on|by) )?(what|why|how|which|where|when|who|describe|explain)\b"
)


def is_open(question: str) -> bool:
    """Whether a clause starts like "What" or "Why", and none like "Did" or "Is"."""
    return bool(_OPEN.search(question)) and not _YES_OR_NO.search(question)


def stored_runs(store: Store, family: str | None, among: Collection[str] | None) -> list[Entry]:
    entries = [e for e in store.catalog().in_order() if among is None or e.slug in among]
    if not entries:
        raise TransectError(Code.NO_RUNS, store.root, "It holds no run to ask about.")
    families = {entry.family for entry in entries}
    if family is not None and family_slug(family) not in families:
        detail = f"There is no family {family}, only {listing(families)}."
        raise TransectError(Code.SETTING_INVALID, "family", detail)
    chosen = (entry for entry in entries if family is None or entry.family == family_slug(family))
    return list(map(ProjectDetails(store).applied, chosen))


def family_specs(store: Store, entries: Iterable[Entry]) -> dict[str, Spec]:
    """For each of these runs' families, the newest Spec that any of its runs has."""
    current = store.catalog().current_specs()
    return {
        family: store.spec(current[family]) for family in dict.fromkeys(e.family for e in entries)
    }


def runs_for(question: SpecQuestion, entries: Sequence[Entry], store: Store) -> list[Entry]:
    """The runs that a question applies to and a rate counts, so that no sample is wasted."""
    is_counted, found = False, []
    for entry in entries:
        analysis = store.analysis_as_made(entry.slug, entry.analysis_key)
        if (info := entry.info_of(analysis)).excluded is not None:
            continue
        is_counted = True
        has_outcome = question.runs != "failed" or not why_not_failed(info.success, info)
        if has_outcome and (question.of != "subagent" or analysis.tables.subagents):
            found.append(entry)
    if not is_counted:
        raise TransectError(
            Code.SETTING_INVALID, "question", "Every run is excluded or invalidated."
        )
    if not found:
        needs = ["is known to have failed"] if question.runs == "failed" else []
        needs += ["has a sub-agent"] if question.of == "subagent" else []
        raise TransectError(Code.SETTING_INVALID, "question", f"No run {' and '.join(needs)}.")
    return found


def random_sample(entries: Sequence[Entry], limit: int | None) -> list[Entry]:
    """Always the same runs, and a larger limit only adds to them."""
    drawn = set(sorted((entry.slug for entry in entries), key=digest)[:limit])
    return [entry for entry in entries if entry.slug in drawn]


@dataclass(frozen=True)
class ChosenQuestion:
    question: SpecQuestion
    is_open: bool
    """Whether its answers are yet to be discovered."""


def choose_question(settings: AskSettings, specs: Iterable[Spec]) -> ChosenQuestion:
    """The question that was typed or named, with the keys that were given besides."""
    named = _named(settings.question, specs) if _NAME.fullmatch(settings.question) else None
    fields = named or {"name": _UNSAVED, "ask": settings.question}
    discovers = settings.discover
    if discovers is None:
        discovers = not (named or settings.answers) and is_open(settings.question)
    if discovers and settings.flag:
        detail = "The answers to an open question are not known yet. Flag them in the Spec."
        raise TransectError(Code.SETTING_INVALID, "flag", detail)
    if discovers or settings.answers:
        fields = {key: fields[key] for key in fields.keys() - {"answers", "flag", "match"}}
    fields |= settings.model_dump(include={"answers", "flag", "of", "runs"}, exclude_none=True)
    if settings.save is not None:
        fields["name"] = settings.save
    question = _checked(fields)
    if not question.has_rules and any(member.is_rules for member in settings.judging.members):
        detail = (
            "Rules can answer only a question in the Spec that has `match` rules. Name a model."
        )
        raise TransectError(Code.SETTING_INVALID, "judge", detail)
    return ChosenQuestion(question, discovers)


def _named(name: str, specs: Iterable[Spec]) -> dict[str, Any]:
    saved = {name_key(one.name): one for spec in specs for one in spec.questions}
    if question := saved.get(name_key(name)):
        return question.model_dump(exclude_defaults=True)
    if name_key(name) not in bundled_questions():
        known = listing({*saved, *bundled_questions()})
        detail = f"No question is named {name}, only {known}. Put one of your own in quotes."
        raise TransectError(Code.SETTING_INVALID, "question", detail)
    return SpecQuestion.model_validate(name).model_dump(exclude_defaults=True)


def _checked(fields: dict[str, Any]) -> SpecQuestion:
    try:
        return SpecQuestion.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        key, cause = (*first["loc"], "question")[0], first["msg"].removeprefix("Value error, ")
        detail = f"{cause[0].upper()}{cause[1:]}."
        raise TransectError(
            Code.SETTING_INVALID, "save" if key == "name" else key, detail
        ) from None
