"""Tool calls, and which of them failed: by the log's own mark, or as their results show."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import TypedDict

from transect_site.measures import tool_output
from transect_site.measures.command_lines import read_command_line
from transect_site.measures.error_lines import error_in
from transect_site.measures.tool_output import Output, read_output
from transect_site.run import Call, LooseTool, Run, ToolUse
from transect_site.support.run_cache import cached_in_run
from transect_site.support.text import clip
from transect_site.tables.tool_calls import COMMAND_LENGTH, FailureBasis, ToolCall

_LINE_LENGTH = 200
_READS = re.compile(r"(?i)read|view|open|cat\b|grep|search|find|fetch|logs?\b|browse")
_OPENING_WARNINGS = re.compile(r"(?i)\A(?:(?:\S+ )?\[?(?:warn|warning|notice)\b.*\n+)+")
_NO_ANSWER = (1, 123)
"""How grep and its like say "no", and how xargs passes that on."""
_NO_VERDICT = (-1, 141)
"""A command that is still running, and one whose reader, such as `head`, had read enough."""


@dataclass(frozen=True)
class Failure:
    basis: FailureBasis
    line: str
    """The line of the error or the result that shows it, or else the exit code in words."""


class FailureCounts(TypedDict):
    failed_tool_calls: int
    inferred_failures: int


def failure_of(tool: ToolUse) -> Failure | None:
    """Why a call counts as failed. It needs the whole result, so ask before cutting that short."""
    return _failure_and_code(tool)[0]


def exit_code_of(tool: ToolUse) -> int | None:
    """A command's exit code, from the log's own field or as its harness wrote it in the result."""
    return _failure_and_code(tool)[1]


@cached_in_run
def _failure_and_code(tool: ToolUse) -> tuple[Failure | None, int | None]:
    output = read_output(tool.error or tool.result or "", tool.command)
    return _failure(tool, output), _exit_code(tool, output)


def _failure(tool: ToolUse, output: Output) -> Failure | None:
    if tool.error is not None:
        return Failure("logged", clip(_logged_line(tool, output), _LINE_LENGTH))
    command, code = tool.command, _exit_code(tool, output)
    if command is None and code is None:
        line = _tool_failure(tool, output)
    else:
        line = _command_failure(command or "", output, code)
    return Failure("inferred", clip(line, _LINE_LENGTH)) if line else None


def _logged_line(tool: ToolUse, output: Output) -> str:
    """A failed command's error is all that it printed, which may start with anything."""
    error = tool.error or ""
    if tool.command is None or not error:
        return error
    shown = error_in(output, tool_output.traceback(output))
    return (shown and shown.line) or _OPENING_WARNINGS.sub("", error) or error


def _exit_code(tool: ToolUse, output: Output) -> int | None:
    if tool.exit_code is not None:
        return tool.exit_code
    return None if output.exit_code is None or _only_reads(tool) else output.exit_code


def _only_reads(tool: ToolUse) -> bool:
    """Whether its result is the text of a file or a page, which can say anything."""
    if tool.command is not None:
        return False
    return bool(_READS.search(tool.name)) or tool.arguments.get("command") == "view"


def _tool_failure(tool: ToolUse, output: Output) -> str | None:
    line = tool_output.refusal(output)
    # A sub-agent's report, or an answer that is handed back, is the agent's own words.
    if tool.spawned or tool.result in tool.arguments.values():
        return None
    if not _only_reads(tool):
        return line or tool_output.traceback(output)
    if line and tool.path:
        return line if tool_output.is_about_reading(line) else None
    return line if len(output.first) <= 2 or output.record else None


def _command_failure(command: str, output: Output, code: int | None) -> str | None:
    ending = tool_output.traceback(output) or tool_output.last_words(output)
    opening = tool_output.error_prefix(output)
    complains = any(": " in line for line in (*output.first[:1], *output.last[-1:]))
    if not (code or ending or opening or complains or output.record):
        return None
    shell = read_command_line(command)
    line = tool_output.complaint(output, shell.programs)
    if not shell.prints_file:
        line = ending or line or (opening if code != 0 else None)
    if code == 0:
        return line if shell.hides_exit_code else None
    if code is None and not shell.prints_file:
        return line or tool_output.error_record(output)
    was_asked = shell.ends_in_question or (shell.has_question and not output.first)
    if code is None or code in _NO_VERDICT or (code in _NO_ANSWER and was_asked):
        return line
    return line or f"Exit code {code}"


def failure_counts(calls: Iterable[ToolCall]) -> FailureCounts:
    """The two columns that count failed calls."""
    bases = [call.failure_basis for call in calls if call.failed]
    return {"failed_tool_calls": len(bases), "inferred_failures": bases.count("inferred")}


def short_command(tool: ToolUse) -> str | None:
    return tool.command and clip(tool.command, COMMAND_LENGTH)


def _places(run: Run) -> list[Call | LooseTool]:
    places: list[Call | LooseTool] = [*run.turns, *run.loose_tools]
    return sorted(places, key=attrgetter("order"))


def tools_at(place: Call | LooseTool) -> tuple[ToolUse, ...]:
    return place.tools if isinstance(place, Call) else (place.tool,)


def placed_tools(run: Run) -> Iterator[tuple[Call | LooseTool, ToolUse]]:
    """Every lane's tool calls in the log's order, each with its turn or its place between turns."""
    return ((place, tool) for place in _places(run) for tool in tools_at(place))


def tool_calls(run: Run) -> Iterator[ToolCall]:
    """A row for each of `placed_tools`."""
    return (row for place in _places(run) for row in tool_calls_at(place))


def tool_calls_at(place: Call | LooseTool) -> Iterator[ToolCall]:
    for tool in tools_at(place):
        failure, code = _failure_and_code(tool)
        has_result = failure or tool.result is not None or code is not None
        yield ToolCall(
            lane=place.lane,
            lane_turn=place.lane_turn,
            model_turn=place.model_turn,
            turn=place.turn,
            time=place.time,
            in_turn=isinstance(place, Call),
            tool=tool.name,
            path=tool.path,
            command=short_command(tool),
            failed=failure is not None if has_result else None,
            failure_basis=failure.basis if failure else None,
            exit_code=code,
            result_characters=None if tool.result is None else len(tool.result),
        )
