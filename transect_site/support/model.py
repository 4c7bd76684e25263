"""The base class of everything that the store keeps."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict

VERBATIM = "verbatim"

Verbatim = Annotated[str, VERBATIM]
"""An identifier, a hash or encoded data. Links depend on it, so it is never redacted."""


class Model(BaseModel):
    """An immutable record, whose attribute docstrings the manual quotes."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        protected_namespaces=(),
        defer_build=True,
    )

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Leave cached properties behind. They would hold the old text in a redacted copy."""
        copy = super().model_copy(update=update, deep=deep)
        for cached in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[cached]
        return copy
