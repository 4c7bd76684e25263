"""What each tool call of a run did to files, in the log's order."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from transect_site.measures.files.access import (
    Effect,
    FileAccess,
    Gap,
    Unparsed,
    is_anchored,
    is_within,
    resolve,
)
from transect_site.measures.files.disk import Disk
from transect_site.measures.files.file_tools import tool_effects
from transect_site.measures.files.shell import LocatedCommand, Shell
from transect_site.measures.shell.syntax import commands_in, flattened
from transect_site.measures.shell.words import UNKNOWN
from transect_site.measures.tool_calls import exit_code_of, failure_of, placed_tools
from transect_site.run import Placed, Run, ToolUse
from transect_site.support.names import MAIN
from transect_site.support.run_cache import cached_in_run

_SHELL_NAME = re.compile(r"(?i)bash|shell|terminal|exec|(?<!slash)command|cmd|^(?:sh|run)$")
_LASTING_SHELLS = {"bash_session", "execute_bash", "terminal", "Bash"}
_FOLDER_ARGUMENTS = ("workdir", "working_directory", "cwd", "directory", "dir_path")
_TIMED_OUT = re.compile(r"(?i)timed? ?out")


@dataclass(frozen=True, eq=False)
class ToolStep:
    """A tool call that ran, and what it did to files."""

    at: Placed
    """The turn that made it, or its own place if no turn did."""
    tool: ToolUse
    """The call."""
    accesses: list[FileAccess]
    """In order, with wildcards and folders resolved to the files that the run has met."""
    gaps: list[Gap]
    """The parts of it whose files are not known."""
    commands: list[LocatedCommand] = field(default_factory=list, repr=False)
    """What it gave to a shell."""

    @property
    def gap(self) -> Unparsed | None:
        """The first reason that `accesses` may be incomplete."""
        return self.gaps[0].reason if self.gaps else None

    @property
    def writes(self) -> bool:
        """Whether it gave any file new contents."""
        return any(access.writes for access in self.accesses)


class _ReadCall(NamedTuple):
    at: Placed
    tool: ToolUse
    effects: list[Effect]
    commands: list[LocatedCommand]


def shell_script(tool: ToolUse) -> str | None:
    """The text that a call gives to a shell, or None if the tool is no shell."""
    script, arguments = tool.command, tool.arguments
    is_code = script in (arguments.get("code"), arguments.get("script"))
    if "keystrokes" in arguments or ("bash" in tool.name.lower() and is_code):
        return script
    is_input = arguments.get("is_input") in (True, "true")  # For a program that is running.
    return script if _SHELL_NAME.search(tool.name) and not (is_code or is_input) else None


def shell_commands(tool: ToolUse) -> list[list[str]]:
    """The simple commands in a shell call, in order, each as a program and its arguments.

    Redirects and wrappers such as `sudo` are left out, `bash -c` is opened, and `$?` stands
    for any variable or substitution. Another tool, or unreadable syntax, gives none.
    """
    commands = flattened(commands_in(shell_script(tool) or "") or [])
    return [[word.replace(UNKNOWN, "$?") for word in one.literal_words] for one in commands]


def file_accesses(run: Run) -> list[ToolStep]:
    """What each of a run's tool calls did to files, in the log's order.

    It reads file tools, patches, shell commands and the scripts that the agent wrote. All lanes
    are taken to share one disk. A call that was refused is left out.
    """
    return steps_and_start(run)[0]


def steps_and_start(run: Run, submitted: Iterable[str] = ()) -> tuple[list[ToolStep], str]:
    """The steps, and the folder where relative paths start, which is "." if it is not known."""
    calls = _all_calls(run)
    paths = {e.path for call in calls for e in call.effects if isinstance(e, FileAccess)}
    start = (
        resolve(".", run.working_folder or "")
        if run.working_folder
        else folder_joining(paths, paths, least=2)
        or folder_joining(submitted, paths)
        or _most_used_folder((call.tool for call in calls), paths)
    )
    disk, steps = Disk(start), []
    for at, tool, effects, commands in calls:
        followed = list(disk.follow(effects))
        accesses = [effect for effect in followed if isinstance(effect, FileAccess)]
        gaps = [effect for effect in followed if isinstance(effect, Gap)]
        steps.append(ToolStep(at, tool, accesses, gaps, commands))
    return steps, start


def folder_joining(relative: Iterable[str], absolute: Iterable[str], least: int = 1) -> str | None:
    """The folder that most often turns one of these relative paths into an absolute one.

    Each match counts once for each part of the path, and a tie is no evidence.
    """
    wanted = set(relative)
    votes: Counter[str] = Counter()
    for path in filter(is_anchored, absolute):
        parts = path.split("/")
        for cut in range(1, len(parts)):
            if "/".join(parts[cut:]) in wanted:
                votes["/".join(parts[:cut]) or "/"] += len(parts) - cut
    (best, most), (_, next_most) = [*votes.most_common(2), (".", 0), (".", 0)][:2]
    return best if most > next_most and most >= least else None


def _most_used_folder(tools: Iterable[ToolUse], paths: set[str]) -> str:
    """Of the folders that the agent most often went to, the one that holds most of its files."""
    if not all(map(is_anchored, paths)):
        return "."  # A guess could join a relative path to another file's absolute one.
    visits = Counter(
        resolve(".", words[1])
        for tool in tools
        if "cd " in (tool.command or "")
        for words in shell_commands(tool)
        if words[0] == "cd" and len(words) == 2 and is_anchored(words[1])
    )
    held = {
        folder: sum(is_within(path, folder) for path in paths)
        for folder, _ in visits.most_common(10)
    }
    return max(filter(held.__getitem__, held), key=held.__getitem__, default=".")


@cached_in_run
def _all_calls(run: Run) -> list[_ReadCall]:
    return list(_calls(run))


def _calls(run: Run) -> Iterator[_ReadCall]:
    shells: dict[tuple[str, str], Shell] = defaultdict(Shell)
    for at, tool in placed_tools(run):
        if tool.arguments.get("action") == "restart":
            shells.pop((at.lane, at.session), None)
        if script := shell_script(tool):
            lasts = _keeps_its_folder(run, at, tool)
            shell = shells[at.lane, at.session] if lasts else Shell(_folder_argument(tool))
            # Follow even a call that failed, since its `cd` lasts.
            failed = failure_of(tool) is not None
            effects = shell.run(script, tool.result or tool.error or "", failed)
            if tool.error is None or exit_code_of(tool) is not None:
                yield _ReadCall(at, tool, effects, shell.latest)
            elif _TIMED_OUT.search(tool.error[:500]) and any(map(_may_write, effects)):
                yield _ReadCall(at, tool, [Gap(Unparsed.PROGRAM, may_write=True)], shell.latest)
        elif (effects := list(tool_effects(tool))) and failure_of(tool) is None:
            yield _ReadCall(at, tool, [_normalised(effect) for effect in effects], [])


def _keeps_its_folder(run: Run, at: Placed, tool: ToolUse) -> bool:
    if tool.name == "Bash":
        return at.lane == MAIN  # Claude Code keeps it for the orchestrator alone.
    is_terminal = "keystrokes" in tool.arguments or run.format == "swe-agent"
    return is_terminal or tool.name in _LASTING_SHELLS


def _folder_argument(tool: ToolUse) -> str:
    folders = (tool.arguments.get(name) for name in _FOLDER_ARGUMENTS)
    return resolve(".", next((folder for folder in folders if isinstance(folder, str)), "."))


def _may_write(effect: Effect) -> bool:
    return effect.may_write if isinstance(effect, Gap) else effect.changes


def _normalised(effect: Effect) -> Effect:
    return effect if isinstance(effect, Gap) else replace(effect, path=resolve(".", effect.path))
