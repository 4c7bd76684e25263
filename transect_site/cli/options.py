"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _all(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


project = click.option(
    "--project",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The project's folder. [default: the current folder]",
)

open_page = click.option("--open", "open_page", is_flag=True, help="Open the site in a browser.")

analysis = _all(
    click.argument(
        "logs", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
    ),
    click.option("--spec", metavar="PATH_OR_NAME", help="A Spec's file, or a bundled Spec's name."),
    click.option("--family", metavar="NAME", help="The family, if not the Spec's or the task's."),
    click.option(
        "--sample", multiple=True, metavar="ID", help="Take only this sample. Repeatable."
    ),
    click.option(
        "--epochs",
        default="all",
        show_default=True,
        metavar="1,3|all|auto",
        help="Take these epochs. auto is each sample's earliest success, else its earliest epoch.",
    ),
    click.option("--strict", is_flag=True, help="Exit with 1 if there is any warning."),
)

site = _all(
    click.option(
        "--section-order",
        metavar="NAME,NAME",
        help="Sections of a run's page to put first. Later builds remember it.",
    ),
    click.option(
        "--sensitivity",
        metavar="TEXT",
        help='A protective marking for every page. Later builds remember it; "" removes it.',
    ),
    click.option(
        "--viewer/--no-viewer",
        default=None,
        help="Link turns into a running `scout view`. The links hold local paths.",
    ),
)
