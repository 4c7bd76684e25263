"""The MkDocs plugin. It holds no logic that another site generator would have to repeat."""

import base64
import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from html import unescape
from pathlib import Path
from typing import Any

from jinja2 import BytecodeCache, Environment
from jinja2.bccache import Bucket
from markdown import markdown as markdown_to_html
from markupsafe import Markup
from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils import is_markdown_file, meta

from transect_site.pages.content import FAMILIES, HOME_LISTING, RUNS_INDEX
from transect_site.pages.search.documents import page_documents
from transect_site.pages.search.index import Document
from transect_site.pages.table_reference import tables_reference
from transect_site.pages.templating import render_inert, render_page
from transect_site.project import Project
from transect_site.settings import SiteSettings
from transect_site.site import redaction_places
from transect_site.site import transcript_shell as shell
from transect_site.site.dead_links import redirect_dead_links
from transect_site.site.finishing import finish_site
from transect_site.site.html_blocks import Lifted
from transect_site.site.manifest import MANIFEST, Release
from transect_site.site.preparing import prepare_content
from transect_site.support.files import shipped
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.progress import Progress, silent
from transect_site.support.text import visible

_MARKER = re.compile(r"^<!-- transect:(families|tables) -->$", re.MULTILINE)
_GENERATED = ("search.html", "runs.json", MANIFEST)
_OF_A_RUN = re.compile(rf"{FAMILIES}/[^/]+/runs/")
_SEARCH_SCRIPTS = [f"assets/transect/{name}.js" for name in ("engine", "search")]
_INLINE_SCRIPT = re.compile(r"<script>(.*?)</script>", re.DOTALL)
# Material's own search and source maps are 2 MB that no page of ours loads.
_UNUSED = re.compile(r"assets/(javascripts/(lunr|workers)/.*|.*\.map)")


class PluginConfig(base.Config):  # type: ignore[no-untyped-call]
    """See `SiteSettings`, which checks the values."""

    section_order = config_options.Optional(config_options.Type(list))
    sensitivity = config_options.Optional(config_options.Type(str))
    transcripts = config_options.Optional(config_options.Type(str))
    redact = config_options.Optional(config_options.Type((list, str)))
    redact_credentials = config_options.Optional(config_options.Type(bool))
    viewer = config_options.Optional(config_options.Type((bool, str)))


class _Compiled(BytecodeCache):
    """MkDocs compiles the theme anew for each build, which is a third of a small one's time."""

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._kept.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._kept[bucket.key] = bucket.bytecode_to_string()


