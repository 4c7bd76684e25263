"""A shell script as the list of its simple commands, each with its input and redirects."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import dropwhile

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from transect_site.measures.shell.options import parse
from transect_site.measures.shell.words import UNKNOWN, expand, literal, source
from transect_site.support.run_cache import cached_in_run

SHELLS = ("bash", "sh", "zsh", "dash")

_BASH = Language(tree_sitter_bash.language())
_WRAPPERS = {"command", "doas", "env", "exec", "nice", "nohup", "sudo", "time", "timeout"}
_BRANCHING = {"if_statement", "case_statement", "while_statement", "for_statement"}
_SUBSHELLS = {"subshell", "command_substitution", "process_substitution"}
_JOINS = {"&&": "&&", "||": "||", "|": "|", "|&": "|"}
_HEREDOC = re.compile(r"""(?<!<)<<(?P<dash>-?) *(?P<quote>['"\\]?)(?P<name>[\w.-]+)['"]?.*\n""")
_PYTHON = re.compile(r"^python[\d.]+$")


@dataclass
class SimpleCommand:
    words: list[str] = field(default_factory=list)
    """Without wrappers such as `sudo`, and with the marks of `shell.words`."""
    redirects: list[tuple[str, str]] = field(default_factory=list)
    """Each operator, with its descriptor, and its file."""
    stdin: str | None = None
    """The text of its heredoc."""
    joined_by: str = ""
    """The `&&`, `||` or `|` before it."""
    in_branch: bool = False
    subshell: list["SimpleCommand"] = field(default_factory=list)
    """What it runs in a shell of its own, in which case it has no words."""
    substituted: list["SimpleCommand"] = field(default_factory=list)
    """The commands in its `$(…)` and `<(…)`, which the script's list also has."""
    text: str = ""
    """As it was typed, without the redirects that follow it."""

    @property
    def program(self) -> str:
        return _program(self.words[0]) if self.words else ""

    @cached_property
    def literal_words(self) -> list[str]:
        """Its words with wildcards as they were typed. Ask only once the script is parsed."""
        return list(map(literal, self.words))


@lru_cache(maxsize=1024)
def _program(word: str) -> str:
    return _PYTHON.sub("python", posixpath.basename(word))


class _UnreadableError(Exception):
    pass


@cached_in_run
@lru_cache(maxsize=1024)  # A script is often run many times.
def commands_in(script: str) -> list[SimpleCommand] | None:
    """The script's commands in order, or None if its syntax cannot be read."""
    try:
        return _script(script)
    except (_UnreadableError, RecursionError):  # A chain of && is as deep as it is long.
        return None


def pipelines(commands: list[SimpleCommand]) -> list[list[SimpleCommand]]:
    """The commands, grouped by the pipes between them. Substitutions are left out."""
    inner = {id(one) for command in commands for one in command.substituted}
    found: list[list[SimpleCommand]] = []
    is_piped = False
    for command in commands:
        # The `|` before a command is recorded on its first substitution, if it has one.
        is_piped = is_piped or command.joined_by == "|"
        if id(command) not in inner:
            if not (is_piped and found):
                found.append([])
            found[-1].append(command)
            is_piped = False
    return found


def flattened(commands: list[SimpleCommand]) -> Iterator[SimpleCommand]:
    return (command for command in _every(commands) if command.words)


def _every(commands: list[SimpleCommand]) -> Iterator[SimpleCommand]:
    for command in commands:
        yield from _every(command.subshell)
        yield command


def _script(text: str) -> list[SimpleCommand]:
    """Take out the heredocs before parsing, since the grammar misreads some of their lines."""
    bodies: dict[str, str] = {}
    pieces, done = [], 0
    for opening in _HEREDOC.finditer(text):
        if opening.start() < done:
            continue
        indent = "\t*" if opening["dash"] else ""
        closing = re.compile(f"^{indent}{re.escape(opening['name'])}$", re.MULTILINE)
        if not (end := closing.search(text, opening.end())):
            break
        body = text[opening.end() : end.start()]
        body = re.sub(r"(?m)^\t+", "", body) if indent else body
        mark = f"heredoc {len(bodies)}\n"
        bodies[mark] = body if opening["quote"] else re.sub(r"\\([$`\\])", r"\1", body)
        pieces += [text[done : opening.end()], mark]
        done = end.start() + len(end[0]) - len(opening["name"])
    commands = _parsed("".join([*pieces, text[done:]]))
    for command in _every(commands):
        command.stdin = bodies.pop(command.stdin or "", command.stdin)
    return _parsed(text) if bodies else commands  # What is left was inside a string.


def _parsed(text: str) -> list[SimpleCommand]:
    root = Parser(_BASH).parse(f"{text}\n".encode(errors="replace")).root_node
    if root.has_error:
        raise _UnreadableError
    return _commands(root)


def _commands(node: Node) -> list[SimpleCommand]:
    match node.type:
        case "function_definition":
            return []
        case "command":
            return _simple(node)
        case "redirected_statement":
            return _redirected(node)
        case "test_command":
            return [*_sequence(node.children), SimpleCommand(["test"])]
        case kind if kind in _SUBSHELLS:
            return [SimpleCommand(subshell=_sequence(node.children))]
    commands = _sequence(node.children)
    if node.type in _BRANCHING:
        for command in commands:
            command.in_branch = True
    return commands


def _sequence(nodes: list[Node]) -> list[SimpleCommand]:
    commands: list[SimpleCommand] = []
    join = ""
    for node in nodes:
        if node.type in _JOINS:
            join = _JOINS[node.type]
        elif node.named_child_count and (found := _commands(node)):
            found[0].joined_by = join or found[0].joined_by
            if join == "||":
                for command in found:
                    command.in_branch = True
            commands += found
            join = ""
    return commands


def _simple(node: Node) -> list[SimpleCommand]:
    parts = node.children_by_field_name("name") + node.children_by_field_name("argument")
    command = SimpleCommand([word for part in parts for word in expand(part)], text=source(node))
    redirects, others = _redirects_and_others(node)
    substitutions = _sequence(others)
    following = [later for redirect in redirects for later in _attach(redirect, command)]
    command.substituted += substitutions
    while command.program in _WRAPPERS and command.words[:2] != ["command", "-v"]:
        operands = parse(command.program, command.words[1:], mixed=False)[1]
        operands = operands[1:] if command.program == "timeout" else operands
        command.words = list(dropwhile(lambda word: "=" in word, operands))
    if command.program in SHELLS:
        script = parse(command.program, command.words[1:], mixed=False)[0].get("-c", UNKNOWN)
        if UNKNOWN not in script:
            command.words, command.subshell = [], _script(literal(script))
    elif command.program == "eval" and UNKNOWN not in (script := " ".join(command.words[1:])):
        command.words, command.subshell = [], _script(literal(script))
    return [*substitutions, command, *following]


def _redirected(node: Node) -> list[SimpleCommand]:
    body = node.child_by_field_name("body")
    commands = _commands(body) if body else []
    if body and commands and body.type in ("command", "list", "pipeline"):
        owner = commands[-1]  # The grammar hangs a redirect on the whole list that it ends.
    else:
        owner = SimpleCommand()
        commands.insert(0, owner)  # A group's redirects are opened before any `cd` inside it.
    for redirect in _redirects_and_others(node)[0]:
        commands += _attach(redirect, owner)
    return commands


def _redirects_and_others(node: Node) -> tuple[list[Node], list[Node]]:
    redirects: list[Node] = []
    others: list[Node] = []
    for child in node.children:
        (redirects if child.type.endswith("_redirect") else others).append(child)
    return redirects, others


def _attach(redirect: Node, command: SimpleCommand) -> list[SimpleCommand]:
    """Give a command its redirect, and return the commands that the grammar put inside that."""
    inner, others = _redirects_and_others(redirect)
    following = [later for child in inner for later in _attach(child, command)]
    if redirect.type == "heredoc_redirect":
        bodies = (child for child in redirect.children if child.type == "heredoc_body")
        command.stdin = "".join(map(source, bodies))
        arguments = redirect.children_by_field_name("argument")
    elif redirect.type == "herestring_redirect":
        command.stdin, arguments = literal(" ".join(expand(redirect.children[-1]))) + "\n", []
    else:
        # The grammar takes the arguments after a redirect for more targets.
        targets = redirect.children_by_field_name("destination")
        arguments = targets[1:]
        operator = "".join(source(child) for child in redirect.children if child not in targets)
        if targets and not (operator.endswith("&") and source(targets[0]).isdigit()):
            command.redirects += [(operator, path) for path in expand(targets[0])]
    command.words += [word for argument in arguments for word in expand(argument)]
    nested = _sequence(others)
    if redirect.type != "heredoc_redirect":
        command.substituted += nested
    return following + nested
