"""Finding what is new in a model's input, which repeats the whole conversation each time."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from inspect_ai.model import ChatMessage

from transect_site.sources.convert.content import ContentReader


def head(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    """The messages before the first of the assistant's, if there is one."""
    return messages[: next((i for i, m in enumerate(messages) if m.role == "assistant"), 0)]


def tail(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    """The messages after the last of the assistant's."""
    for index in range(len(messages), 0, -1):
        if messages[index - 1].role == "assistant":
            return messages[index:]
    return messages


class Conversation:
    """What one lane has been shown and has said so far."""

    def __init__(self, read: ContentReader, parent: "Conversation | None" = None) -> None:
        self._words, self._parent = read.words, parent
        self._latest: Sequence[ChatMessage] = ()
        self._texts: dict[str | None, str] = {}
        """The text of each system and user message, by id. A prompt may be edited in place."""
        self._replies: set[str] = set()
        self._reply_ids: set[str] = set()
        self._objects: set[int] = set()
        self.started = False

    def said(self, reply_id: str | None, text: str) -> None:
        self._replies.add(text)
        self._reply_ids.add(reply_id or "")

    def advance(self, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        """Take the next input, and return the messages in it that are new.

        Tool results are known from their calls, and replies from theirs. That leaves only the
        replies that no recorded call made: examples, prefills and what a handoff brings back.
        """
        if self._parent and not self.started:
            # After a handoff, the child's input starts with the parent's history.
            self._latest = self._parent._latest
            self._texts = {m.id: self._words(m) for m in self._latest if m.role == "user"}
        by_content = bool(self._latest) and self._ids_say_nothing(messages)
        earlier = self._latest if by_content else ()
        before = Counter((m.role, self._words(m)) for m in earlier if _told(m))
        history = not self.started and not self._latest
        fresh = []
        # Inputs share their message objects, so most need no closer look.
        seen = () if by_content else self._objects
        for message in (m for m in messages if id(m) not in seen):
            self._objects.add(id(message))
            if history if message.role == "tool" else self._is_new(message, by_content, before):
                fresh.append(message)
        self._latest, self.started = messages, True
        return fresh

    def _is_new(self, message: ChatMessage, by_content: bool, before: Counter[Any]) -> bool:
        text = self._words(message)
        if message.role == "assistant":
            new = bool(text) and not self._was_said(text) and message.id not in self._reply_ids
            self._replies.add(text)
            return new
        known, self._texts[message.id] = self._texts.get(message.id), text
        before[message.role, text] -= 1
        return before[message.role, text] < 0 if by_content else message.id is None or known != text

    def _was_said(self, text: str) -> bool:
        return text in self._replies or bool(self._parent and self._parent._was_said(text))

    def _ids_say_nothing(self, messages: Sequence[ChatMessage]) -> bool:
        """Whether ids are no guide. Old logs have none, and old bridges renewed them each call."""
        if any(message.id is None and _told(message) for message in messages):
            return True
        known = any(message.id in self._texts and _told(message) for message in messages)
        return not known and any(message.role == "assistant" for message in messages)


def _told(message: ChatMessage) -> bool:
    return message.role in ("system", "user")
