"""Loaders that divide a run into windows of items, for `cohort_llm_scanner`."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser
from inspect_scout import Loader, Transcript, loader, message_as_str
from pydantic import Field, SkipValidation

from transect_site.questions.digests import turn_digests
from transect_site.questions.items import Item, Window
from transect_site.run import Run, ToolUse
from transect_site.scout.context import BENCH
from transect_site.scout.transcripts import RUN_ALONE, run_of
from transect_site.settings import RULES, JudgeSettings
from transect_site.support.names import MAIN
from transect_site.support.text import well_formed


class _WindowTranscript(Transcript):
    """It has a message for each item, which is what Scout's own scanners and viewer read."""

    window: SkipValidation[Window] = Field(exclude=True, repr=False)


def run_items(
    items: Callable[[Run], Iterable[Item]], batch: int = 1, context: int = 0
) -> Loader[Transcript]:
    """A loader of the items that a function finds in a run.

    Args:
        items: Gives a run's items, in order.
        batch: The most items in one window.
        context: How many neighbours on each side a judge is shown, but does not label.
    """
    if batch < 1 or context < 0:
        raise ValueError("`batch` must be at least 1, and `context` at least 0.")

    @loader(name="run_items", content=RUN_ALONE)
    def windows() -> Loader[Transcript]:
        async def load(transcript: Transcript) -> AsyncIterator[Transcript]:
            found = list(items(run_of(transcript)))
            for start in range(0, len(found), batch):
                end = start + batch
                before, after = found[max(start - context, 0) : start], found[end : end + context]
                window = Window(found[start:end], before, after, context)
                yield _WindowTranscript(
                    transcript_id=transcript.transcript_id,
                    metadata=dict(window.items[0].fields) if batch == 1 else {},
                    messages=[_message(item) for item in window.items],
                    window=window,
                )

        return load

    return windows()


def _message(item: Item) -> ChatMessage:
    # The id says where the item lies, which places any result that refers to it.
    place = "/".join(str(item.fields.get(name)) for name in ("lane", "lane_turn"))
    return ChatMessageUser(id=place, content=well_formed(item.text), metadata=dict(item.fields))


def reasoning_turns(
    batch: int = 1, context: int = 0, *, chars: int | None = None, every_turn: bool = False
) -> Loader[Transcript]:
    """A loader of the orchestrator's turns, digested as they are for the phases' judges.

    Args:
        batch: The most turns in one window.
        context: How many turns on each side a judge is shown, but does not label.
        chars: Characters shown of each message, thought and tool call, if not the usual.
        every_turn: Whether to include turns that have nothing to show.
    """

    def turns(run: Run) -> Iterator[Item]:
        bench = BENCH.get()
        settings = (bench and bench.judging) or JudgeSettings(judge_models=(RULES,))
        longer = {"snippet_chars": chars, "tool_chars": chars} if chars else {}
        digests = {d.turn: d.text for d in turn_digests(run, settings.model_copy(update=longer))}
        for number, turn in enumerate(run.lane_turns[MAIN]):
            if every_turn or number in digests:
                text = digests.get(number, f"TURN {number}\n[EMPTY]")
                yield Item(
                    text, turn.place, said=turn.text.strip() or turn.reasoning, tools=turn.tools
                )

    return run_items(turns, batch, context)


def window_of(given: Any, batch: bool) -> Window:
    """Read any input of Scout's. Messages are items of a batch, and otherwise make one item."""
    if isinstance(given, _WindowTranscript):
        return given.window
    parts = given.messages if isinstance(given, Transcript) else given
    items = [_item(part) for part in (parts if isinstance(parts, list) else [parts])]
    if batch or len(items) < 2:
        return Window(items)
    tools = [tool for item in items for tool in item.tools]
    return Window([Item("\n\n".join(item.text for item in items), tools=tools)])


def _item(part: Any) -> Item:
    if not hasattr(part, "role"):
        return Item(part.model_dump_json(exclude_none=True))
    calls = (part.tool_calls or []) if isinstance(part, ChatMessageAssistant) else []
    tools = [ToolUse(name=call.function, arguments=call.arguments) for call in calls]
    text = well_formed(message_as_str(part) or "")
    return Item(text, {"message_id": part.id}, said=part.text, tools=tools)
