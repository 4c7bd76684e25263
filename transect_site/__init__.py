"""Static, citable reports on long LLM-agent evaluations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transect_site.api import TransectResults, load, render, transect
    from transect_site.problems import Problem, TransectError
    from transect_site.run import Run
    from transect_site.scanners.loading import run_of
    from transect_site.spec import Spec, load_spec

__all__ = [
    "Problem",
    "Run",
    "Spec",
    "TransectError",
    "TransectResults",
    "load",
    "load_spec",
    "render",
    "run_of",
    "transect",
]

# Names load on first use, since pandas and Scout would add seconds to every command.
_MODULES = {
    "api": ("TransectResults", "load", "render", "transect"),
    "problems": ("Problem", "TransectError"),
    "run": ("Run",),
    "scanners.loading": ("run_of",),
    "spec": ("Spec", "load_spec"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
