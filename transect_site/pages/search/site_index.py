"""The index over all runs: which hold each term, and what each is called."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from transect_site.pages.family.summary import SUMMARY_FILE, SUMMARY_FOLDER, RunSummary
from transect_site.pages.links import run_title
from transect_site.pages.search.index import (
    Document,
    IndexFile,
    Passage,
    collection_files,
    packed,
    term_files,
    unpacked,
)
from transect_site.pages.search.shards import Postings, Shard, smallest, total_postings
from transect_site.rates.groupings import MODEL_AND_AGENT
from transect_site.store.records import Entry
from transect_site.tables.arrow import as_stream

_DETAILS = "details"
"""The collection that has a document for each run, in the order of the list of runs."""
_FILTERS = "phase", "lane", "tool"
_RUNS_PER_LIST = 250
"""The list of runs is split, so that a result can be shown without loading every title."""


class IndexedRun(NamedTuple):
    slug: str
    family: str
    family_name: str
    title: str
    details: Sequence[Passage]

    @classmethod
    def of(cls, entry: Entry, content: Path) -> "IndexedRun":
        title: str | None = None
        facts: list[tuple[str, str | None]] = [("model", entry.model)]
        # A summary that cannot be read is reported by its family's page.
        with suppress(OSError, ValidationError):
            file = content / entry.folder / SUMMARY_FOLDER / SUMMARY_FILE
            summary = RunSummary.model_validate_json(file.read_bytes())
            title = summary.info.title
            fields = {"model": summary.info.model, "agent": summary.info.agent}
            fields |= {row.field: row.value for row in summary.fields}
            facts = [*fields.items(), *(("changed file", path) for path in summary.changed_paths)]
        names = [("title", title), ("sample", entry.sample_id)]
        origins = [("log", entry.source.name), ("run", entry.slug)]
        details = [Passage("run", text, name) for name, text in (*names, *facts, *origins) if text]
        shown = run_title(entry, title)
        return cls(entry.slug, entry.family, entry.family_name, shown, details)


_ABOUT = TypeAdapter(tuple[list[IndexedRun], dict[str, list[str]]])
"""A block's runs, and the values by which their documents can be filtered."""


def packed_block(runs: list[IndexedRun], collections: Sequence[Path]) -> bytes:
    """All that the site's index needs of some runs. `collections` has the folder of each."""
    choices: dict[str, set[str]] = {name: set() for name in _FILTERS}
    for facets in (unpacked(collection / "facets.js") for collection in collections):
        choices["phase"].update(facets["phase"])
        choices["lane"].update(facets["lane"])
        choices["tool"].update(*facets["tool"])
    about = _ABOUT.dump_json((runs, {name: sorted(values) for name, values in choices.items()}))
    postings = total_postings(map(_shards_of, collections))._asdict()
    columns = {name: pa.ListArray.from_arrays([0, len(x)], x) for name, x in postings.items()}
    return as_stream(pa.table({"about": [about], **columns}))


def site_index_files(blocks: Iterable[bytes]) -> Iterator[IndexFile]:
    """Each family's runs must come together, since the index says only how many it has."""
    runs: list[IndexedRun] = []
    postings: list[Postings] = []
    choices: dict[str, set[str]] = {name: set() for name in _FILTERS}
    for block in blocks:
        about, vocabulary, *columns = (x[0] for x in pa.ipc.open_stream(block).read_all().columns)
        terms, holders, scores = (column.values.to_numpy() for column in columns)
        more, of_block = _ABOUT.validate_json(about.as_py())
        numbers = np.arange(len(runs), len(runs) + len(more))
        postings.append(Postings(vocabulary.values, terms, smallest(numbers)[holders], scores))
        runs += more
        for name, values in of_block.items():
            choices[name].update(values)
    families = [list(members) for _, members in groupby(runs, lambda run: run.family)]
    yield from term_files(
        postings,
        families=[
            {"family": first.family, "familyName": first.family_name, "runs": 1 + len(others)}
            for first, *others in families
        ],
        runsPerList=_RUNS_PER_LIST,
        **{name: sorted(values - {""}) for name, values in choices.items()},
    )
    names = [name for members in families for name in _names(members)]
    for number, start in enumerate(range(0, len(names), _RUNS_PER_LIST)):
        yield f"runs-{number}.js", packed(names[start : start + _RUNS_PER_LIST])
    for name, data in collection_files(Document("", "", run.details) for run in runs):
        yield f"{_DETAILS}/{name}", data


def _names(family: list[IndexedRun]) -> Iterator[tuple[str, str, str]]:
    """Each run's slug and title, and its model or agent where the family has several."""
    details = [{detail.tool: detail.text for detail in run.details} for run in family]
    varied = [name for name in MODEL_AND_AGENT if len({own.get(name) for own in details}) > 1]
    for run, own in zip(family, details, strict=True):
        yield run.slug, run.title, ", ".join(own[name] for name in varied if name in own)


def _shards_of(collection: Path) -> Iterator[Shard]:
    count = len(unpacked(collection / "index.js")["firsts"])
    return (unpacked(collection / f"terms-{number}.js") for number in range(count))
