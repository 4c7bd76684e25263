"""Translating providers' and harnesses' reasons for stopping into Inspect's."""

from inspect_ai.model import StopReason

_REASONS: dict[str, StopReason] = {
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


def stop_reason(logged: object) -> StopReason:
    return _REASONS.get(str(logged), "unknown")
