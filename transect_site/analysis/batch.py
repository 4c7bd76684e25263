"""Runs that share a Spec and judges, and so are scanned together."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_scout import Scanner, TranscriptInfo

from transect_site.analysis.jobs import Job
from transect_site.judging.estimate import Cost
from transect_site.judging.judges import Judges
from transect_site.judging.replies import Replies
from transect_site.judging.rules import rule_matches
from transect_site.measures.compactions import context_flush
from transect_site.measures.interventions import human_intervention
from transect_site.measures.lanes import token_timeline
from transect_site.measures.overview import eval_setup
from transect_site.problems import Code, Problem
from transect_site.run import Run
from transect_site.scout.running import Scanned, info_of, scan_runs
from transect_site.scout.scanners import check_can_judge, costs, judged_scanners
from transect_site.settings import RULES, JudgeSettings
from transect_site.spec import Spec
from transect_site.spec.matches import RuleMatches
from transect_site.store.disk import Store
from transect_site.store.records import Analysis, Entry
from transect_site.support.names import digest
from transect_site.support.text import count
from transect_site.tables.judged import JudgeCall
from transect_site.tables.run_tables import Identity, Tables

_RUNS_AT_ONCE = 2
_FAULTS = {
    "refusal": ("refusal",),
    "no_answer": ("unusable reply", "unusable replies"),
    "error": ("error",),
}


@dataclass(frozen=True)
class _Waiting:
    """A job whose `Run` has been read, with the little of it that is needed later."""

    job: Job
    info: TranscriptInfo
    problems: list[Problem]
    rule_matches: RuleMatches


class Batch:
    def __init__(
        self, like: Job, store: Store, models: dict[str, Any], on_call: Callable[[], None]
    ) -> None:
        self._spec, self._store = like.spec, store
        self._name = "diagnostic" if like.entry.diagnostic else "transect"
        self._waiting: dict[str, _Waiting] = {}
        self._generations: dict[str, int] = {}
        self.costs: list[Cost] = []
        self._judges = like.entry.judging and Judges(
            like.entry.judging, Replies(store.replies, self._generations), models, on_call
        )

    def check(self, for_layers: bool) -> None:
        """Refuse judges that cannot do their work, unless their work is only a layer's."""
        has_categories = self._spec.phases or self._spec.subagent_labels
        if self._judges and (has_categories or not for_layers):
            check_can_judge(self._spec, self._judges)

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, job: Job, run: Run) -> None:
        info = info_of(run, job.entry.source.path)
        by_rules = self._judges and any(m.is_rules for m in self._judges.settings.members)
        matches = rule_matches(run, self._spec) if by_rules else {}
        self._waiting[run.transcript_id] = _Waiting(job, info, _run_problems(job, run), matches)
        self._generations[run.transcript_id] = job.entry.generation
        if self._judges:
            self.costs += costs(run, self._spec, self._judges)

    def scan(self, on_run: Callable[[], None]) -> Iterator[tuple[Job, Analysis]]:
        """Scan the runs, which must be in the store, and store each one's analysis."""

        def load(transcript_id: str) -> Run:
            on_run()
            entry = self._waiting[transcript_id].job.entry
            return self._store.run(entry.slug, entry.text)

        scanners, at_once = _structural(self._spec), _RUNS_AT_ONCE
        if self._judges:
            scanners |= judged_scanners(self._spec, self._judges)
            # A member's chunks go one after another, so it takes several runs to fill the line.
            at_once = (
                self._judges.settings.max_connections if self._judges.settings.models else at_once
            )
        self._store.save_spec(self._spec)
        infos = [waiting.info for waiting in self._waiting.values()]
        for scanned in scan_runs(scanners, infos, load, self._store.scans, at_once, self._name):
            waiting = self._waiting[scanned.transcript_id]
            analysis = _analysis(waiting, scanned)
            self._store.save_analysis(analysis)
            yield waiting.job, analysis


