"""Reading a tool's result for an exit code, and for lines that show a failure.

A result can have millions of lines, so only its two ends are read.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from transect_site.measures.shell.syntax import SHELLS
from transect_site.support.text import visible

_END_LENGTH = 2_000
_LONGEST_JSON = 200_000

_CODE = r"(-?\d{1,10})"
_OPENING_EXIT_CODE = re.compile(
    r"(?:(?:Chunk ID|Wall time): .*\n|<(?:status|exception)>.*\n+)*"
    rf"(?:<(?:returncode|exit_code)>|Exit code:? |Process exited with code ){_CODE}(?:<|\n|$)"
)
_CLOSING_EXIT_CODE = re.compile(
    r"(?i)[\[(]?(?:(?:the )?(?:command|process) (?:\w+ with (?:exit )?(?:code|status))"
    rf"|exit (?:code|status)):? {_CODE}\.?[\])]?"
)
_EXIT_CODE_KEYS = ("exit_code", "exitCode", "returncode", "return_code")
_OUTPUT_KEYS = ("output", "stdout", "stderr")

# What a harness or a terminal adds around a command's own output.
_FRAME = re.compile(
    r"</?(?:output\w*|stdout|stderr|returncode)>|OBSERVATION:$|bash-\$$|\S*\w@[\w.-]+:\S*[#$]( |$)"
    r"|\((?:Open file|Current directory): |\[(?:Current working directory|Python interpreter): "
)
_ERROR_PREFIX = re.compile(
    r"(?i:(?:tool |fatal )?(?:error|exception)(?::|$| (?:executing|calling|invoking|while)\b))"
    r"|(?i:fatal: |\[error\]|<(?:tool_use_)?error>)|(?:\w+\.)*[A-Z]\w*(?:Error|Exception): "
    r"|Your proposed edit has introduced new syntax error|No replacement was performed"
)
_REFUSAL = re.compile(r"(?:Failed|Unable) to \w|An error occurred|Invalid `\w+`|File not found")
_CANNOT_READ = re.compile(
    r"(?i)no such file|(?:file|path|directory)\b.{0,200}(?:not found|not exist)|ENOENT|EISDIR"
    r"|permission denied|is a directory|invalid `|(?:not|to) (?:read|open)"
)
_COMPLAINT = re.compile(
    r"(?:\S*/)?-?(?P<program>[\w.]+): .*(?:not found|No such file or directory|Permission denied"
    r"|[Ss]yntax error|No module named|can't open file|Is a directory)"
)
_LAST_WORDS = re.compile(
    r"(?:error|fatal): |make(?:\[\d+\])?: \*\*\* |npm (?:ERR!|error) |Segmentation fault"
    r"|FAILED \((?:failures|errors)=|(?:=+ )?(?:\d+ \w+, )*[1-9]\d* (?:failed|errors?)\b.* in \d"
    r"|FAIL(?:\t|$)|test result: FAILED|Node\.js v\d+\.\d+\.\d+$"
)
_TRACEBACK = "Traceback (most recent call last)"
_STACK_FRAME = re.compile(r' +File "[^"]+", line \d+|(?:Cell |Input )?In ?\[\d+\]|-+> +\d+ ')
_EXCEPTION = re.compile(r"(?:[\w<>]+\.)*[A-Z_]\w*(?:: |:?$)")
_MOST_LINES_OF_A_MESSAGE = 6


@dataclass(frozen=True)
class Output:
    """A result without what its harness wrapped it in."""

    first: list[str]
    """The first lines that are not blank."""
    last: list[str]
    exit_code: int | None
    record: dict[str, Any]
    """The result itself, if it is a JSON object."""


def read_output(result: str, command: str | None) -> Output:
    record = _json_object(result)
    codes = [record[key] for key in _EXIT_CODE_KEYS if type(record.get(key)) is int]
    if printed := [record[key] for key in _OUTPUT_KEYS if isinstance(record.get(key), str)]:
        result = "\n".join(printed)
    else:
        codes = []  # It is some other JSON that the tool fetched or printed.
    head, is_long = visible(result[:_END_LENGTH]).lstrip(), len(result) > _END_LENGTH
    if is_long and head:
        head = head.rsplit(maxsplit=1)[0]  # Half a credential would escape redaction.
    if opening := _OPENING_EXIT_CODE.match(head):
        codes.append(int(opening[1]))
    first = _lines(head)
    # A terminal echoes what was typed.
    while first and (_FRAME.match(first[0]) or first[0] in (command or "")):
        del first[0]
    last = _lines(visible(result[-_END_LENGTH:]))[1:] if is_long else first
    while last and ((closing := _CLOSING_EXIT_CODE.fullmatch(last[-1])) or _FRAME.match(last[-1])):
        last.pop()
        if closing:
            codes.append(int(closing[1]))
    return Output(first, last, next((code for code in codes if abs(code) < 2**32), None), record)


def _lines(text: str) -> list[str]:
    return [kept for line in text.split("\n") if (kept := line.rstrip())]


def _json_object(result: str) -> dict[str, Any]:
    if not result.startswith("{") or len(result) > _LONGEST_JSON:
        return {}
    try:
        record: dict[str, Any] = json.JSONDecoder().raw_decode(result)[0]
    except (ValueError, RecursionError):
        return {}
    return record


def error_prefix(output: Output) -> str | None:
    """The first line, if it announces an error. A bare `ERROR:` gets the next line too."""
    if not (output.first and _ERROR_PREFIX.match(output.first[0])):
        return None
    return " ".join(output.first[:2]) if output.first[0].endswith(":") else output.first[0]


def refusal(output: Output) -> str | None:
    """How a tool that runs no command says that it did not do what was asked."""
    if output.first and _REFUSAL.match(output.first[0]):
        return output.first[0]
    return error_prefix(output) or error_record(output)


def error_record(output: Output) -> str | None:
    """The message of a JSON object that is an error, and not data that has an `error` field."""
    record = output.record
    is_marked = record.get("status") == "error" or record.get("isError") is True
    is_denied = record.get("success") is False or record.get("ok") is False
    error = record.get("error")
    if is_marked or (error and (is_denied or len(record) == 1 or record.get("content") == "")):
        message = error or record.get("message") or record
        return message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    return None


def is_about_reading(line: str) -> bool:
    return bool(_CANNOT_READ.search(line))


def complaint(output: Output, programs: Collection[str]) -> str | None:
    """The shell's complaint at either end, or that of a program which printed nothing else."""
    for line in (*output.first[:1], *output.last[-1:]):
        if found := _COMPLAINT.match(line):
            name = found["program"]
            if name in SHELLS or (name in programs and len(output.first) == 1):
                return line
    return None


def last_words(output: Output) -> str | None:
    """The line with which a compiler or a test runner ends when it fails."""
    return next((line for line in output.last[-1:] if _LAST_WORDS.match(line)), None)


def traceback(output: Output) -> str | None:
    """The exception of a Python traceback that ends the output, or that starts it.

    One in the middle was caught, since the program went on. One at the start was often last in
    time: a harness puts standard error first, and a pipe holds standard output back.
    """
    lines = output.last
    frames = [i for i, line in enumerate(lines) if _STACK_FRAME.match(line)]
    found = _exception_after(lines, frames[-1]) if frames else None
    if found and sum(not line[0].isspace() for line in lines[found:]) <= _MOST_LINES_OF_A_MESSAGE:
        return lines[found]
    if output.first and output.first[0].startswith(_TRACEBACK):
        return output.first[_exception_after(output.first, 0) or 0]
    return None


def _exception_after(lines: list[str], frame: int) -> int | None:
    unindented = (i for i in range(frame + 1, len(lines)) if not lines[i].startswith((" ", "-")))
    found = next(unindented, None)
    return found if found and _EXCEPTION.match(lines[found]) else None
