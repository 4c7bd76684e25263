"""What judging would cost, worked out without a call."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from transect_site.tables.judged import Purpose

LARGE_CALLS = 500
LARGE_TOKENS = 2_000_000


@dataclass(frozen=True)
class Cost:
    scanner: str
    purpose: Purpose
    """Classifying calls are counted. The others depend on the labels, and so are guessed."""
    judge: str
    calls: int
    input_tokens: int
    output_tokens: int


def summed(costs: Iterable[Cost]) -> list[Cost]:
    """One line for each scanner, purpose and judge."""
    lines: dict[tuple[str, str, str], Cost] = {}
    for cost in costs:
        key = cost.scanner, cost.purpose, cost.judge
        if before := lines.get(key):
            cost = replace(
                cost,
                calls=before.calls + cost.calls,
                input_tokens=before.input_tokens + cost.input_tokens,
                output_tokens=before.output_tokens + cost.output_tokens,
            )
        lines[key] = cost
    return list(lines.values())


def is_large(costs: list[Cost]) -> bool:
    calls = sum(cost.calls for cost in costs)
    return calls > LARGE_CALLS or sum(cost.input_tokens for cost in costs) > LARGE_TOKENS
