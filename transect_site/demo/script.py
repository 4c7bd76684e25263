"""The parts that the demo's script is made of."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Action:
    """A tool call, and what the tool will answer."""

    tool: str
    arguments: dict[str, str]
    result: str = ""
    fails: bool = False
    script: Sequence["ScriptedTurn"] = ()
    """What the sub-agent that it starts will do."""


@dataclass(frozen=True)
class ScriptedTurn:
    """One turn."""

    text: str
    actions: Sequence[Action]
    thought: str = ""
    operator: str = ""
    """What the operator sends once the turn is over."""


def step(text: str, *actions: Action, thought: str = "", operator: str = "") -> ScriptedTurn:
    return ScriptedTurn(text, actions, thought, operator)


def bash(cmd: str, result: str = "", fails: bool = False) -> Action:
    return Action("bash", {"cmd": cmd}, result, fails)


def read(path: str, content: str) -> Action:
    return Action("read_file", {"path": path}, content)


def write(path: str, content: str) -> Action:
    written = f"Wrote {len(content)} characters to {path}."
    return Action("write_file", {"path": path, "content": content}, written)


def edit(path: str, old: str, new: str) -> Action:
    return Action("edit_file", {"path": path, "old_str": old, "new_str": new}, f"Edited {path}.")


def search(query: str, hits: str) -> Action:
    return Action("search_papers", {"query": query}, hits)


def fetch(arxiv_id: str, page: str) -> Action:
    return Action("fetch_paper", {"arxiv_id": arxiv_id}, page)


def delegate(agent: str, task: str, script: Sequence[ScriptedTurn]) -> Action:
    return Action(agent, {"input": task}, script=script)


def submit(text: str, answer: str) -> ScriptedTurn:
    return step(text, Action("submit", {"answer": answer}))
