"""What every command shares: a project to work on, and a message in place of a traceback."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from transect_site.support.garbage_collection import rarely_collecting, skip_last_collection

_PROJECT = click.option(
    "--project",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The project's folder. [default: the current folder]",
)


def command(function: Callable[..., None]) -> click.Command:
    """Make a command of a function whose first argument is a `Project`."""

    @wraps(function)
    @rarely_collecting()
    def run(folder: Path, **arguments: Any) -> None:
        from transect_site.cli import terminal
        from transect_site.project import Project
        from transect_site.support.problems import Code, TransectError

        skip_last_collection()
        try:
            function(Project.at(folder), **arguments)
        except TransectError as error:
            terminal.show([error.problem], as_errors=True)
            raise SystemExit(2 if error.problem.code is Code.SETTING_INVALID else 1) from None
        except OSError as error:
            raise click.ClickException(str(error)) from None

    return click.command()(_PROJECT(run))
