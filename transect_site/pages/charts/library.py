"""The scripts that draw charts: our templates, and Vega, which would otherwise come from a CDN."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock, Thread

from transect_site.pages.charts.converter import convert, run_python
from transect_site.pages.folder import GeneratedFolder
from transect_site.pages.keys import page_key
from transect_site.pages.templating import CHART_LIBRARY, script
from transect_site.support.files import shipped
from transect_site.support.problems import Problem, TransectError

_MAKING = Lock()
_PRINT_TEMPLATES = (
    "import json, runpy, sys; print(json.dumps(runpy.run_path(sys.argv[1])['chart_templates']()))"
)


def start_chart_library(content: Path) -> None:
    """Other processes take two seconds to make it, which can pass while logs are read."""

    def make() -> None:
        # `write_chart_library` will meet the same fault, and report it.
        with _MAKING, suppress(TransectError, OSError):
            _templates_script()
            vega_script()

    if not GeneratedFolder(content / CHART_LIBRARY).is_current(page_key()):
        Thread(target=make, daemon=True).start()


def write_chart_library(content: Path) -> list[Problem]:
    if (folder := GeneratedFolder(content / CHART_LIBRARY)).is_current(page_key()):
        return []
    problems = []
    with _MAKING:
        templates = _templates_script()
        try:
            library = vega_script()
        except TransectError as error:
            problems.append(error.problem)
            notice = "This site was built without its chart library, so no chart can be drawn."
            library = script("chartsUnavailable", notice)
    folder.write([("vega.js", library), ("templates.js", templates)])
    if not problems:
        folder.mark_current(page_key())
    return problems


@cache
def _templates_script() -> str:
    module = str(Path(__file__).with_name("templates.py"))
    printed = run_python("Altair", "the chart library", _PRINT_TEMPLATES, module)
    return script("templates", json.loads(printed))


@cache
def vega_script() -> str:
    """Vega, Vega-Lite and vega-embed."""
    notices = shipped("theme/templates/charts/vega-notices.txt").read_text(encoding="utf-8")
    # This is the default snippet. Given one, vl-convert bundles without starting V8.
    snippet = "window.vegaEmbed = vegaEmbed; window.vega = vega; window.vegaLite = vegaLite;"
    bundle = convert("javascript_bundle", "the chart library", snippet=snippet).decode()
    # Unwrapped, the bundle leaks thousands of globals.
    return f"/*!\n{notices}*/\n(function () {{\n{bundle}\n}})();\n"
