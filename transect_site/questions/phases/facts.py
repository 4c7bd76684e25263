"""Describing turns by counting what they did, where there is no model to narrate."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from transect_site.measures.chapters.actions import file_name
from transect_site.measures.tool_calls import failure_of
from transect_site.run import Call, ToolUse
from transect_site.support.text import clip, count

_MOST_LISTED = 4
_HEADLINE_CHARS = 110

_CHANGE_OF_FOLDER = re.compile(r"^\s*cd \S+\s*(&&|;)\s*")
_LEADING_FOLDERS = re.compile(r"(?<![\w:/.])(?:/|[\w.@-]+/)(?:[\w.@-]+/)+(?=[\w.@-])")
# A command can print an error and still succeed.
_ERROR_LINE = re.compile(
    r"^(?:E +)?((?:\w+\.)*\w*(?:Error|Exception): .*|ERROR:.*|FAILED\b.*)$", re.MULTILINE
)


def _action(tool: ToolUse) -> str:
    if tool.spawned:
        return f"started {tool.name}"
    if tool.command:
        line = _CHANGE_OF_FOLDER.sub("", tool.command.strip()).partition("\n")[0]
        return clip(_LEADING_FOLDERS.sub("", line), 60)
    if tool.path:
        verb = tool.arguments.get("command")
        return f"{verb if isinstance(verb, str) else tool.name} {file_name(tool.path)}"
    return tool.name


def _listing(items: Iterable[str], separator: str = ", ", most: int = _MOST_LISTED) -> str:
    uses = Counter(items)
    shown = [f"{item} ×{n}" if n > 1 else item for item, n in list(uses.items())[:most]]
    return separator.join(shown) + (f" and {len(uses) - most} more" if len(uses) > most else "")


def headline(turns: Sequence[Call]) -> str:
    actions = [_action(tool) for turn in turns for tool in turn.tools]
    if not actions:
        return clip(" ".join(turn.text for turn in turns), _HEADLINE_CHARS)
    tries = (_listing(actions, " · ", most) for most in (3, 2))
    return next((text for text in tries if len(text) <= _HEADLINE_CHARS), _listing(actions, most=1))


def summary(turns: Sequence[Call]) -> str:
    tools = [tool for turn in turns for tool in turn.tools]
    if not tools:
        return "No tool was called."
    sentences = [f"{count(len(tools), 'tool call')}: {_listing(tool.name for tool in tools)}."]
    if files := dict.fromkeys(file_name(tool.path) for tool in tools if tool.path):
        sentences.append(f"Files: {_listing(list(files))}.")
    failures = [(tool, failure_of(tool)) for tool in tools]
    if failed := [(tool, failure) for tool, failure in failures if failure]:
        inferred = sum(failure.basis == "inferred" for _, failure in failed)
        number = (
            f"{len(failed)} failed ({inferred} inferred)" if inferred else f"{len(failed)} failed"
        )
        tool, failure = failed[-1]
        sentences.append(f"{number}. Last failure: “{_last_line(tool.error or failure.line)}”")
    outputs = (tool.result or "" for tool, failure in failures if tool.command and not failure)
    if errors := [found[-1] for output in outputs if (found := _ERROR_LINE.findall(output))]:
        sentences.append(f"Last error in the output: “{clip(errors[-1], 120)}”")
    return " ".join(sentences)


def _last_line(text: str) -> str:
    return clip(text.strip().rpartition("\n")[2], 120)
