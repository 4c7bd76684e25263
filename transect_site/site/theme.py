"""What our templates on top of the Material theme need: variables, a filter and a cache."""

import base64
import hashlib
import re
from typing import Any

from jinja2 import BytecodeCache, Environment
from jinja2.bccache import Bucket

from transect_site.site.preparing import PreparedSite

_INLINE_SCRIPT = re.compile(r"<script>(.*?)</script>", re.DOTALL)
_UNUSED = re.compile(r"assets/(javascripts/(lunr|workers)/.*|.*\.map)")


def variables(site: PreparedSite, is_serving: bool) -> dict[str, Any]:
    """What the templates know as `config.extra.transect`."""
    release = site.request.release
    return {
        "sensitivity": site.settings.sensitivity,
        # Live reload adds a script of its own, which a content security policy would block.
        "csp": not is_serving,
        "release": release and release.model_dump(mode="json"),
    }


def is_unused(path: str) -> bool:
    """Material's own search and its source maps are 2 MB that no page of ours loads."""
    return bool(_UNUSED.fullmatch(path))


def set_up_templates(environment: Environment) -> None:
    environment.filters["script_hashes"] = _script_hashes
    environment.bytecode_cache = _TEMPLATE_CACHE


def _script_hashes(html: str) -> str:
    """The sources that allow the theme's own inline scripts, for a content security policy."""
    digests = (hashlib.sha256(code.encode()).digest() for code in _INLINE_SCRIPT.findall(html))
    return " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)


class _TemplateCache(BytecodeCache):
    """Without it the theme is compiled for each build, which is a third of a small one's time."""

    def __init__(self) -> None:
        self._compiled: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._compiled.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._compiled[bucket.key] = bucket.bytecode_to_string()


_TEMPLATE_CACHE = _TemplateCache()
