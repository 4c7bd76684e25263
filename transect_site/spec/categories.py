"""Labels, their definitions, and the `match` rules that give them without a model."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Self
from unicodedata import normalize

import regex
from pydantic import (
    BeforeValidator,
    StringConstraints,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from transect_site.spec.written import Written
from transect_site.support.patterns import PlacedPattern

NONE_OF_THE_ABOVE = "none_of_the_above"
CANNOT_TELL = "cannot_tell"

NO_LABEL = "(no label)"
"""What pages and tables call the turns that have none."""
_LABEL_NAMES = {NONE_OF_THE_ABOVE: "None of the above", CANNOT_TELL: "Cannot tell from the log"}


def label_name(label: str) -> str:
    """A label as a reader sees it. Only ours are code names: a user's stays as they wrote it."""
    return _LABEL_NAMES.get(label, label)


def label_key(label: str) -> str:
    """Reduce a label to what people and judges do not vary when they write it."""
    return " ".join(normalize("NFKC", label).casefold().replace("_", " ").split())


def find_label(written: str, labels: Iterable[str]) -> str | None:
    """The label that someone meant, whatever case and spacing they used."""
    return next((label for label in labels if label_key(label) == label_key(written)), None)


def _compiles(given: Any, as_text: ValidatorFunctionWrapHandler) -> str:
    pattern: str = as_text(given)
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"this is not a regular expression: {error}") from None
    return given if isinstance(given, PlacedPattern) else pattern


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Pattern = Annotated[str, StringConstraints(min_length=1), WrapValidator(_compiles)]
Lines = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Rule(Written):
    """Regular expressions that must all be found, whatever the letter case."""

    tool: Pattern | None = None
    """Matches the whole name of a tool that was called."""
    arguments: Pattern | None = None
    """Is found in that call's arguments, written one to a line as `name: value`."""
    result: Pattern | None = None
    """Is found in that call's result or error."""
    text: Pattern | None = None
    """Is found in what the agent said, or in a sub-agent's instructions."""
    priority: int = 0
    """Of several rules that match, the one with the highest priority wins."""

    @model_validator(mode="after")
    def _has_a_pattern(self) -> Self:
        if not (self.tool or self.arguments or self.result or self.text):
            raise ValueError("a rule needs `tool`, `arguments`, `result` or `text`")
        return self

    @property
    def place(self) -> str | None:
        """Its file and line, if it was loaded from a file."""
        patterns = (self.tool, self.arguments, self.result, self.text)
        return next((text.place for text in patterns if isinstance(text, PlacedPattern)), None)


Rules = Annotated[tuple[Rule, ...], BeforeValidator(listed)]


class Category(Written):
    """A label and its definition. A bare string is a label without one."""

    label: Label
    description: str = ""
    match: Rules = ()

    @model_validator(mode="before")
    @classmethod
    def _from_bare_label(cls, data: Any) -> Any:
        return {"label": data} if isinstance(data, str | int) else data


class Phase(Category):
    """A category of the orchestrator's activity."""

    ops: bool = False
    """Whether it is the operational category: set-up and coordination."""


def distinct(categories: tuple[Category, ...]) -> tuple[Category, ...]:
    uses = Counter(label_key(category.label) for category in categories)
    if twice := [category.label for category in categories if uses[label_key(category.label)] > 1]:
        raise ValueError(f"the label {twice[-1]!r} is given twice")
    return categories
