"""What the store keeps of reference labels."""

from transect_site.support.model import Model, Verbatim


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
