"""Finding what is new in a model's input, which repeats the whole conversation each time."""

from collections import Counter
from collections.abc import Sequence

from inspect_ai.model import ChatMessage


def tail(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    """The messages after the last of the assistant's."""
    for index in range(len(messages), 0, -1):
        if messages[index - 1].role == "assistant":
            return messages[index:]
    return messages


class Conversation:
    """What one lane has been shown so far."""

    def __init__(self, parent: "Conversation | None" = None) -> None:
        # After a handoff, the child's input starts with the parent's history.
        self._latest: Sequence[ChatMessage] = parent._latest if parent else ()
        self._ids = {message.id for message in self._latest if message.role != "system"}
        self.started = False

    def has_seen(self, message: ChatMessage) -> bool:
        return message.id is not None and message.id in self._ids

    def advance(self, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        """Take the next input, and return the messages in it that are new.

        Replies and tool results are known from their own events, so they count only in an
        opening input that inherits nothing, where they are examples or earlier history.
        """
        opening = not self.started and not any(map(self.has_seen, messages))
        told = [m for m in messages if m.role in ("system", "user")]
        fresh = [m for m in (messages if opening else told) if not self.has_seen(m)]
        if self._latest and fresh and self._ids_say_nothing(messages, told):
            fresh = self._by_content([m for m in fresh if m.role in ("system", "user")])
        self._ids.update(message.id for message in (messages if opening else told))
        self._latest, self.started = messages, True
        return fresh

    def _ids_say_nothing(
        self, messages: Sequence[ChatMessage], told: Sequence[ChatMessage]
    ) -> bool:
        """Old logs have no message ids, and old agent bridges made new ones for each call."""
        continues = any(message.role == "assistant" for message in messages)
        return any(m.id is None for m in told) or (continues and not any(map(self.has_seen, told)))

    def _by_content(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        before = Counter((message.role, message.text) for message in self._latest)
        fresh = []
        for message in messages:
            before[message.role, message.text] -= 1
            if before[message.role, message.text] < 0:
                fresh.append(message)
        return fresh
