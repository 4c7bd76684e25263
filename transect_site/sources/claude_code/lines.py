"""Reading a log's lines into one shape, whichever version of Claude Code wrote them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from transect_site.sources.anthropic_api import blocks_of, text_of
from transect_site.sources.jsonl import Record, get, of_type, read_records
from transect_site.sources.rebuilding import iso_time
from transect_site.support.names import digest
from transect_site.support.problems import Problem

_SYNTHETIC = "<synthetic>"


@dataclass(frozen=True, eq=False)
class Line:
    kind: str
    """The line's `subtype` or `type`. Everything that the model is told has the kind `user`."""
    uuid: str
    time: datetime | None
    blocks: list[Record]
    record: Record

    @property
    def message(self) -> Record:
        return get(self.record, "message", dict)

    @property
    def usage(self) -> Record:
        return get(self.message, "usage", dict)

    @property
    def text(self) -> str:
        return text_of(self.blocks)

    @property
    def is_reply(self) -> bool:
        """Whether it is one of the lines of a model's response."""
        return self.kind == "assistant"

    @property
    def session(self) -> str:
        return get(self.record, "sessionId", str)

    @property
    def parent(self) -> str:
        return get(self.record, "parentUuid", str)

    @property
    def request(self) -> str:
        return get(self.record, "requestId", str)

    @property
    def response_id(self) -> str:
        """The id that the lines of one response share. Other responses may have it too."""
        return get(self.message, "id", str) or self.request or self.uuid

    @property
    def stop_reason(self) -> str:
        return get(self.message, "stop_reason", str)

    @cached_property
    def content_key(self) -> str:
        """A hash of its content, which a copy shares even if its uuid and time differ."""
        operation = self.record.get("operation")
        return digest(self.kind, self.message.get("id"), self.request, operation, self.blocks)

    def blocks_of_type(self, kind: str) -> list[Record]:
        return of_type(self.blocks, kind)


def read_lines(path: Path, problems: list[Problem]) -> Iterator[Line]:
    for number, record in enumerate(read_records(path, problems)):
        kind, message = get(record, "type", str), get(record, "message", dict)
        content = message.get("content", record.get("content"))
        attachment = get(record, "attachment", dict)
        if attachment.get("type") == "queued_command":
            kind, content, record = "user", attachment.get("prompt"), attachment | record
        elif kind == "system":
            subtype = str(record.get("subtype"))
            kind = "user" if subtype == "local_command" else subtype
        elif kind == "assistant" and (not message or message.get("model") == _SYNTHETIC):
            kind = "api_error_message" if record.get("isApiErrorMessage") else "synthetic"
        uuid = get(record, "uuid", str) or f"{get(record, 'agentId', str) or path.name}:{number}"
        yield Line(kind, uuid, iso_time(record.get("timestamp")), blocks_of(content), record)
