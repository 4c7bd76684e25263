"""Following a shell script's commands, to the files that they touched and the steps that ran."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from transect_site.measures.files.access import (
    Effect,
    FileAccess,
    Gap,
    Unparsed,
    Verb,
    is_anchored,
    resolve,
)
from transect_site.measures.files.programs import effects
from transect_site.measures.shell.options import parse
from transect_site.measures.shell.syntax import SHELLS, SimpleCommand, commands_in
from transect_site.measures.shell.words import UNKNOWN, literal

_STREAM = re.compile("/dev/(?!shm/)")
_ENDS = 4_000
_REFUSAL = re.compile(
    "(?i): (?:no such file|permission denied|read-only file system|is a directory|file exists|"
    "not a directory|operation not permitted)"
)
_PATCH_FAILED = r"^error: |^fatal: |\bFAILED\b|^patch: \*|can't find file to patch|Skipping patch"
# How a program says that it did none of its work, or may have done only some.
_GAVE_UP = {
    "sed": re.compile(r"(?m)^sed: (?:-e expression|\d+: |no input|invalid|unrecognized)"),
    "git": re.compile(r"(?m)^(?:error|fatal): "),
    "patch": re.compile(f"(?m){_PATCH_FAILED}"),
    "apply_patch": re.compile(r"(?m)^(?:Failed to|Invalid patch|apply_patch verification failed)"),
    "python": re.compile(r"(?m)^Traceback \(most recent call last\)|^\w*Error: "),
}
_HIDES_ERRORS = re.compile(r"2>\s*[^&\s]|&>|/dev/null")
_SILENT_WHEN_FAILING = {
    "test",
    "[",
    "false",
    "grep",
    "egrep",
    "fgrep",
    "rg",
    "diff",
    "cmp",
    "which",
}


class _Output:
    """What a call's output says of its steps. Many tools report success whatever the status."""

    def __init__(self, script: str, text: str, failed: bool) -> None:
        self.failed = failed
        self.text = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"
        lines = filter(_REFUSAL.search, self.text.split("\n")) if _REFUSAL.search(self.text) else ()
        self._refusals = [set(re.split(r"(?:^-?|/bin/)|[\s:'\"‘’]+", line)) for line in lines]
        self.hides_errors = bool(_HIDES_ERRORS.search(script))
        self.would_show_missing_files = bool(text.strip()) and not (
            failed or self._refusals or self.hides_errors
        )

    def refused(self, path: str, *programs: str) -> bool:
        naming = (words for words in self._refusals if path and literal(path) in words)
        return any(words.intersection(programs) for words in naming)

    def gave_up(self, program: str) -> bool:
        missing = f"{program}: command not found" in self.text
        return missing or (program in _GAVE_UP and bool(_GAVE_UP[program].search(self.text)))


class LocatedCommand(NamedTuple):
    command: SimpleCommand
    folder: str
    """Where it was run. It may be `UNKNOWN`, or relative to the run's starting folder."""


