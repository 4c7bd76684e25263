"""Small conversions from what a log holds to our types and Inspect's."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
    StopReason,
)

from transect_site.run import Usage
from transect_site.sources.base import NO_TIME, Candidate
from transect_site.support.names import run_slug

MOST_TOKENS = 2**32
"""A larger count is taken for damage. A run's sums then fit a table's 64-bit columns."""
UNKNOWN_MODEL = "unknown"
_STOP_REASONS: dict[str, StopReason] = {
    # Anthropic
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "max_tokens",
    "model_context_window_exceeded": "model_length",
    "refusal": "content_filter",
    # OpenAI
    "stop": "stop",
    "tool_calls": "tool_calls",
    "length": "max_tokens",
    "content_filter": "content_filter",
    # OpenClaw and Pi, which also use `stop` and `length`
    "toolUse": "tool_calls",
}


def single_run(family: str, sample_id: str, origin: str, **fields: Any) -> Candidate:
    """List the run of a log that has no epochs. `fields` are the rest of a `Candidate`'s."""
    return Candidate(run_slug(sample_id, 1, origin), origin, family, sample_id, 1, **fields)


def names_of(format: str, run: Candidate) -> dict[str, Any]:
    """The arguments of `RunBuilder.build` that give a run the names under which it was listed."""
    return {
        "identity": run.origin,
        "transcript_id": f"{format}-{run.origin}",
        "sample_id": run.sample_id,
        "epoch": run.epoch,
    }


def model_call(
    told: Sequence[ChatMessage],
    reply: ChatMessageAssistant,
    model: str | None,
    usage: ModelUsage | None = None,
    *,
    stop_reason: StopReason = "unknown",
    context: int | None = None,
    **fields: Any,
) -> ModelEvent:
    """Make the event of a finished call to a model.

    `told` holds only the messages that are new since the agent's last call. `context` is the size
    of the input, for a call whose `usage` sums several requests.
    """
    output = ModelOutput(
        model=model or UNKNOWN_MODEL,
        choices=[ChatCompletionChoice(message=reply, stop_reason=stop_reason)],
        usage=usage,
        input_context_tokens=context,
    )
    return model_event(told, output, **fields)


def model_event(told: Sequence[ChatMessage], output: ModelOutput, **fields: Any) -> ModelEvent:
    fields.setdefault("origin", "agent")
    return ModelEvent(
        model=output.model,
        input=list(told),
        tools=[],
        tool_choice="auto",
        config=GenerateConfig(),
        output=output,
        **fields,
    )


def usage(**counts: float | None) -> ModelUsage:
    """Make a `ModelUsage` without validation, so that an absent count stays None instead of 0."""
    return ModelUsage.model_construct(None, **dict.fromkeys(Usage.model_fields) | counts)


def token_count(value: Any) -> int | None:
    """The value as a count, or None if it is not one. Tables with gaps write 12 as 12.0."""
    is_count = type(value) in (int, float) and 0 <= value < MOST_TOKENS and value == int(value)
    return int(value) if is_count else None


def not_shown(kind: object) -> str:
    """What stands in a transcript for a part of a message that is neither text nor an image."""
    return f"[{kind or 'content'}, not shown]"


def iso_time(written: object) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(str(written))
        if time.year > NO_TIME.year:  # Some languages write an unset time as year 1, or 1970.
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def tool_arguments(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {} if value is None else {"input": value}


def stop_reason(logged: object) -> StopReason:
    """Translate a provider's or a harness's reason for stopping into Inspect's."""
    return _STOP_REASONS.get(str(logged), "unknown")
