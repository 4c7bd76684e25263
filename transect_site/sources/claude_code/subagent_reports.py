"""What a parent's log says of a sub-agent that left no record of its own."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transect_site.sources.anthropic_api import blocks_of, text_of
from transect_site.sources.claude_code.lines import Line
from transect_site.sources.claude_code.tool_calls import LoggedCall
from transect_site.sources.rebuilding import token_count

_STILL_RUNNING = ("Async agent launched", "Spawned successfully")
# Claude Code ends a result with lines of its own, which give the agent's id and its counts.
_FOOTER = re.compile(r"^(agentId: [\w-]+|<usage>total_tokens: )", re.MULTILINE)
_FOOTER_COUNTS = re.compile(r"<usage>total_tokens: (\d{1,9})\s+tool_uses: (\d{1,9})\b")
_NOTIFIED_TOOL_CALLS = re.compile(r"<tool_uses>(\d{1,9})</tool_uses>")


class _SubagentReport(NamedTuple):
    result: str | None
    tool_calls: int | None
    context: int | None
    """Claude Code calls it the total, but it is the input and output of the last call alone."""


def report_on(
    agent_id: str, runs: Sequence[LoggedCall], lines: Sequence[Line]
) -> dict[str, object]:
    """Sum up a sub-agent from the calls that ran it, and its parent's lines."""
    reports = [*(_returned(call) for call in runs if _finished(call)), *_notified(agent_id, lines)]
    if not reports:
        return {}
    counted = [report.tool_calls for report in reports if report.tool_calls is not None]
    return reports[-1]._replace(tool_calls=sum(counted) if counted else None)._asdict()


def _finished(call: LoggedCall) -> bool:
    if call.answer is None or call.failed or text_of(call.result).startswith(_STILL_RUNNING):
        return False
    return call.details.get("status") in (None, "completed")


def _returned(call: LoggedCall) -> _SubagentReport:
    details, text = call.details, text_of(call.result)
    tokens, tool_calls = details.get("totalTokens"), details.get("totalToolUseCount")
    # Sub-agents' files leave out the details, so a nested sub-agent has only the footer.
    if tool_calls is None and (written := _FOOTER_COUNTS.findall(text)):
        tokens, tool_calls = map(int, written[-1])
    result = text_of(blocks_of(details.get("content"))) or _without_footer(text)
    context = token_count(tokens) or None
    return _SubagentReport(result.strip() or None, token_count(tool_calls), context)


def _without_footer(text: str) -> str:
    starts = {found[1].startswith("agentId"): found.start() for found in _FOOTER.finditer(text)}
    return text[: min(starts.values(), default=len(text))]


def _notified(agent_id: str, lines: Sequence[Line]) -> Iterator[_SubagentReport]:
    """Read a background agent's notifications. Their tokens may be a sum, so are left out."""
    told = (line.text for line in lines if line.kind in ("user", "queue-operation"))
    opening = f"<task-id>{agent_id}</task-id>"
    # A notification may be logged both when it is queued and when it is shown.
    notices = (text.partition(opening)[2].partition("</task-notification>")[0] for text in told)
    for notice in filter(None, dict.fromkeys(notices)):
        result = notice.partition("<result>")[2].rpartition("</result>")[0].strip()
        counts = _NOTIFIED_TOOL_CALLS.findall(notice)
        yield _SubagentReport(result or None, int(counts[-1]) if counts else None, None)
