"""Prompts that were typed while the agent worked, each once and where the model first saw it.

Such a prompt is enqueued, and later dequeued as the next prompt, removed to be shown mid-turn, or
popped back into the editor. Most then have a line of their own, but in some versions one that was
removed has none.
"""

from collections.abc import Sequence
from dataclasses import replace

from transect_site.sources.claude_code.human_input import typed_text
from transect_site.sources.claude_code.lines import Line


def with_queued_prompts(lines: Sequence[Line]) -> list[Line]:
    """Turn the queue's operations into a `user` line for each prompt that has none."""
    places = {line: n for n, line in enumerate(lines) if line.kind != "queue-operation"}
    queue: list[tuple[Line, int]] = []
    unexplained, removed_at = 0, None
    for number, line in enumerate(lines):
        match line.kind, line.record.get("operation"):
            case "queue-operation", "enqueue":
                queue.append((replace(line, kind="user"), number))
            case "queue-operation", "popAll":
                queue = [q for q in queue if line.text and not _carries(line, q[0])]
            case "queue-operation", "dequeue" | "remove" as operation:
                # An operation need not say which prompt left, and then the oldest did.
                queue.sort(key=lambda q: not _carries(line, q[0]))
                unexplained += 1
                removed_at = number if operation == "remove" else removed_at
            case "user", _:
                carried = {q[0].text: q for q in reversed(queue) if _carries(line, q[0])}
                queue = [q for q in queue if q not in carried.values()]
                unexplained -= len(carried)
            case "assistant", _:
                gone = queue[: max(unexplained, 0)]
                if removed_at is not None:
                    places |= {prompt: removed_at for prompt, _ in gone}
                queue, unexplained, removed_at = queue[len(gone) :], 0, None
    places |= dict(queue)
    return sorted(places, key=places.__getitem__)


def _carries(line: Line, prompt: Line) -> bool:
    """Whether a line holds a queued prompt. Prompts that leave together may be joined."""
    text, queued = (typed_text(one) or one.text.strip() for one in (line, prompt))
    return bool(queued) and f"\n{queued}\n" in f"\n{text}\n"
