"""The steps that several commands share, once their arguments are parsed."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from transect_site.cli import terminal
from transect_site.project import Project
from transect_site.settings import AnalysisSettings, JudgeSettings, Selection, SiteSettings
from transect_site.site.build import BuiltSite, build_site, update_content
from transect_site.site.drawing import run_drawer
from transect_site.store.records import Entry
from transect_site.support.garbage_collection import not_collecting
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.text import count, listing

if TYPE_CHECKING:
    from transect_site.analysis import Summary
    from transect_site.judging.estimate import Cost

Options = dict[str, Any]


def site_settings(options: Options) -> SiteSettings:
    return SiteSettings.checked(**{name: options.get(name) for name in SiteSettings.model_fields})


def analysis_settings(project: Project, options: Options) -> AnalysisSettings:
    values = {name: options.get(name) for name in AnalysisSettings.model_fields}
    values["selection"] = Selection.checked(samples=options["sample"], epochs=options["epochs"])
    values["spec"] = project.spec(options["spec"]) if options["spec"] else None
    values["judging"] = judge_settings(options)
    return AnalysisSettings.checked(**values)


def judge_settings(options: Options) -> JudgeSettings | None:
    flags = ("k_rolls", "verify", "verifier_model", "verify_sample", "max_connections")
    values = {name: options[name] for name in flags}
    for setting in options["judge_settings"]:
        name, _, value = setting.partition("=")
        values[name.strip().replace("-", "_")] = value.strip()
    return JudgeSettings.if_any(options["judge_models"], **values)[0]


@dataclass(frozen=True)
class AnalysedRuns:
    entries: list[Entry]
    failed: bool


@cache
def _import_analysis() -> None:
    """Inspect takes seconds to import, and what it makes need never be scanned for garbage."""
    with not_collecting():
        import_module("transect_site.analysis")
        gc.freeze()


def analyze(
    project: Project,
    logs: list[str],
    settings: AnalysisSettings,
    presentation: SiteSettings,
    strict: bool = False,
    yes: bool = False,
) -> AnalysedRuns:
    _import_analysis()
    from transect_site import analysis
    from transect_site.judging.estimate import is_large

    drawer = partial(run_drawer, project, presentation)
    with terminal.progress() as progress:

        def confirm(costs: "list[Cost]") -> None:
            if is_large(costs) and not yes:
                with progress.paused():
                    terminal.show_costs(costs)
                    require_consent()

        summary = analysis.analyze(project, logs, settings, progress, confirm, drawer)
    estimated = settings.dry_run and summary.costs is not None
    terminal.show(summary.problems, as_errors=not (summary.entries or estimated))
    levels = {problem.code.level for problem in summary.problems}
    failed = "error" in levels or (strict and "warning" in levels)
    if estimated:
        terminal.show_costs(summary.costs or [])
        return AnalysedRuns([], failed=failed)
    if summary.entries:
        _say_what_was_done(summary, settings)
    return AnalysedRuns(summary.entries, failed or not summary.entries)


def require_consent() -> None:
    if not terminal.agrees("That is a lot of judging. Go ahead?"):
        raise TransectError(Code.NOT_CONFIRMED, "judging", "A large run needs your consent.")


def _say_what_was_done(summary: "Summary", settings: AnalysisSettings) -> None:
    names = {entry.family for entry in summary.entries}
    runs, families = count(len(summary.entries), "run"), count(len(names), "family", "families")
    reused = f" ({summary.reused:,} unchanged)" if summary.reused else ""
    click.echo(f"Analysed {runs} in {families}{reused}: {listing(names)}.")
    if summary.unasked:
        click.echo(f"Not asked: {listing(summary.unasked)}. To ask, add `--judge MODEL`.")
    if settings.judging and summary.variants:
        which = f"analysis {' and '.join(map(str, summary.variants))}"
        note = " It is a diagnostic, so no run's page shows it." if settings.is_diagnostic else ""
        click.echo(f"`transect-site compare` knows these labels as {which}.{note}")


def write_content(project: Project) -> list[Problem]:
    """Update `content/` with no build. Show and return the parts that could not be made."""
    with terminal.progress() as progress:
        problems = update_content(project, progress)
    terminal.show(problems)
    return problems


def build(project: Project, settings: SiteSettings) -> BuiltSite:
    """Build the site, and show the parts that could not be made."""
    with terminal.progress() as progress:
        built = build_site(project, settings, progress)
    terminal.show(built.all_problems)
    return built


def build_to_open(project: Project, settings: SiteSettings, open_page: bool) -> Sequence[Problem]:
    """Build the site and name its home page. Return what went wrong."""
    built = build(project, settings)
    click.echo(f"Open {built.home}")
    if open_page:
        click.launch(built.home.as_uri())
    return built.all_problems
