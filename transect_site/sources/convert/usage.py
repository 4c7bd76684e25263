"""Reading a call's usage, and noticing where a provider counted it another way."""

from inspect_ai.event import ModelEvent

from transect_site.run import Usage


def usage_of(event: ModelEvent) -> Usage:
    logged = event.output.usage
    return Usage(**{name: getattr(logged, name, None) for name in Usage.model_fields})


def cache_in_input(usage: Usage, model: str) -> bool:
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
