"""The calls with which an agent checked its work, and what came of each."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from transect_site.measures.check_commands import check_kind, tries_code
from transect_site.measures.files import FileEdit, file_edits, shell_script
from transect_site.measures.shell.syntax import SimpleCommand, commands_in, flattened
from transect_site.measures.tallies import Tally, tally
from transect_site.measures.tool_calls import exit_code_of, failure_of, placed_tools
from transect_site.measures.tool_output import read_output
from transect_site.run import Placed, Run, ToolUse
from transect_site.support.grouping import grouped
from transect_site.tables.checks import CheckBasis, CheckKind, CheckRun

_KINDS: tuple[CheckKind, ...] = ("tests", "script", "build")
"""A call that does several is the first of these."""
_REPORTS_FAILURE = re.compile(
    r"\s*(?:(?:--- )?FAIL|ERROR\b|Traceback \(most|[❌✗✘]"
    r"|(?:[\w.]*(?:Error|Exception)|error)\b.{0,12}: "
    r"|(?i:(?:some )?tests? .{0,40}\bfailed|failed\b|(?:bug|issue) (?:is )?(?:reproduced|still)))"
    r"|.*(?:[:-] FAIL(?:ED)?\b|: error\b| error TS\d)"
)
_UNFINISHED = re.compile(
    r"(?i)running in (?:the )?background|still running|timed out|no new output"
)
_ASSIGNMENTS = re.compile(r"""\A(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"']*)\s+)+""")
_END = 300


@dataclass(frozen=True)
class CheckResult:
    passed: bool | None
    basis: CheckBasis
    tally: Tally | None = None


@dataclass(frozen=True, eq=False)
class Check:
    """A call that runs tests, a build or a script of the agent's."""

    at: Placed
    tool: ToolUse
    call: int
    """Its place among all the run's tool calls."""
    kind: CheckKind
    commands: list[list[str]]
    """The simple commands in it that check. There are none if the tool is no shell."""
    verdict: CheckResult
    text: str
    """Those commands as typed, from the program on, or else the call's code."""
    edits_next: list[FileEdit] = field(default_factory=list)
    """The changes after it, up to and including any that the next check's own call makes."""

    @property
    def passed(self) -> bool | None:
        return self.verdict.passed


def checks(run: Run) -> list[Check]:
    """Every lane's checks, in the log's order."""
    edits_by_call = grouped((id(edit.tool), edit) for edit in file_edits(run))
    written: dict[str, str] = {}
    found: list[Check] = []
    for call, (at, tool) in enumerate(placed_tools(run)):
        for edit in edits_by_call.get(id(tool), []):
            if edit.change == "created" or (edit.access.verb == "write" and edit.origin == "own"):
                written[posixpath.basename(edit.path)] = edit.access.text or ""
            if found:
                found[-1].edits_next.append(edit)
        if check := _as_check(at, tool, call, written):
            found.append(check)
    return found


def check_rows(found: Iterable[Check]) -> Iterator[CheckRun]:
    for check in found:
        changes = list(filter(_needs_checking, check.edits_next))
        counted = check.verdict.tally
        yield CheckRun(
            lane=check.at.lane,
            lane_turn=check.at.lane_turn,
            turn=check.at.turn,
            call=check.call,
            kind=check.kind,
            passed=check.passed,
            basis=check.verdict.basis,
            tests_passed=counted.passed if counted else None,
            tests_failed=counted.failed if counted else None,
            files_changed_next=len({edit.path for edit in changes}),
            next_change_lane=changes[0].at.lane if changes else None,
            next_change_turn=changes[0].at.lane_turn if changes else None,
        )


def _needs_checking(edit: FileEdit) -> bool:
    """To tidy up after a check is not to change the work."""
    is_tidying = edit.change == "deleted" and edit.origin != "existing"
    return edit.kind in ("source", "test") and not is_tidying


def _as_check(at: Placed, tool: ToolUse, call: int, written: Mapping[str, str]) -> Check | None:
    script = shell_script(tool)
    if script is None:
        is_check = (
            tool.command is not None and "assert" in tool.command and tries_code(tool.command)
        )
        if not is_check:
            return None
        return Check(at, tool, call, "script", [], _verdict(tool, []), tool.command or "")
    commands = list(flattened(commands_in(script) or []))
    kinds = {n: kind for n, one in enumerate(commands) if (kind := check_kind(one, written))}
    if not kinds:
        return None
    kind = min(kinds.values(), key=_KINDS.index)
    verdict = _verdict(tool, commands[max(kinds) + 1 :])
    text = "; ".join(_ASSIGNMENTS.sub("", commands[n].text) for n in kinds)
    return Check(at, tool, call, kind, [commands[n].words for n in kinds], verdict, text)


def _verdict(tool: ToolUse, following: list[SimpleCommand]) -> CheckResult:
    """`following` are the commands after the check, to which the exit code may belong."""
    text, code, failure = tool.result or tool.error, exit_code_of(tool), failure_of(tool)
    output = read_output(text or "", tool.command)
    counted = tally(output.last) or tally(output.first)
    if counted and counted.failed:
        return CheckResult(False, "tally", counted)
    if counted:
        # Nothing ran, or something besides the tests went wrong.
        is_clean = counted.passed > 0 and not (failure and not following)
        return (
            CheckResult(True, "tally", counted) if is_clean else CheckResult(None, "mixed", counted)
        )
    ends = f"{(text or '')[:_END]}\n{(text or '')[-_END:]}"
    was_refused = tool.error is not None and code is None and not output.first[1:]
    if (tool.result is None and not failure) or was_refused or code == -1:
        return CheckResult(None, "no_result")
    if not code and _UNFINISHED.search(ends):
        return CheckResult(None, "no_result")
    reports = any(map(_REPORTS_FAILURE.match, (*output.first, *output.last)))
    if failure and not following:
        return CheckResult(False, "exit_code" if code else "error")
    if failure and (reports or (not code and all(one.joined_by == "|" for one in following))):
        return CheckResult(False, "error")
    if failure or reports:
        return CheckResult(None, "mixed")
    if code == 0 and all(command.joined_by == "&&" for command in following):
        return CheckResult(True, "exit_code")
    # What `head` or `grep` left out may have been the error.
    filters = takewhile(lambda command: command.joined_by == "|", following)
    if any(command.program not in ("tail", "tee", "cat") for command in filters):
        return CheckResult(None, "no_result")
    return CheckResult(True, "no_error")
