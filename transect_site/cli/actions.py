"""What the commands do, once their arguments are parsed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from transect_site.cli import terminal
from transect_site.problems import Code, TransectError
from transect_site.project import Project
from transect_site.settings import AnalysisSettings, Selection, SiteSettings
from transect_site.spec import load_spec
from transect_site.text import count

Options = dict[str, Any]


@contextmanager
def clear_errors() -> Iterator[None]:
    """End a command with one message and an exit code, instead of a traceback."""
    try:
        yield
    except TransectError as error:
        terminal.show([error.problem], as_errors=True)
        raise click.exceptions.Exit(
            2 if error.problem.code is Code.SETTING_INVALID else 1
        ) from None
    except OSError as error:
        raise click.ClickException(str(error)) from None


def site_settings(options: Options) -> SiteSettings:
    order = options.get("section_order")
    return SiteSettings.checked(
        section_order=order if order is None else order.replace(",", " ").split(),
        sensitivity=options.get("sensitivity"),
        viewer=options.get("viewer"),
    )


def analysis_settings(options: Options) -> AnalysisSettings:
    return AnalysisSettings.checked(
        selection=Selection.checked(samples=options["sample"], epochs=options["epochs"]),
        spec=load_spec(options["spec"]) if options["spec"] else None,
        family=options["family"],
    )


@dataclass(frozen=True)
class Outcome:
    has_runs: bool
    failed: bool


def analyze(
    project: Project, logs: list[Path], settings: AnalysisSettings, strict: bool
) -> Outcome:
    from transect_site import analysis

    with terminal.progress() as progress:
        summary = analysis.analyze(project, logs, settings, progress)
    terminal.show(summary.problems, as_errors=not summary.entries)
    levels = {problem.code.level for problem in summary.problems}
    if summary.entries:
        families = count(len({entry.family for entry in summary.entries}), "family", "families")
        reused = f" ({summary.reused:,} unchanged)" if summary.reused else ""
        click.echo(f"Analysed {count(len(summary.entries), 'run')} in {families}{reused}.")
    failed = "error" in levels or (strict and "warning" in levels)
    return Outcome(bool(summary.entries), failed or not summary.entries)


def write_content(project: Project) -> None:
    from transect_site.publishing.build import update_content

    with terminal.progress() as progress:
        update_content(project, progress)


def build(project: Project, settings: SiteSettings, open_page: bool) -> None:
    from transect_site.publishing.build import build_site

    with terminal.progress() as progress:
        home = build_site(project, settings, progress).home
    click.echo(f"Open {home}")
    if open_page:
        click.launch(home.as_uri())


def report(
    project: Project, logs: list[Path], settings: AnalysisSettings, options: Options
) -> Outcome:
    look = site_settings(options)
    new = not project.config.exists()
    outcome = analyze(project, logs, settings, options.get("strict", False))
    if outcome.has_runs:
        if new:
            click.echo(f"Made a project in {project.root}. {STORE_ADVICE}")
        build(project, look, options["open_page"])
    return outcome


STORE_ADVICE = "store/ holds your logs' text unredacted: git ignores it, so back it up."
