"""Settings, as typed objects: the command line and the Python API both fill these."""

from typing import Any, Literal, Self, get_args

from pydantic import PositiveInt, ValidationError, field_validator

from transect_site.model import Model
from transect_site.problems import Code, TransectError
from transect_site.spec import Spec

Section = Literal["timeline", "phases", "tokens", "subagents", "interventions", "setup"]
SECTIONS: tuple[Section, ...] = get_args(Section)

SCOUT_VIEWER = "http://127.0.0.1:7576"


class Settings(Model):
    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Make settings from what a user gave, where None means "not given"."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            place = first["loc"][0] if first["loc"] else "settings"
            detail = first["msg"].removeprefix("Value error, ")
            if first["type"] != "value_error":
                detail += f", not {first['input']!r}"
            raise TransectError(Code.SETTING_INVALID, place, f"{detail}.") from None


class Selection(Settings):
    """Which runs to take from the logs."""

    samples: tuple[str, ...] = ()
    all_samples: bool = True
    """With no `samples`, whether logs that hold several give them all, or an error."""
    epochs: Literal["all", "auto"] | tuple[PositiveInt, ...] = "all"
    """`auto` takes each sample's earliest success, or else its earliest epoch."""

    @field_validator("epochs", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if isinstance(value, str) and value.strip().lower() in ("all", "auto"):
            return value.strip().lower()
        parts = value.split(",") if isinstance(value, str) else value
        numbers = [str(part).strip() for part in ([parts] if isinstance(parts, int) else parts)]
        if not numbers or not all(number.isdecimal() and int(number) for number in numbers):
            raise ValueError(f"Give numbers from 1 such as 1,3, or all, or auto, not {value!r}")
        return tuple(map(int, numbers))


class AnalysisSettings(Settings):
    """What to analyse and how. Whatever is None stays as it was for a run that is known."""

    selection: Selection = Selection()
    spec: Spec | None = None
    family: str | None = None


class SiteSettings(Settings):
    """How results are presented. None of it changes an analysis."""

    section_order: tuple[Section, ...] = ()
    """Sections of a run's page to put first; the rest follow in their usual order."""
    sensitivity: str = ""
    """A protective marking for each page's title, top and bottom."""
    viewer: bool | str = False
    """Whether turns link into a running `scout view`, or that viewer's address."""

    @field_validator("viewer")
    @classmethod
    def _web_address(cls, viewer: bool | str) -> bool | str:
        if isinstance(viewer, str) and not viewer.startswith(("http://", "https://")):
            raise ValueError(f"Give true, or an address such as {SCOUT_VIEWER}")
        return viewer

    @property
    def sections(self) -> list[Section]:
        return list(dict.fromkeys([*self.section_order, *SECTIONS]))

    @property
    def viewer_url(self) -> str | None:
        if isinstance(self.viewer, str):
            return self.viewer.rstrip("/")
        return SCOUT_VIEWER if self.viewer else None

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were chosen, as against left to their defaults."""
        return self.model_dump(mode="json", exclude_unset=True)