def _structural(spec: Spec) -> dict[str, Scanner[Any]]:
    return {
        "token_timeline": token_timeline(),
        "context_flush": context_flush(),
        "human_intervention": human_intervention(),
        "eval_setup": eval_setup(spec.outcome),
    }


def rough_tables(job: Job, run: Run, folder: Path) -> tuple[Identity, Tables]:
    """Tables to try a layer on, with any labels from the Spec's rules instead of the judges."""
    scanners = _structural(job.spec)
    if job.entry.judging:
        rules = Judges(JudgeSettings(judge_models=(RULES,)), Replies(None))
        scanners |= judged_scanners(job.spec, rules)
    (scanned,) = scan_runs(scanners, [info_of(run, "")], lambda _: run, folder, 1)
    return _identity(job.entry, scanned), scanned.tables


def _identity(entry: Entry, scanned: Scanned) -> Identity:
    return Identity(
        run=entry.slug,
        transcript_id=scanned.transcript_id,
        sample_id=entry.sample_id,
        epoch=entry.epoch,
        scan_id=scanned.scan.id,
    )


def _run_problems(job: Job, run: Run) -> list[Problem]:
    problems = [problem.model_copy(update={"place": job.entry.place}) for problem in run.problems]
    rule, scorers = job.spec.outcome, [score.scorer for score in run.scores]
    if rule and scorers and rule.scorer not in scorers:
        detail = f"It has no scorer {rule.scorer}, only {', '.join(scorers)}."
        problems.append(Problem.of(Code.SCORER_UNKNOWN, job.entry.place, detail))
    return problems


def judging_problems(place: str, calls: Sequence[JudgeCall]) -> Iterator[Problem]:
    for model in sorted({call.model for call in calls if call.without_schema}):
        yield Problem.of(Code.SCHEMA_REFUSED, model, "It refused the replies' JSON schema.")
    bad = [call for call in calls if call.status != "ok"]
    if not bad:
        return
    faults = Counter(call.status for call in bad)
    kinds = ", ".join(count(n, *_FAULTS[status]) for status, n in faults.items())
    if any(call.status == "ok" and call.purpose == "classify" for call in calls):
        detail = f"Of {count(len(calls), 'judge call')}, {len(bad):,} failed: {kinds}."
        if error := next((call for call in bad if call.status == "error"), None):
            detail += f" The first error, from {error.model}: {error.problem}"
        yield Problem.of(Code.JUDGE_CALLS_FAILED, place, detail)
    elif any(call.purpose == "classify" for call in calls):
        detail = f"No judge call succeeded: {kinds}. The first, to {bad[0].model}: {bad[0].problem}"
        yield Problem.of(Code.JUDGING_FAILED, place, detail)
    else:
        yield Problem.of(Code.JUDGE_CALLS_FAILED, place, f"The verifier's calls gave {kinds}.")


def _analysis(waiting: _Waiting, scanned: Scanned) -> Analysis:
    entry = waiting.job.entry
    problems = [*waiting.problems, *judging_problems(entry.place, scanned.tables.judge_calls)]
    problems += [
        Problem.of(Code.SCANNER_FAILED, entry.place, f"{scanner.name} failed: {scanner.error}")
        for scanner in scanned.scanners
        if scanner.error is not None
    ]
    # What a second try could improve is kept under a key that no later command looks up.
    unfinished = any(problem.code.level == "error" for problem in problems) or any(
        call.status == "error" for call in scanned.tables.judge_calls
    )
    return Analysis(
        id=digest(entry.analysis, scanned.scan.id) if unfinished else entry.analysis,
        identity=_identity(entry, scanned),
        text=entry.text,
        spec=entry.spec,
        judging=entry.judging,
        generation=entry.generation,
        diagnostic=entry.diagnostic,
        scan=scanned.scan,
        scanners=scanned.scanners,
        tables=scanned.tables,
        rule_matches=waiting.rule_matches,
        problems=tuple(problems),
    )
