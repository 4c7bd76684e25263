"""What a tool call does to a file, or why that is not known."""

import posixpath
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Verb = Literal["read", "write", "copy", "remove", "mkdir"]
Evidence = Literal["file tool", "patch", "search", "redirect", "command", "copy", "script"]


@dataclass(frozen=True)
class Access:
    verb: Verb
    path: str
    """It may hold the marks that `shell_words` puts in place of wildcards and variables."""
    evidence: Evidence
    target: str = ""
    """Where a copy goes."""


class Unparsed(StrEnum):
    """Why a call may have touched more files than we know."""

    SYNTAX = "unreadable syntax"
    PATH = "a computed path"
    PROGRAM = "a program that may open any file"


def is_anchored(path: str) -> bool:
    return path.startswith(("/", "~"))


def resolve(directory: str, path: str) -> str:
    return posixpath.normpath(path if is_anchored(path) else posixpath.join(directory, path))
