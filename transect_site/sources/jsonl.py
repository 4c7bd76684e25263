"""JSON Lines, read one record at a time."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from transect_site.problems import Code, Problem
from transect_site.text import count

Record = dict[str, Any]


def read_records(path: Path, problems: list[Problem]) -> Iterator[Record]:
    """Yield each whole line's object. Once exhausted, name any other lines in `problems`."""
    broken = []
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if line.isspace():
                continue
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if isinstance(record, dict):
                yield record
            else:
                broken.append(number)
    if broken:
        detail = (
            f"Skipped {count(len(broken), 'line')} cut short or not JSON, from line {broken[0]}."
        )
        problems.append(Problem.of(Code.LOG_INCOMPLETE, path.name, detail))
