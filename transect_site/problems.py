"""The public name of problems and their codes."""

from transect_site.support.problems import Code, Problem, TransectError

__all__ = ["Code", "Problem", "TransectError"]