class TransectPlugin(BasePlugin[PluginConfig]):  # type: ignore[no-untyped-call]
    def __init__(self) -> None:
        self.on_shutdown()
        self._serving = False
        self._shell = ""
        self._lifted: Lifted | None = None
        self._compiled = _Compiled()
        self._documents: list[Document] = []

    def configured(self, config: MkDocsConfig) -> SiteSettings:
        settings = SiteSettings.checked(**self.config)
        patterns = redaction_places.from_config(settings.redact, Path(config.config_file_path))
        return settings.model_copy(update={"redact": tuple(patterns)})

    @property
    def problems(self) -> list[Problem]:
        """The parts of the site that could not be made."""
        return self._prepared.problems

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self._serving = command == "serve"

    def on_shutdown(self) -> None:
        """Forget what our own commands set, since MkDocs reuses a plugin for its next build."""
        self.project: Project | None = None
        self.arguments = SiteSettings()
        self.progress: Progress = silent
        self.release: Release | None = None
        self.logs_problems = True
        """Our commands show them themselves, and a warning would fail their strict build."""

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
            project = self.project or Project.at(Path(config.config_file_path).parent)
            self._prepared = prepare_content(
                project,
                Path(config.docs_dir),
                self.configured(config),
                self.arguments,
                partial(_is_published_page, config),
                partial(_rendered, config),
                self.progress,
            )
        if any(problem.code is Code.PAGE_FAILED for problem in self._prepared.problems):
            # The user's links into a failed part are no fault of theirs, and are redirected.
            config.validation.links.not_found = config.validation.links.anchors = logging.INFO
        self._documents = []
        config.extra["transect"] = {
            "sensitivity": self._prepared.settings.sensitivity,
            # Live reload adds a script of its own, which a content security policy would block.
            "csp": not self._serving,
            "release": self.release and self.release.model_dump(mode="json"),
        }
        return config

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        for file in files:
            if file.dest_uri in _GENERATED:
                detail = f"The site has a {file.dest_uri} of its own."
                with _as_plugin_error():
                    raise TransectError(Code.FILE_IN_THE_WAY, file.abs_src_path, detail)
        kept = [file for file in files if not _UNUSED.fullmatch(file.src_uri)]
        hidden = InclusionLevel.NOT_IN_NAV
        kept.append(File.generated(config, shell.PAGE, content=shell.SOURCE, inclusion=hidden))
        search = render_page("search/page.md", "Search", _SEARCH_SCRIPTS)
        kept.append(File.generated(config, "search.md", content=search, inclusion=hidden))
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
        env.bytecode_cache = self._compiled
        return env

    def on_page_markdown(
        self, markdown: str, /, *, page: Page, config: MkDocsConfig, **_: Any
    ) -> str:
        self._lifted = None
        to_root = "../" * page.file.src_uri.count("/")

        def expand(marker: re.Match[str]) -> str:
            if marker[1] == "tables":
                return tables_reference()
            listing = Path(config.docs_dir, HOME_LISTING)
            if not listing.is_file():
                nothing = dict.fromkeys(("families", "findings", "failures", "problems"), ())
                return render_inert("listing.html", base="", **nothing)
            return listing.read_text(encoding="utf-8").replace(' href="', f' href="{to_root}')

        if not page.meta.get("generated"):
            return _MARKER.sub(expand, markdown)
        if _OF_A_RUN.match(page.file.src_uri):
            self._lifted = Lifted(markdown)
        return self._lifted.markdown if self._lifted else markdown

    def on_page_content(self, html: str, /, *, page: Page, config: MkDocsConfig, **_: Any) -> str:
        if self._lifted:
            return self._lifted.restored(html)
        folder, name = page.file.src_uri.removeprefix(f"{FAMILIES}/").rpartition("/")[::2]
        generated, title = page.meta.get("generated"), unescape(str(page.title))
        if not generated:
            if _is_published_page(config, page.file.src_uri):
                with _as_plugin_error():
                    html = self._prepared.findings.expand(html, page.url)
            self._documents += page_documents(page.url, title, html, "page", "")
        elif name == "rubric.md":
            self._documents += page_documents(page.url, title, html, "rubric", folder)
        return html

    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> str:
        if page.file.src_uri != shell.PAGE:
            return output
        self._shell = re.sub(r'<link rel="canonical"[^>]*>', "", output)
        return ""  # MkDocs writes no file for an empty page.

    def on_post_build(self, *, config: MkDocsConfig) -> None:
        site = Path(config.site_dir)
        shell.wrap_transcripts(site, self._shell)
        if problems := self._prepared.problems:
            redirect_dead_links(site)
            for problem in problems if self.logs_problems else ():
                get_plugin_logger(__name__).warning(visible(str(problem)))
        finish_site(site, self._documents, self._prepared.door.catalog, self.release)


def _rendered(config: MkDocsConfig, source: str) -> tuple[str, str]:
    body, front = meta.get_data(source)
    html = markdown_to_html(
        body, extensions=config.markdown_extensions, extension_configs=config.mdx_configs
    )
    heading = re.search(r"<h1\b.*?</h1>", html, re.DOTALL)
    title = front.get("title") or (Markup(heading[0]).striptags().rstrip("¶") if heading else "")
    return str(title), html


def _is_published_page(config: MkDocsConfig, page: str) -> bool:
    if not is_markdown_file(page):
        return False
    hidden = any(part.startswith(".") for part in page.split("/")) or page.startswith("templates/")
    excluded = (config.exclude_docs, config.draft_docs)
    return not hidden and not any(paths and paths.match_file(page) for paths in excluded)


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
