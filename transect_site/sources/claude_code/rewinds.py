"""Finding the responses that a person took back by rewinding the conversation.

A rewind leaves no record but the next prompt, whose `parentUuid` is an earlier line. Parallel
results, retries and hooks also branch from earlier lines, and a compaction starts a new chain, so
only a person's prompt is ever taken to go back.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from transect_site.sources.claude_code.lines import Line
from transect_site.sources.claude_code.people import is_prompt
from transect_site.sources.claude_code.responses import group_responses


@dataclass(eq=False)
class _Step:
    """A prompt, a response, or the start of a chain."""

    line: Line | None
    previous: "_Step | None"
    following: "_Step | None" = None
    """The first step that was taken from it."""

    def then(self, line: Line) -> "_Step":
        step = _Step(line, self)
        self.following = self.following or step
        return step


def abandoned_lines(lines: Sequence[Line]) -> set[Line]:
    """The first line of each of one agent's responses that the conversation no longer holds."""
    responses = group_responses(lines)
    first_line = {line: response.lines[0] for response in responses for line in response.lines}
    start = latest = _Step(None, None)
    # Each line by its uuid, with the nearest step on its chain.
    known: dict[str, tuple[Line, _Step]] = {}
    for line in lines:
        parent, step = known.get(line.parent, (None, None))
        if line.is_reply and first_line[line] is not line:
            step = known[first_line[line].uuid][1]
        elif is_prompt(line):
            if step and _goes_back(step, parent):
                latest = step
            elif _starts_again(line, start, latest, known):
                latest = start
            step = latest = latest.then(line)
        elif line.is_reply or (step is None and _is_chained(line)):
            step = latest = latest.then(line)
        elif _is_notice(line):
            step = latest
        if step:
            known[line.uuid] = line, step
    return set(first_line.values()) - _lines_leading_to(latest)


def _is_chained(line: Line) -> bool:
    """Bookkeeping, such as a queue's operations, is on no chain."""
    return "parentUuid" in line.record


def _is_notice(line: Line) -> bool:
    """A notice, such as a hook's or a failed request's, may be logged with a stale parent."""
    return line.kind != "user" and line.record.get("type") in ("system", "progress")


def _goes_back(step: _Step, parent: Line | None) -> bool:
    """Whether a prompt really continues from `step`, which its parent leads to.

    A chain through an attachment is believed only where the person had prompted before.
    """
    if parent and parent.kind in ("user", "assistant"):
        return True
    following = step.following.line if step.following else None
    return following is None or is_prompt(following)


def _starts_again(
    prompt: Line, start: _Step, latest: _Step, known: dict[str, tuple[Line, _Step]]
) -> bool:
    """Whether a prompt takes the place of the session's first, in a log that keeps its chain."""
    first = start.following.line if start.following else None
    if first is None or latest.line is None or latest.line.parent not in known:
        return False
    return _is_chained(prompt) and not prompt.parent and prompt.session == first.session


def _lines_leading_to(step: _Step | None) -> set[Line | None]:
    lines = set()
    while step:
        lines.add(step.line)
        step = step.previous
    return lines
