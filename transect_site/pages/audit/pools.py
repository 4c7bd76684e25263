"""Auditing together the runs that were judged alike. A run's own audit is a pool of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from transect_site.measures.tokens import total
from transect_site.pages.audit.judgements import JudgedQuestion, Judgements
from transect_site.reliability.audit import Audit, JudgedItem, audit
from transect_site.reliability.doubts import Doubt, ranked_doubts
from transect_site.reliability.flags import Flag, flags
from transect_site.settings import JudgeSettings
from transect_site.tables.judged import JudgeCall

_MOST_DOUBTS_LISTED = 20


@dataclass(frozen=True)
class QuestionAudit:
    pool: str
    surface: str
    title: str
    noun: str
    settings: JudgeSettings
    audit: Audit
    flags: list[Flag]
    doubts: list[Doubt]
    more_doubts: int


@dataclass(frozen=True)
class JudgeUsage:
    """What one judge was asked for one purpose."""

    model: str
    purpose: str
    calls: int
    failed: int
    cached: int
    input_tokens: int | None
    output_tokens: int | None


class PooledRun(NamedTuple):
    judged: Judgements
    folder: str = ""
    title: str = ""
    """A family's page puts the run's folder before an item's address, and this before its name."""

    def items(self, question: JudgedQuestion) -> list[JudgedItem]:
        """The items that count in an audit. A turn with nothing to show a judge does not."""
        asked = (item for item in question.items if item.basis != "attributed")
        return [item.within(self.folder, self.title) for item in asked]


@dataclass(frozen=True)
class Pool:
    """Runs that were judged under one rubric by one method, and so can be audited together."""

    members: Sequence[PooledRun]

    @classmethod
    def of(cls, judged: Judgements) -> Self:
        return cls([PooledRun(judged)])

    @property
    def settings(self) -> JudgeSettings:
        return self.members[0].judged.settings

    @property
    def layer(self) -> str | None:
        return self.members[0].judged.layer

    @property
    def audited(self) -> bool:
        return self.members[0].judged.audited

    @property
    def calls(self) -> list[JudgeCall]:
        return [call for run in self.members for call in run.judged.calls.values()]

    @property
    def usage(self) -> list[JudgeUsage]:
        groups: dict[tuple[str, str], list[JudgeCall]] = defaultdict(list)
        for call in self.calls:
            groups[call.model, call.purpose].append(call)
        return [_usage(model, purpose, calls) for (model, purpose), calls in groups.items()]

    def audits(self) -> list[QuestionAudit]:
        """One for each question that has any item."""
        if not self.audited:
            return []
        names = dict.fromkeys(name for run in self.members for name in run.judged.questions)
        return [found for name in names if (found := self._audit(name))]

    def _audit(self, name: str) -> QuestionAudit | None:
        asked = [(run, one) for run in self.members if (one := run.judged.questions.get(name))]
        by_run = [run.items(question) for run, question in asked]
        if not any(by_run):
            return None
        run, question = asked[-1]
        reviews = [review for _, one in asked for review in one.reviews]
        items = [item for of_run in by_run for item in of_run]
        found, doubts = audit(items, reviews, list(question.definitions)), ranked_doubts(by_run)
        return QuestionAudit(
            pool=run.judged.pool,
            surface=name,
            title=question.title,
            noun=question.noun,
            settings=self.settings,
            audit=found,
            flags=flags(found, self.settings.regime),
            doubts=doubts[:_MOST_DOUBTS_LISTED],
            more_doubts=len(doubts[_MOST_DOUBTS_LISTED:]),
        )


def _usage(model: str, purpose: str, calls: Sequence[JudgeCall]) -> JudgeUsage:
    return JudgeUsage(
        model,
        purpose,
        calls=len(calls),
        failed=sum(call.status != "ok" for call in calls),
        cached=sum(call.cached for call in calls),
        input_tokens=total(call.input_tokens for call in calls),
        output_tokens=total(call.output_tokens for call in calls),
    )
