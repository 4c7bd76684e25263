"""What a run's judge calls add up to: their failures as problems, and the tokens that they used."""

from collections import Counter
from collections.abc import Iterator, Sequence

from transect_site.run import Usage
from transect_site.support.problems import Code, Problem
from transect_site.support.text import count
from transect_site.tables.judged import JudgeCall

_FAULTS = {
    "refusal": ("refusal",),
    "no_answer": ("unusable reply", "unusable replies"),
    "error": ("error",),
}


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


def usage_by_model(calls: Sequence[JudgeCall]) -> dict[str, Usage]:
    """A reply that was kept from an earlier command used nothing in this one."""
    given, written = Counter[str](), Counter[str]()
    for call in calls:
        if not call.cached and call.input_tokens is not None:
            given[call.model] += call.input_tokens
            written[call.model] += call.output_tokens or 0
    return {
        model: Usage(input_tokens=n, output_tokens=written[model], total_tokens=n + written[model])
        for model, n in given.items()
    }
