"""What a session's key says of it: `agent:<name>:<kind>:...`, or the same without its agent."""

from collections.abc import Container

# `telegram:<id>` is an old form of key, which does not say what kind of chat it is.
_ORCHESTRATOR_KINDS = {"main", "cron", "hook", "dashboard", "explicit", "telegram"}
_CHAT_KINDS = {"direct", "dm", "group", "channel", "room", "slash", "thread"}


def _segments(key: str) -> list[str]:
    segments = key.lower().split(":")
    return segments[2:] if segments[0] == "agent" and len(segments) > 2 else segments


def session_kind(key: str) -> str:
    return _segments(key)[0]


def is_delegated(key: str) -> bool:
    """Whether it is a sub-agent's, or an outside harness's that is not bound to a chat."""
    kind, *rest = _segments(key)
    return kind == "subagent" or (kind == "acp" and rest[:1] != ["binding"])


def is_conversation(key: str, channels: Container[str]) -> bool:
    """Whether a person or a schedule drives it. `channels` are those that the log names.

    Plugins add channels, so a chat is known by its shape: `[<channel>:[<account>:]]<kind>:<id>`.
    A key of one word is the main session under another name, or one that the user named.
    """
    segments = _segments(key)
    return not is_delegated(key) and (
        len(segments) == 1
        or segments[0] in _ORCHESTRATOR_KINDS
        or segments[0] in channels
        or segments[:2] == ["acp", "binding"]
        or not _CHAT_KINDS.isdisjoint(segments[:-1][:3])
    )
