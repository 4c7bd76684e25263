"""Calling the libraries for charts in a process of their own.

Altair is slow to import, and there it uses another core. vl-convert aborts where it cannot reserve
memory: to draw, it starts V8, which reserves 64 GB of address space however little it will use. No
setting changes that, and shared clusters often allow less.
"""

import json
import subprocess
import sys

from transect_site.support.problems import Code, TransectError
from transect_site.support.text import clip

_CONVERT = (
    "import json, sys, vl_convert;"
    "result = getattr(vl_convert, sys.argv[1])(**json.load(sys.stdin));"
    "sys.stdout.buffer.write(result.encode() if isinstance(result, str) else result)"
)


def convert(function: str, place: object, **arguments: object) -> bytes:
    """Return what a function of `vl_convert` returns. `place` names it in a problem."""
    return run_python("vl-convert", place, _CONVERT, function, given=json.dumps(arguments))


def run_python(library: str, place: object, code: str, argument: str, given: str = "") -> bytes:
    """Return what the code prints in a new process, where it uses a library for charts."""
    # With -P, a json.py in the user's folder cannot stand in for the library.
    command = [sys.executable, "-P", "-c", code, argument]
    child = subprocess.run(command, input=given.encode(), capture_output=True)
    if child.returncode == 0:
        return child.stdout
    lines = child.stderr.decode(errors="replace").splitlines()
    # V8 starts its own message with a #, and Python ends a traceback with the exception.
    messages = [line.lstrip("# ") for line in lines if line.startswith("# ")] or lines[-1:]
    cause = clip(" ".join(messages), 200).rstrip(".") or f"exit code {child.returncode}"
    raise TransectError(Code.CHARTS_UNAVAILABLE, place, f"{library} stopped: {cause}.")
