"""What `mkdocs.yml` says today, for the commands that do not build and may have no store."""

from mkdocs.config import load_config
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException

from transect_site.project import Project
from transect_site.settings import SiteSettings
from transect_site.site.plugin import TransectPlugin
from transect_site.site.preparing import settle
from transect_site.support.problems import Code, TransectError


def read_config(project: Project) -> MkDocsConfig:
    try:
        return load_config(str(project.config))
    except MkDocsException as error:
        raise TransectError(Code.BUILD_FAILED, project.config, error.message) from None


def redaction_settings(project: Project) -> SiteSettings:
    """Settings that redact what a build would: the file's patterns, and the remembered ones."""
    config = read_config(project)
    plugin = config.plugins.get("transect")
    configured = plugin.configured(config) if isinstance(plugin, TransectPlugin) else SiteSettings()
    # An order may name the user's layers, which a clone without the store does not know.
    configured = configured.model_copy(update={"section_order": ()})
    return settle(project.store, configured, SiteSettings())
