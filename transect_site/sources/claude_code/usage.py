"""Anthropic's counts of tokens, as Inspect's."""

from inspect_ai.model import ModelUsage

from transect_site.sources.jsonl import Record
from transect_site.sources.rebuilding import token_count, usage

_COUNTS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "input_tokens_cache_read": "cache_read_input_tokens",
    "input_tokens_cache_write": "cache_creation_input_tokens",
}


def counts_in(used: Record) -> dict[str, int]:
    """The counts that a `usage` or one of its iterations has, under Inspect's names."""
    counts = {name: token_count(used.get(key)) for name, key in _COUNTS.items()}
    return {name: number for name, number in counts.items() if number is not None}


def usage_in(used: Record) -> ModelUsage | None:
    counts = counts_in(used)
    return usage(total_tokens=sum(counts.values()), **counts) if counts else None


def input_size(used: Record) -> int:
    """All the input, cached or not. It is 0 where that was not logged."""
    return sum(number for name, number in counts_in(used).items() if name != "output_tokens")
