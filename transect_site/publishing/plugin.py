"""The MkDocs plugin. It holds no logic that another site generator would have to repeat."""

import base64
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import Environment
from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page

from transect_site.files import shipped
from transect_site.pages.content import FAMILIES, HOME_LISTING, RUNS_INDEX
from transect_site.pages.reference import REFERENCES
from transect_site.pages.templating import render_inert
from transect_site.problems import TransectError
from transect_site.progress import Progress, silent
from transect_site.project import Project
from transect_site.publishing import shell
from transect_site.publishing.site_content import prepare_content
from transect_site.settings import SiteSettings

_MARKER = re.compile(rf"^<!-- transect:(families|{'|'.join(REFERENCES)}) -->$", re.MULTILINE)
_INLINE_SCRIPT = re.compile(r"<script>(.*?)</script>", re.DOTALL)
# Material's own search and source maps are 2 MB that no page of ours loads.
_UNUSED = re.compile(r"assets/(javascripts/(lunr|workers)/.*|.*\.map)")


class PluginConfig(base.Config):  # type: ignore[no-untyped-call]
    """See `SiteSettings`, which checks the values."""

    section_order = config_options.Optional(config_options.Type(list))
    sensitivity = config_options.Optional(config_options.Type(str))
    viewer = config_options.Optional(config_options.Type((bool, str)))


class TransectPlugin(BasePlugin[PluginConfig]):  # type: ignore[no-untyped-call]
    def __init__(self) -> None:
        # `build_site` sets these two; a plain `mkdocs build` leaves them.
        self.arguments = SiteSettings()
        self.progress: Progress = silent
        self._serving = False
        self._shell = ""

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self._serving = command == "serve"

    def on_config(self, config: MkDocsConfig) -> MkDocsConfig:
        if config.theme.name != "material":
            raise PluginError("The transect plugin needs `theme: {name: material}` in mkdocs.yml.")
        ours = str(shipped("theme/material"))
        if ours not in config.theme.dirs:
            config.theme.dirs.insert(bool(config.theme.custom_dir), ours)
        # A site must work from file://, ask nothing of the network, and not depend on the date.
        config.use_directory_urls = False
        config.theme["font"] = False
        config.theme.static_templates -= {"404.html", "sitemap.xml"}
        for extension in ("attr_list", "tables"):
            if extension not in config.markdown_extensions:
                config.markdown_extensions.append(extension)
        with _as_plugin_error():
            project = Project.at(Path(config.config_file_path).parent)
            configured = SiteSettings.checked(**self.config)
            settings = prepare_content(
                project, Path(config.docs_dir), configured, self.arguments, self.progress
            )
        # Live reload adds a script of its own, which a content security policy would block.
        config.extra["transect"] = {"sensitivity": settings.sensitivity, "csp": not self._serving}
        return config

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        kept = [file for file in files if not _UNUSED.fullmatch(file.src_uri)]
        hidden = InclusionLevel.NOT_IN_NAV
        kept.append(File.generated(config, shell.PAGE, content=shell.SOURCE, inclusion=hidden))
        if (runs := Path(config.docs_dir, RUNS_INDEX)).is_file():
            kept.append(File.generated(config, "runs.json", abs_src_path=str(runs)))
        for file in kept:
            # Every page carries the navigation, so listing every run there would be quadratic.
            if (
                file.src_uri.startswith(f"{FAMILIES}/")
                and file.inclusion is InclusionLevel.INCLUDED
            ):
                file.inclusion = hidden
        return Files(kept)

    def on_nav(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> Navigation:
        overview = files.get_file_from_path(f"{FAMILIES}/index.md")
        if overview and overview.page not in nav.pages:
            nav.items.insert(1, Page("Families", overview, config))
        return nav

    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> Environment:
        env.filters["script_hashes"] = _script_hashes
        return env

    def on_page_markdown(
        self, markdown: str, /, *, page: Page, config: MkDocsConfig, **_: Any
    ) -> str:
        def expand(marker: re.Match[str]) -> str:
            if marker[1] != "families":
                return REFERENCES[marker[1]]()
            listing = Path(config.docs_dir, HOME_LISTING)
            if not listing.is_file():
                return render_inert("listing.html", families=[], problems=[], base="")
            to_root = "../" * page.file.src_uri.count("/")
            return listing.read_text(encoding="utf-8").replace(' href="', f' href="{to_root}')

        return _MARKER.sub(expand, markdown)

    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> str:
        if page.file.src_uri != shell.PAGE:
            return output
        self._shell = re.sub(r'<link rel="canonical"[^>]*>', "", output)
        return ""  # MkDocs writes no file for an empty page.

    def on_post_build(self, *, config: MkDocsConfig) -> None:
        shell.wrap_transcripts(Path(config.site_dir), self._shell)


@contextmanager
def _as_plugin_error() -> Iterator[None]:
    try:
        yield
    except TransectError as error:
        raise PluginError(str(error)) from error


def _script_hashes(html: str) -> str:
    """The sources that allow the theme's own inline scripts, for a content security policy."""
    digests = (hashlib.sha256(code.encode()).digest() for code in _INLINE_SCRIPT.findall(html))
    return " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
