"""Running MkDocs so that `site/` is replaced only by a build that succeeded."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException

from transect_site.project import Project
from transect_site.settings import SiteSettings
from transect_site.site.manifest import FOR_HOSTS, MANIFEST, Release, files_under, written_since
from transect_site.site.plugin import TransectPlugin
from transect_site.site.preparing import settle
from transect_site.support.garbage_collection import rarely_collecting
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.progress import Progress, silent

_DRAFT = ".site-draft"
_RETIRED = ".site-old"


@dataclass(frozen=True)
class Built:
    folder: Path
    problems: Sequence[Problem] = ()
    """The parts that could not be made, each of which says so on its page."""

    @property
    def home(self) -> Path:
        return self.folder / "index.html"


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


@contextmanager
def _mkdocs_errors(project: Project) -> Iterator[None]:
    """Turn whatever MkDocs logs on its way to failing into one problem."""
    logger, messages = logging.getLogger("mkdocs"), _Messages()
    propagate, logger.propagate = logger.propagate, False
    logger.addHandler(messages)
    try:
        yield
    except MkDocsException as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, TransectError):
            cause = cause.__cause__ or cause.__context__
        detail = "\n".join(messages.lines or [error.message])
        raise cause or TransectError(Code.BUILD_FAILED, project.config, detail) from None
    finally:
        logger.removeHandler(messages)
        logger.propagate = propagate


def _configure(
    project: Project, arguments: SiteSettings, progress: Progress
) -> tuple[MkDocsConfig, TransectPlugin]:
    config = load_config(str(project.config), strict=True)
    plugin = config.plugins.get("transect")
    if not isinstance(plugin, TransectPlugin):
        raise TransectError(Code.BUILD_FAILED, project.config, "`plugins` must list `transect`.")
    plugin.project = project
    plugin.arguments, plugin.progress, plugin.logs_problems = arguments, progress, False
    return config, plugin


@rarely_collecting()
def _build(config: MkDocsConfig, folder: Path, progress: Progress) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    config.site_dir = str(folder)
    config.plugins.on_startup(command="build", dirty=False)
    try:
        progress("Building the site", 0, 1)
        build(config)
        progress("Building the site", 1, 1)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    finally:
        config.plugins.on_shutdown()


def build_site(project: Project, arguments: SiteSettings, progress: Progress = silent) -> Built:
    project.require()
    with project.store.locked(), _mkdocs_errors(project):
        config, plugin = _configure(project, arguments, progress)
        site = Path(config.site_dir)
        draft, retired = site.with_name(_DRAFT), site.with_name(_RETIRED)
        if retired.exists() and not site.exists():
            retired.rename(site)  # An earlier build was killed just as it replaced the site.
        _keep_host_files(retired, site)
        _require_ours(site)
        _build(config, draft, progress)
        shutil.rmtree(retired, ignore_errors=True)
        if site.exists():
            site.rename(retired)
        draft.rename(site)
        _keep_host_files(retired, site)
        shutil.rmtree(retired, ignore_errors=True)
    return Built(site, plugin.problems)


def build_release(
    project: Project, release: Release, arguments: SiteSettings, folder: Path, progress: Progress
) -> Release:
    """Build a version into `folder`, and return its record with its public address settled."""
    # Viewer links hold the paths of this machine.
    arguments = SiteSettings.checked(**arguments.given | {"viewer": False})
    with _mkdocs_errors(project):
        config, plugin = _configure(project, arguments, progress)
        url = release.url or config.site_url
        url = url.rstrip("/") + "/" if url else None
        plugin.release = release = release.model_copy(update={"url": url})
        config.site_url = url and f"{url}{release.version}/"
        _build(config, folder, progress)
    if plugin.problems:
        failed = (f"{problem.place}: {problem.detail}" for problem in plugin.problems)
        detail = "\n".join(["It never changes, so it is not made with parts missing.", *failed])
        raise TransectError(Code.RELEASE_INCOMPLETE, f"version {release.version}", detail)
    return release


def update_content(project: Project, progress: Progress = silent) -> list[Problem]:
    """Write the generated content as a build would, and stop there."""
    with _mkdocs_errors(project):
        config, plugin = _configure(project, SiteSettings(), progress)
        plugin.on_config(config)
    return plugin.problems


def read_config(project: Project) -> tuple[Path, SiteSettings]:
    """The folder of pages, and our settings, as mkdocs.yml has them."""
    project.require()
    with _mkdocs_errors(project):
        config, plugin = _configure(project, SiteSettings(), silent)
    return Path(config.docs_dir), plugin.configured(config)


def site_settings(project: Project) -> SiteSettings:
    """The settings that a build would use."""
    return settle(project.store, read_config(project)[1], SiteSettings())


def serve_site(project: Project, port: int, open_page: bool) -> None:
    from mkdocs.commands.serve import serve

    project.require()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    serve(str(project.config), dev_addr=f"127.0.0.1:{port}", open_in_browser=open_page)


def _keep_host_files(retired: Path, site: Path) -> None:
    for name in FOR_HOSTS:
        if (retired / name).exists() and not (site / name).exists():
            (retired / name).rename(site / name)


def _require_ours(site: Path) -> None:
    if not site.exists():
        return
    if (site / MANIFEST).is_file() and (site / "assets/transect").is_dir():
        foreign = next(written_since(site), None)
    else:
        # A plain `mkdocs build` that failed leaves our files with no manifest.
        others = (site / name for name, _ in files_under(site))
        foreign = None if (site / "assets/transect").is_dir() else next(others, None)
    if foreign:
        detail = "Each build replaces the site, but did not write this. Such files go in content/."
        raise TransectError(Code.FILE_IN_THE_WAY, foreign, detail)