@dataclass
class Shell:
    directory: str = "."
    latest: list[LocatedCommand] = field(default_factory=list)
    """The commands of the script that it ran last."""

    def run(self, script: str, output: str, failed: bool = False) -> list[Effect]:
        self.latest = []
        commands = commands_in(script)
        if commands is None:
            return [Gap(Unparsed.SYNTAX, may_write=True)]
        return list(self._sequence(commands, _Output(script, output, failed)))

    def _sequence(self, commands: list[SimpleCommand], output: _Output) -> Iterator[Effect]:
        last_chain = max((n for n, one in enumerate(commands) if not one.joined_by), default=0)
        reached, piped = True, None
        for number, command in enumerate(commands):
            reached = reached or not command.joined_by
            stdin = piped if command.joined_by == "|" and command.stdin is None else command.stdin
            piped = _printed(command, stdin)
            found, stopped = self._command(command, stdin, output)
            # The status is that of the last chain of `&&`. Success there means that all of it ran.
            may_have_failed = output.failed or number < last_chain
            is_last = output.failed and number == len(commands) - 1
            for effect in [*found, *self._redirects(command, piped, output)]:
                if isinstance(effect, Gap):
                    yield effect
                    continue
                crashed = effect.evidence == "script" and (stopped or is_last)
                has_run = reached and not (crashed or command.in_branch)
                yield effect if has_run else replace(effect, certain=False)
            is_opaque = command.program in _SILENT_WHEN_FAILING or any(
                isinstance(effect, Gap) for effect in found
            )
            ends_pipeline = number + 1 == len(commands) or commands[number + 1].joined_by != "|"
            if ends_pipeline and (stopped or (is_opaque and may_have_failed)):
                reached = False

    def _command(
        self, command: SimpleCommand, stdin: str | None, output: _Output
    ) -> tuple[list[Effect], bool]:
        """Its effects, and whether the output says that it failed."""
        if not command.words:
            return list(replace(self)._sequence(command.subshell, output)), False
        self.latest.append(LocatedCommand(command, self.directory))
        (name, *arguments), program = command.words, command.program
        if program in ("cd", "pushd", "popd"):
            return [], not self._change_directory(program, parse(program, arguments)[1], output)
        if program == "patch":
            inputs = [path for operator, path in command.redirects if operator == "<"]
            arguments += ["-i", *inputs] if inputs else []
        found = list(effects(program, arguments, stdin))
        if "/" in name and not name.startswith(("/bin/", "/usr/", "/opt/")):
            # Whether a script of the project writes is decided once its text has been looked up.
            known = [effect for effect in found if isinstance(effect, FileAccess)]
            script = FileAccess("run", name, "script", ".", command=" ".join(command.words))
            found = found if known else [script, Gap(Unparsed.PROGRAM, may_write=False)]
        gave_up = output.gave_up(program)
        located: list[Effect] = []
        stopped = gave_up
        for effect in found:
            if isinstance(effect, Gap):
                located.append(effect)
            elif any(
                output.refused(path, program, *SHELLS) for path in (effect.path, effect.target)
            ):
                stopped = True
            elif gave_up and effect.changes and effect.evidence != "script":
                # A patch may fail in part, and the complaint may be another command's.
                if program == "patch" or not output.failed:
                    located += self._located(replace(effect, certain=False), output)
            else:
                located += self._located(effect, output)
        return located, stopped

    def _redirects(
        self, command: SimpleCommand, printed: str | None, output: _Output
    ) -> Iterator[Effect]:
        for operator, path in command.redirects:
            verb: Verb = "read" if "<" in operator else "append" if ">>" in operator else "write"
            text = None if verb == "read" or operator.startswith("2") else printed
            if not output.refused(path, *SHELLS):
                yield from self._located(FileAccess(verb, path, "redirect", text=text), output)

    def _change_directory(self, program: str, operands: list[str], output: _Output) -> bool:
        path = operands[0] if operands else "~" if program == "cd" else "-"
        refused = output.refused(path, program)
        self.directory = UNKNOWN if refused or path == "-" else self._resolve(path)
        return not refused

    def _located(self, access: FileAccess, output: _Output) -> Iterator[Effect]:
        path, target = self._resolve(access.path), access.target and self._resolve(access.target)
        if UNKNOWN in (path, target):
            yield Gap(Unparsed.PATH, may_write=access.changes)
        elif access.path not in ("", "-") and not _STREAM.match(path):
            existed = access.existed
            if access.verb == "read" and access.evidence != "script":
                existed = True
            # A command that only reads, or whose errors are hidden, may have found no file.
            is_proven = output.would_show_missing_files or (
                (access.verb != "read" or access.evidence == "script") and not output.hides_errors
            )
            yield replace(access, path=path, target=target, existed=existed if is_proven else None)

    def _resolve(self, path: str) -> str:
        if UNKNOWN in path or (self.directory == UNKNOWN and not is_anchored(path)):
            return UNKNOWN
        return resolve(self.directory, path)


def _printed(command: SimpleCommand, stdin: str | None) -> str | None:
    """What a command prints, where its own words say that."""
    arguments = command.words[1:]
    if command.program == "tee" or (command.program == "cat" and arguments in ([], ["-"])):
        return stdin
    if command.program not in ("echo", "printf") or any(UNKNOWN in word for word in arguments):
        return None
    words = command.literal_words[1:]
    match command.program, words:
        case ("echo", ["-e", text]) | ("printf", [text]):
            escaped = text.replace("\\n", "\n").replace("\\t", "\t")
            return escaped + "\n" if command.program == "echo" else escaped
        case "echo", _ if not any(word.startswith("-") for word in words[:1]):
            return " ".join(words) + "\n"
    return None
