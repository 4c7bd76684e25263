"""Making a `Recording` for a format that is not Inspect's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from inspect_ai.event import Event, ModelEvent
from inspect_ai.model import (
    ChatCompletionChoice,
    ChatMessage,
    ChatMessageAssistant,
    ContentText,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
    StopReason,
)

from transect_site.run import Usage
from transect_site.sources.base import NO_TIME, Candidate, Extras, Recording

MOST_TOKENS = 2**32
"""No call comes near it, and a run's sums fit the 64 bits of a table's column."""

_UNKNOWN = "unknown"

Timed = tuple[float, Event]
"""An event and its time in seconds, raised where needed so that its agent's order is kept."""


def transcript(format: str, path: Path, run: Candidate, extras: Extras, **fields: Any) -> Recording:
    """`fields` are `messages`, `events`, and any others that the log has."""
    known: dict[str, Any] = {
        "transcript_id": f"{format}-{run.origin}",
        "source_type": format,
        "source_uri": str(path),
        "task_id": str(run.sample_id),
        "task_repeat": run.epoch,
        "agent": format,
        "extras": extras,
    }
    return Recording(**known | fields)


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
    """`told` is only what is new since the agent's last call, never the whole history.

    `context` is the input's size, for a call whose `usage` sums several requests.
    """
    output = ModelOutput(
        model=model or _UNKNOWN,
        choices=[ChatCompletionChoice(message=reply, stop_reason=stop_reason)],
        usage=usage,
        input_context_tokens=context,
    )
    return _call(told, output, fields)


def unanswered(told: Sequence[ChatMessage], **fields: Any) -> ModelEvent:
    """Messages that no turn follows, as the input of a call that never finished."""
    return _call(told, ModelOutput(), {"pending": True, **fields})


def _call(told: Sequence[ChatMessage], output: ModelOutput, fields: dict[str, Any]) -> ModelEvent:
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
    """Unvalidated, so that a count that is absent stays None instead of 0."""
    return ModelUsage.model_construct(None, **dict.fromkeys(Usage.model_fields) | counts)


def token_count(value: Any) -> int | None:
    """None unless it is one. A table that has gaps writes 12 as 12.0."""
    is_count = type(value) in (int, float) and 0 <= value < MOST_TOKENS and value == int(value)
    return int(value) if is_count else None


def not_shown(kind: object) -> ContentText:
    return ContentText(text=f"[{kind or 'content'}, not shown]")


def in_time_order(timed: Iterable[Timed]) -> list[Event]:
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


def usual_model(timed: Iterable[Timed]) -> str | None:
    calls = (event for _, event in timed if isinstance(event, ModelEvent) and not event.pending)
    models = Counter(call.model for call in calls if call.model != _UNKNOWN)
    return max(models, key=models.__getitem__, default=None)


def iso_time(written: object) -> datetime | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(str(written))
        if time.year > NO_TIME.year:  # Some languages write an unset time as year 1, or 1970.
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def tool_arguments(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {} if value is None else {"input": value}
