"""What a model judge is shown of a turn or a sub-agent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from transect_site.run import Call, Lane, Run, ToolUse
from transect_site.settings import JudgeSettings
from transect_site.support.names import MAIN
from transect_site.support.text import as_text, clip

SUBAGENT_TASK_CHARS = 800
ACTIVITY_EXCERPTS = 6

T = TypeVar("T")


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most `most` items, evenly spaced, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(step * (len(items) - 1) / max(most - 1, 1))] for step in range(most)]


def turn_digests(run: Run, settings: JudgeSettings) -> dict[int, str]:
    """Digest the orchestrator's turns, by number. One with nothing to show has none."""
    digests = {}
    for number, turn in enumerate(run.lane_turns[MAIN]):
        # Every part is clipped to one line, so a turn's text cannot pose as another turn.
        said = list(_words(run, turn, settings.snippet_chars))
        if said or (turn.tools and settings.tool_only_turns):
            did = [_tool(tool, 0 if tool.spawned else settings.tool_chars) for tool in turn.tools]
            digests[number] = "\n".join([f"TURN {number}", *said, *did])
    return digests


def _words(run: Run, turn: Call, limit: int) -> Iterator[str]:
    if turn.reasoning.strip():
        yield f"[THINKING] {clip(turn.reasoning, limit)}"
    if turn.text.strip():
        yield f"[SAYS] {clip(turn.text, limit)}"
    for lane in (run.lane[child] for tool in turn.tools for child in tool.spawned):
        yield f"[DELEGATES] {clip(': '.join(filter(None, (lane.name, lane.task))), limit)}"


def _tool(tool: ToolUse, limit: int) -> str:
    # Short arguments first: a path says more than the start of a file's content. A single word
    # is quoted, which is the form in which a password is known for redaction.
    texts = ((name, as_text(value)) for name, value in tool.arguments.items())
    written = (f"{name}={text}" if " " in text else f'{name}="{text}"' for name, text in texts)
    arguments = sorted(written, key=len)
    shown = f" {clip(' '.join(arguments), limit)}" if limit and arguments else ""
    return f"[TOOL] {clip(tool.name, 80)}{shown}"


def subagent_digest(run: Run, lane: Lane, settings: JudgeSettings) -> str | None:
    """Its instructions, and if asked what it did. None where the log has no instructions."""
    if not (lane.task or "").strip():
        return None
    lines = [f"[INSTRUCTIONS] {clip(lane.task or '', SUBAGENT_TASK_CHARS)}"]
    if settings.activity:
        words = [turn.said for turn in run.lane_turns[lane.id] if turn.said]
        lines += [
            f"[SAYS] {clip(w, settings.snippet_chars)}" for w in spread(words, ACTIVITY_EXCERPTS)
        ]
        if uses := Counter(tool.name for tool in run.tools_of(lane.id)).most_common(12):
            lines.append(f"[TOOLS] {', '.join(f'{clip(name, 80)} x{n}' for name, n in uses)}")
    return "\n".join(lines)
