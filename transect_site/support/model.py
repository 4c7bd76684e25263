"""The base class of everything that the store keeps."""

from typing import Annotated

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
