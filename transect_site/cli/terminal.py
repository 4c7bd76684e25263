"""What a command prints: progress, problems and the page to open."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.text import Text

from transect_site.problems import Code, Problem
from transect_site.progress import Progress
from transect_site.text import visible

_COLOURS = {"error": "bold red", "warning": "yellow", "note": "dim"}
_MOST_OF_A_KIND = 10


def _console() -> Console:
    return Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars on a terminal, and a line for each stage in a log."""
    console = _console()
    columns = "{task.description:<18}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def report(stage: str, done: int, total: int) -> None:
            if not total:
                return
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
                if not console.is_terminal:
                    console.print(f"{stage}...")
            bars.update(tasks[stage], completed=done, total=total)

        yield report


def show(problems: Iterable[Problem], as_errors: bool = False) -> None:
    """Print problems by kind, with the consequence and the remedy once for each kind."""
    kinds: dict[Code, list[Problem]] = defaultdict(list)
    for problem in problems:
        kinds[problem.code].append(problem)
    console = _console()
    for code, found in kinds.items():
        level = "error" if as_errors and code.level == "warning" else code.level
        shown = found[:_MOST_OF_A_KIND] if level == "note" else found
        for problem in shown:
            # A log chooses these words, so they must not reach the terminal as escape sequences.
            words = visible(f" {problem.place}: {problem.detail}")
            console.print(Text.assemble((f"{level} [{code}]", _COLOURS[level]), words))
        more = f"And {len(found) - len(shown):,} more. " if len(shown) < len(found) else ""
        console.print(f"  {more}{code.consequence} {code.remedy}")
