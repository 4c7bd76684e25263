"""Reading a call's usage, and noticing where a provider counted it another way."""

import math
from typing import Any

from inspect_ai.event import ModelEvent

from transect_site.run import Usage


def usage_fields(event: ModelEvent) -> dict[str, Any]:
    """The fields of a `Call` that say what it used."""
    logged = event.output.usage
    usage = Usage(**{name: getattr(logged, name, None) for name in Usage.model_fields})
    cost = logged.total_cost if logged else None
    cached_inside = _cache_in_input(usage, event.model)
    return {
        "usage": usage,
        "cache_in_input": cached_inside,
        "reasoning_outside_output": _reasoning_outside_output(usage, cached_inside),
        "context_tokens": event.output.input_context_tokens,
        "cost": cost if cost is not None and math.isfinite(cost) else None,
    }


def _reasoning_outside_output(usage: Usage, cached_inside: bool) -> bool:
    """Whether the logged total is reached only by adding reasoning, as xAI's and Google's are."""
    read = 0 if cached_inside else usage.input_tokens_cache_read
    parts = (usage.input_tokens, usage.output_tokens, read, usage.input_tokens_cache_write)
    reasoning = usage.reasoning_tokens or 0
    return reasoning > 0 and usage.total_tokens == sum(part or 0 for part in parts) + reasoning


def _cache_in_input(usage: Usage, model: str) -> bool:
    """Whether cache reads are inside `input_tokens`, as some were until Inspect 0.3.208.

    Then the total is reached without adding them. Anthropic's never were, but its oldest totals
    leave the cache out too, so its calls, known by name or by cache writes, are exempt.
    """
    read, given = usage.input_tokens_cache_read or 0, usage.input_tokens or 0
    if not 0 < read <= given or usage.input_tokens_cache_write or model.startswith("anthropic/"):
        return False
    uncached = given + (usage.output_tokens or 0)
    # Google's totals also count reasoning apart from output.
    totals = {uncached, uncached + (usage.reasoning_tokens or 0)} - {uncached + read}
    return usage.total_tokens in totals
