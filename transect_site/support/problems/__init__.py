"""A problem as a record to show, and as an error that stops the work."""

from typing import Self

from transect_site.support.model import Model
from transect_site.support.problems.codes import Code
from transect_site.support.text import well_formed

__all__ = ["Code", "Problem", "TransectError"]


class Problem(Model):
    """One occurrence: what is wrong, and where."""

    code: Code
    place: str
    detail: str

    @classmethod
    def of(cls, code: Code, place: object, detail: str) -> Self:
        return cls(code=code, place=well_formed(str(place)), detail=well_formed(detail))

    def __str__(self) -> str:
        return f"{self.place}: {self.detail} {self.code.consequence} {self.code.remedy}"


class TransectError(Exception):
    """A problem that stops the work. Its message is meant for the user as it stands."""

    def __init__(self, code: Code, place: object, detail: str) -> None:
        self.problem = Problem.of(code, place, detail)
        # Pickle rebuilds an exception from these, and `place` may be anything that prints.
        super().__init__(code, self.problem.place, self.problem.detail)

    def __str__(self) -> str:
        return str(self.problem)
