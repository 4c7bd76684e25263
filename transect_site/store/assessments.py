"""What the store keeps for assessing labels: analyses to compare, and reference labels."""

from transect_site.settings import JudgeSettings
from transect_site.support.model import Model, Verbatim


class Variant(Model):
    """Some runs, as they were judged under one Spec and one set of settings."""

    number: int
    """What commands and addresses call it."""
    spec: Verbatim
    judging: JudgeSettings
    diagnostic: bool = False
    fresh: int | None = None
    """The request for fresh judgements that made it."""
    analyses: dict[Verbatim, Verbatim] = {}  # noqa: RUF012 - pydantic copies defaults
    """By run."""

    @property
    def judges(self) -> str:
        rolls = self.judging.k_rolls
        return ", ".join(self.judging.judge_models) + f" ×{rolls}" * (rolls > 1)

    def is_like(self, other: "Variant") -> bool:
        """Whether the judges were asked the same in the same way."""
        return (self.spec, self.judging.method) == (other.spec, other.judging.method)


class Comparison(Model):
    before: int
    after: int
    repeat: int | None = None
    """A fresh repeat of either, which shows how labels vary when nothing changes."""

    @property
    def page(self) -> str:
        """Its address from a family's folder, without the suffix."""
        return f"compare/{self.before}-{self.after}"


class ReferenceLabel(Model):
    run: Verbatim
    surface: Verbatim
    lane: Verbatim
    turn: int | None
    """In that lane. None for a sub-agent's role."""
    label: str

    @property
    def unit(self) -> tuple[str, str, str, int | None]:
        """What it is the label of."""
        return self.run, self.surface, self.lane, self.turn


def rubric_id(surface: str, rubric: str) -> str:
    """Name a vocabulary as the labelling view does, in the browser's storage and in its exports."""
    return f"{surface}-{rubric[:8]}"


class Unmatched(Model):
    row: int
    reason: str


class References(Model):
    """Labels that someone made apart from the judges."""

    file: str
    path: Verbatim | None = None
    """Where the file was, which tells it from others of its name. No page may show this."""
    by: str = ""
    method: str = ""
    labels: tuple[ReferenceLabel, ...]
    unmatched: tuple[Unmatched, ...] = ()
    development: tuple[Verbatim, ...] | None = None
    """The runs that were used to develop the rubric. None if the file's owner did not say."""
