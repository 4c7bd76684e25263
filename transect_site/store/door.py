"""The one way for text to leave the store for the site. Pages never see the store itself."""

from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import JsonValue

from transect_site.model import VERBATIM, Model
from transect_site.run import Run
from transect_site.spec import Spec
from transect_site.store.disk import Store
from transect_site.store.records import Analysis, Catalog, Entry
from transect_site.text import visible

M = TypeVar("M", bound=Model)


class Door:
    """Reads records from the store, with every piece of text in them made fit to publish."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def catalog(self) -> Catalog:
        return self._through(self._store.catalog())

    def run(self, entry: Entry) -> Run:
        return self._through(self._store.run(entry.slug, entry.text))

    def analysis(self, entry: Entry) -> Analysis:
        return self._through(self._store.analysis(entry.slug, entry.analysis))

    def spec(self, key: str) -> Spec:
        return self._through(self._store.spec(key))

    def _through(self, record: M) -> M:
        changes = {
            name: after
            for name in _text_fields(type(record))
            if (before := getattr(record, name)) and (after := self._value(before)) is not before
        }
        return record.model_copy(update=changes) if changes else record

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return visible(value)
        if isinstance(value, Model):
            return self._through(value)
        if isinstance(value, dict):
            return {self._value(key): self._value(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return type(value)(map(self._value, value))
        return value


@cache
def _text_fields(record: type[Model]) -> list[str]:
    """Any field that can hold text goes through, unless it is declared `Verbatim`."""
    return [
        name
        for name, field in record.model_fields.items()
        if VERBATIM not in field.metadata and _holds_text(field.annotation)
    ]


def _holds_text(annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal or (origin is Annotated and VERBATIM in arguments):
        return False
    if origin is not None:
        return any(map(_holds_text, arguments))
    is_record = isinstance(annotation, type) and issubclass(annotation, Model)
    return is_record or annotation in (str, JsonValue)
