"""Reading `mkdocs.yml`, and overriding what a site of ours cannot leave to it."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from markdown import markdown
from markupsafe import Markup
from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException, PluginError
from mkdocs.utils import is_markdown_file, meta

from transect_site.project import Project
from transect_site.settings import SiteSettings
from transect_site.site import redaction_places
from transect_site.site.remembered_settings import settled_settings
from transect_site.site.sources import SiteSources
from transect_site.support.files import shipped
from transect_site.support.problems import Code, TransectError


class _LoggedWarnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())


@contextmanager
def mkdocs_errors(project: Project) -> Iterator[None]:
    """Turn whatever MkDocs logs on its way to failing into one problem."""
    logger, logged = logging.getLogger("mkdocs"), _LoggedWarnings()
    propagate, logger.propagate = logger.propagate, False
    logger.addHandler(logged)
    try:
        yield
    except MkDocsException as error:
        ours: BaseException | None = error
        while ours and not isinstance(ours, TransectError):
            ours = ours.__cause__ or ours.__context__
        if ours:
            raise ours from ours.__cause__ or ours.__context__
        detail = "\n".join(logged.lines or [error.message])
        raise TransectError(Code.BUILD_FAILED, project.config, detail) from error
    finally:
        logger.removeHandler(logged)
        logger.propagate = propagate


def read_config(project: Project, for_build: bool = True) -> MkDocsConfig:
    """For a build, a warning is an error and the plugin must be listed."""
    project.require()
    with mkdocs_errors(project):
        config = load_config(str(project.config), strict=for_build or None)
    if for_build and "transect" not in config.plugins:
        raise TransectError(Code.BUILD_FAILED, project.config, "`plugins` must list `transect`.")
    return config


def configured_settings(config: MkDocsConfig) -> SiteSettings:
    """Our settings as the file has them, each pattern with its line."""
    plugin = config.plugins.get("transect")
    settings = SiteSettings.checked(**plugin.config) if plugin else SiteSettings()
    patterns = redaction_places.from_config(settings.redact, Path(config.config_file_path))
    return settings.model_copy(update={"redact": tuple(patterns)})


def site_settings(project: Project) -> SiteSettings:
    """The settings that a build would use."""
    configured = configured_settings(read_config(project))
    return settled_settings(project.store.catalog(), configured, SiteSettings())


def redaction_settings(project: Project) -> SiteSettings:
    """Settings that redact what a build would, for commands that work where a build might not."""
    configured = SiteSettings()
    if project.config.is_file():
        configured = configured_settings(read_config(project, for_build=False))
    return settled_settings(project.store.catalog(), configured, SiteSettings())


def apply_requirements(config: MkDocsConfig) -> None:
    if config.theme.name != "material":
        raise PluginError("The transect plugin needs `theme: {name: material}` in mkdocs.yml.")
    if (ours := str(shipped("theme/material"))) not in config.theme.dirs:
        # The user's own overrides stay in front of ours.
        config.theme.dirs.insert(1 if config.theme.custom_dir else 0, ours)
    # A site must work from file://, ask nothing of the network, and not depend on the date.
    config.use_directory_urls = False
    config.theme["font"] = False
    config.theme.static_templates -= {"404.html", "sitemap.xml"}
    for extension in ("attr_list", "tables"):
        if extension not in config.markdown_extensions:
            config.markdown_extensions.append(extension)


def site_sources(config: MkDocsConfig) -> SiteSources:
    is_page, render = partial(is_published_page, config), partial(_render, config)
    return SiteSources(Path(config.docs_dir), configured_settings(config), is_page, render)


def is_published_page(config: MkDocsConfig, page: str) -> bool:
    if not is_markdown_file(page):
        return False
    hidden = any(part.startswith(".") for part in page.split("/")) or page.startswith("templates/")
    excluded = (config.exclude_docs, config.draft_docs)
    return not hidden and not any(paths and paths.match_file(page) for paths in excluded)


def _render(config: MkDocsConfig, source: str) -> tuple[str, str]:
    body, front = meta.get_data(source)
    html = markdown(
        body, extensions=config.markdown_extensions, extension_configs=config.mdx_configs
    )
    heading = re.search(r"<h1\b.*?</h1>", html, re.DOTALL)
    title = front.get("title") or (Markup(heading[0]).striptags().rstrip("¶") if heading else "")
    return str(title), html
