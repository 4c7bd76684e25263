"""The requests that the API made to give one response, and what each used.

`usage.iterations` lists them. The top-level counts sum those of the model that answered, and leave
out an advisor's, a compaction's and those of a model that declined before a fallback.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from inspect_ai.model import ModelUsage, StopReason

from transect_site.sources.claude_code.lines import blocks_of, get
from transect_site.sources.claude_code.responses import Response
from transect_site.sources.claude_code.usage import counts_in, input_size, usage_in
from transect_site.sources.jsonl import Record
from transect_site.sources.rebuilding import not_shown
from transect_site.sources.stop_reasons import stop_reason

_ANSWERING = ("message", "fallback_message")


@dataclass(frozen=True)
class SideRequest:
    """A request that is no part of the turn's own usage."""

    origin: Literal["helper", "compaction"]
    model: str
    usage: ModelUsage | None
    text: str = ""
    error: str | None = None


@dataclass(frozen=True)
class Requests:
    """One response's turn, and the requests that were made before it and during it."""

    asked_model: str
    fallback_model: str
    """Empty unless another model answered."""
    usage: ModelUsage | None
    context: int | None
    """The input of the last request, where `usage` may sum several."""
    stop_reason: StopReason
    before: list[SideRequest]
    during: list[SideRequest]


def requests_of(response: Response) -> Requests:
    used = _fullest_usage(response)
    iterations = _iterations(used)
    answering = _of_type(iterations, *_ANSWERING)
    asked, fallback = _models(response, iterations)
    stops = [line.stop_reason for line in response.lines if line.stop_reason]
    return Requests(
        asked_model=asked,
        fallback_model=fallback if fallback != asked else "",
        usage=usage_in(used),
        context=input_size(answering[-1]) or None if answering else None,
        stop_reason=stop_reason(stops[-1]) if stops else "unknown",
        before=[
            *_compactions(response, iterations, asked),
            *_declined(iterations, asked, fallback),
        ],
        during=[*_advice(response, iterations), *_others(iterations)],
    )


def has_final_usage(response: Response) -> bool:
    """The final usage comes with the reason for stopping, often after the last line is written.

    Some versions log no reason. The count of output changes only then, so a rise shows it too.
    """
    outputs = {counts_in(used).get("output_tokens") for used in _usages(response)} - {None}
    stopped = any(line.stop_reason for line in response.lines)
    return len(outputs) > 1 or (stopped and bool(outputs))


def _usages(response: Response) -> list[Record]:
    return [get(line.message, "usage", dict) for line in response.lines]


def _fullest_usage(response: Response) -> Record:
    """Each line repeats the usage so far, and only the final one has the iterations."""
    return max(_usages(response), key=lambda u: (len(_iterations(u)), sum(counts_in(u).values())))


def _iterations(used: Record) -> list[Record]:
    listed = used.get("iterations")
    return blocks_of(listed) if isinstance(listed, list) else []


def _of_type(records: Sequence[Record], *types: str) -> list[Record]:
    return [record for record in records if record.get("type") in types]


def _models(response: Response, iterations: Sequence[Record]) -> tuple[str, str]:
    """The model that was asked, and the one that the API fell back to, if it did."""
    logged = get(response.lines[0].message, "model", str)
    handovers = _of_type(response.blocks, "fallback")
    served = [get(block, "to", dict) for block in handovers]
    served += _of_type(iterations, "fallback_message")
    if not served:
        return logged, ""
    tried = [*(get(block, "from", dict) for block in handovers), *_of_type(iterations, "message")]
    asked = get(tried[0], "model", str) if tried else ""
    return asked or logged, get(served[-1], "model", str) or logged


def _declined(iterations: Sequence[Record], asked: str, fallback: str) -> Iterator[SideRequest]:
    for attempt in _of_type(iterations, "message") if fallback else ():
        model = get(attempt, "model", str) or asked
        # One that declined before any output is mostly not billed, so Inspect leaves it out too.
        if model != fallback and counts_in(attempt).get("output_tokens"):
            error = "The model declined, and another answered."
            yield SideRequest("helper", model, usage_in(attempt), error=error)


def _compactions(
    response: Response, iterations: Sequence[Record], model: str
) -> Iterator[SideRequest]:
    counted, blocks = _of_type(iterations, "compaction"), _of_type(response.blocks, "compaction")
    for used, block in zip_longest(counted, blocks, fillvalue=Record()):
        summary = get(block, "content", str)
        error = "No summary was produced." if block and not summary else None
        yield SideRequest("compaction", model, usage_in(used), summary, error)


def _advice(response: Response, iterations: Sequence[Record]) -> Iterator[SideRequest]:
    advisors = (get(line.record, "advisorModel", str) for line in response.lines)
    advisor = next(filter(None, advisors), "")
    results = [get(b, "content", dict) for b in _of_type(response.blocks, "advisor_tool_result")]
    failures = _of_type(results, "advisor_tool_result_error")
    answers = [result for result in results if result not in failures]
    counted = _of_type(iterations, "advisor_message")
    for used, answer in zip_longest(counted, answers, fillvalue=Record()):
        text = get(answer, "text", str) or not_shown("advice").text
        yield SideRequest("helper", get(used, "model", str) or advisor, usage_in(used), text)
    for failure in failures:
        yield SideRequest(
            "helper", advisor, None, error=get(failure, "error_code", str) or "failed"
        )


def _others(iterations: Sequence[Record]) -> Iterator[SideRequest]:
    """Kinds of iteration that are newer than this reader, so that their tokens are not lost."""
    for used in iterations:
        if get(used, "type", str) not in ("", *_ANSWERING, "advisor_message", "compaction"):
            yield SideRequest("helper", get(used, "model", str), usage_in(used))
