"""The layer's tables: the graded entries, the works of the network, and who cites whom."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from transect_site.layers.bundled.citations.grading import EntryCheck
from transect_site.layers.bundled.citations.registries import WorkRecord
from transect_site.layers.bundled.references.mentions import plain_words
from transect_site.layers.bundled.typed_frame import typed_frame

SHARED = "both"

ENTRIES = {
    "bibliography": "string",
    "key": "string",
    "title": "string",
    "arxiv_id": "string",
    "doi": "string",
    "grade": "string",
    "found_in": "string",
    "other_title": "string",
    "unanswered": "string",
    "openalex_id": "string",
    "lane": "string",
    "lane_turn": "Int64",
}
WORKS = {
    "openalex_id": "string",
    "title": "string",
    "year": "Int64",
    "cited_by": "Int64",
    "bibliography": "string",
}
LINKS = {"citing": "string", "cited": "string"}

CheckedEntries = Sequence[tuple[str, EntryCheck]]
"""Each entry's bibliography, and what is known of the entry."""


def entry_table(checked: CheckedEntries, places: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """A row for each entry. `places` gives a work's first mention, by any of its names."""
    rows = (
        {
            **next((places[known] for known in one.entry.work.names if known in places), {}),
            "bibliography": name,
            "key": one.entry.key,
            "title": one.title or None,
            "arxiv_id": one.entry.work.arxiv_id or None,
            "doi": one.entry.work.doi or None,
            "grade": one.grade.value,
            "found_in": ", ".join(one.by_id or one.by_title) or None,
            "other_title": one.other_title,
            "unanswered": ", ".join(f"{who} ({why})" for who, why in one.unanswered.items())
            or None,
            "openalex_id": one.in_openalex and one.in_openalex.id,
        }
        for name, one in checked
    )
    return typed_frame(rows, ENTRIES)


def network_tables(checked: CheckedEntries) -> dict[str, pd.DataFrame]:
    """The works that OpenAlex knows, and the citations among them."""
    bibliographies: dict[str, set[str]] = {}
    versions: dict[str, list[WorkRecord]] = {}
    for name, one in checked:
        work = _identity(one)
        bibliographies.setdefault(work, set()).add(name)
        if one.in_openalex:
            versions.setdefault(work, []).append(one.in_openalex)

    works = []
    node: dict[str, str] = {}
    for work, records in versions.items():
        best = max(records, key=lambda record: record.cited_by or 0)
        node |= {record.id: best.id for record in records}
        first, *others = bibliographies[work]
        row = (best.id, best.title, best.year, best.cited_by, SHARED if others else first)
        works.append(dict(zip(WORKS, row, strict=True)))
    links = {
        (node[record.id], node[cited])
        for records in versions.values()
        for record in records
        for cited in record.cites
        if cited in node and node[cited] != node[record.id]
    }
    pairs = (dict(zip(LINKS, link, strict=True)) for link in sorted(links))
    return {"works": typed_frame(works, WORKS), "links": typed_frame(pairs, LINKS)}


def _identity(one: EntryCheck) -> str:
    """A work's key. Records that share a long title are one work: a preprint and its paper."""
    record = one.in_openalex
    words = plain_words(record.title if record else one.title)
    return record.id if record and len(words.split()) < 4 else words
