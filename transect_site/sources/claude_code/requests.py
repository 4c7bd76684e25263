"""The requests that the API made to give one response, and what each used.

`usage.iterations` lists them. The top-level counts sum those of the model that answered, and leave
out an advisor's, a compaction's and those of a model that declined before a fallback.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from transect_site.sources.claude_code.responses import Response
from transect_site.sources.jsonl import Record, get, objects, of_type
from transect_site.sources.rebuilding import not_shown, token_count
from transect_site.sources.usage import Spend, input_size, spend

_ANSWERING = ("message", "fallback_message")


class SideRequest(NamedTuple):
    """A request whose tokens are not included in the turn's own usage."""

    kind: Literal["utility", "compaction"]
    model: str
    spend: Spend
    text: str = ""
    error: str | None = None


class ApiRequests:
    """The request behind a turn, and the side requests that were made before and during it."""

    def __init__(self, response: Response) -> None:
        self._lines, self._blocks = response.lines, response.blocks
        # Each line repeats the usage so far, and only the final one has the iterations.
        usages = (line.usage for line in response.lines)
        used = max(usages, key=lambda u: (len(_iterations(u)), input_size(u) + (_output(u) or 0)))
        self._iterations = _iterations(used)
        answering = of_type(self._iterations, *_ANSWERING)
        self.spend = _spend(used)
        self.context = input_size(answering[-1]) or None if answering else None
        """The input of the last request, where `usage` may sum several."""
        self.asked_model, self.fallback_model = self._models()
        self.before = [*self._compactions(), *self._declined()]
        self.during = [*self._advice(), *self._unknown_kinds()]

    def _models(self) -> tuple[str, str]:
        """The model that was asked, and the one that the API fell back to, if it did."""
        logged = get(self._lines[0].message, "model", str)
        handovers = of_type(self._blocks, "fallback")
        served = [get(block, "to", dict) for block in handovers]
        served += of_type(self._iterations, "fallback_message")
        if not served:
            return logged, ""
        tried = [get(block, "from", dict) for block in handovers]
        tried += of_type(self._iterations, "message")
        asked = get(tried[0], "model", str) if tried else ""
        return asked or logged, get(served[-1], "model", str) or logged

    def _declined(self) -> Iterator[SideRequest]:
        for attempt in of_type(self._iterations, "message") if self.fallback_model else ():
            model = get(attempt, "model", str) or self.asked_model
            # One that declined before any output is mostly not billed, so Inspect omits it too.
            if model != self.fallback_model and _output(attempt):
                error = "The model declined, and another answered."
                yield SideRequest("utility", model, _spend(attempt), error=error)

    def _compactions(self) -> Iterator[SideRequest]:
        counted, blocks = (of_type(of, "compaction") for of in (self._iterations, self._blocks))
        for used, block in zip_longest(counted, blocks, fillvalue=Record()):
            summary = get(block, "content", str)
            error = "No summary was produced." if block and not summary else None
            yield SideRequest("compaction", self.asked_model, _spend(used), summary, error)

    def _advice(self) -> Iterator[SideRequest]:
        advisors = (get(line.record, "advisorModel", str) for line in self._lines)
        advisor = next(filter(None, advisors), "")
        results = [get(b, "content", dict) for b in of_type(self._blocks, "advisor_tool_result")]
        failures = of_type(results, "advisor_tool_result_error")
        answers = [result for result in results if result not in failures]
        counted = of_type(self._iterations, "advisor_message")
        for used, answer in zip_longest(counted, answers, fillvalue=Record()):
            text = get(answer, "text", str) or not_shown("advice")
            yield SideRequest("utility", get(used, "model", str) or advisor, _spend(used), text)
        for failure in failures:
            error = get(failure, "error_code", str) or "failed"
            yield SideRequest("utility", advisor, Spend(), error=error)

    def _unknown_kinds(self) -> Iterator[SideRequest]:
        """Keep the tokens of any kind of iteration that is newer than this reader."""
        for used in self._iterations:
            if get(used, "type", str) not in ("", *_ANSWERING, "advisor_message", "compaction"):
                yield SideRequest("utility", get(used, "model", str), _spend(used))


def has_final_usage(response: Response) -> bool:
    """Whether the response's final usage was logged.

    It comes with the reason for stopping, often after the last line is written. Some versions log
    no reason, but the output count changes only at the end, so a change shows it too.
    """
    outputs = {_output(line.usage) for line in response.lines} - {None}
    stopped = any(line.stop_reason for line in response.lines)
    return len(outputs) > 1 or (stopped and bool(outputs))


def _iterations(used: Record) -> list[Record]:
    return objects(used.get("iterations"))


def _output(used: Record) -> int | None:
    return token_count(used.get("output_tokens"))


def _spend(used: Record) -> Spend:
    """What a request used. Anthropic logs no total, so that is the sum of its counts."""
    given, output = token_count(used.get("input_tokens")), _output(used)
    read = token_count(used.get("cache_read_input_tokens"))
    written = token_count(used.get("cache_creation_input_tokens"))
    logged = [number for number in (given, output, read, written) if number is not None]
    total = sum(logged) if logged else None
    return spend(given, output, cache_read=read, cache_write=written, total=total)
