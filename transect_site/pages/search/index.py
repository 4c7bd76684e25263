"""Writing a collection: its documents' text, their terms, and what they can be filtered by."""

import base64
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, starmap
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic_core import from_json, to_json

from transect_site.pages.search.shards import Postings, best_postings, shards
from transect_site.pages.search.terms import terms
from transect_site.support.background import in_background

Kind = Literal[
    "run",
    "text",
    "reasoning",
    "arguments",
    "result",
    "message",
    "signal",
    "answer",
    "phase",
    "note",
    "rubric",
    "page",
]
IndexFile = tuple[str, bytes]

_TEXT_SHARD_CHARACTERS = 250_000
_SHARDS_WORTH_A_THREAD = 8
_BATCH_CHARACTERS = 2_000_000
"""So much text is split into terms at once, which takes ten times its size in memory."""
_COMPRESSION_LEVEL = 4
"""On real runs it saves an eighth of the bytes of level 1, and level 6 takes twice as long."""
_READ_SCORE, _WRITTEN_SCORE, _NAME_SCORE = 1, 3, 9
_OPENING, _CLOSING = b'Transect.searchData("', b'");\n'


class Passage(NamedTuple):
    kind: Kind
    text: str
    tool: str = ""
    """For a run's detail, the detail's name."""

    @property
    def score(self) -> int:
        """A word that the agent only read, perhaps in a listing, says less than one it wrote."""
        if self.kind == "run" and self.tool in ("title", "sample"):
            return _NAME_SCORE
        return _READ_SCORE if self.kind in ("result", "message") else _WRITTEN_SCORE


@dataclass(frozen=True)
class Document:
    """What a result leads to. All the words of a search must be in one document."""

    href: str
    title: str
    passages: Sequence[Passage]
    lane: str = ""
    phase: str = ""
    family: str = ""
    target: str = ""
    """The turn, as the timeline names it."""

    @property
    def size(self) -> int:
        return sum(len(passage.text) + 1 for passage in self.passages)


def packed(data: object) -> bytes:
    return _OPENING + base64.b64encode(zlib.compress(to_json(data), _COMPRESSION_LEVEL)) + _CLOSING


def unpacked(path: Path) -> Any:
    encoded = path.read_bytes().removeprefix(_OPENING).removesuffix(_CLOSING)
    return from_json(zlib.decompress(base64.b64decode(encoded)))


def term_files(postings: Iterable[Postings], **index: object) -> Iterator[IndexFile]:
    """The shards of the terms, and then the index, which gives the first term of each."""
    firsts = []
    for number, shard in enumerate(shards(postings)):
        firsts.append(shard["terms"].partition(" ")[0])
        yield f"terms-{number}.js", packed(shard)
    yield "index.js", packed({"firsts": firsts, **index})


def collection_files(documents: Iterable[Document]) -> Iterator[IndexFile]:
    """For a long run, other threads start on the files at once, and the caller can go on."""
    found = [replace(d, passages=[p for p in d.passages if p.text]) for d in documents]
    stretches = _stretches(found, _TEXT_SHARD_CHARACTERS)
    postings = (_postings(found, batch) for batch in _stretches(found, _BATCH_CHARACTERS))
    of_terms = term_files(postings, starts=[stretch.start for stretch in stretches])
    of_text = _text_files(found, stretches)
    if len(stretches) > _SHARDS_WORTH_A_THREAD:
        # Arrow, NumPy and zlib let go of the interpreter, and so use another core.
        of_terms, of_text = in_background(of_terms), in_background(of_text)
    return chain(of_terms, of_text)


def _stretches(documents: Sequence[Document], characters: int) -> list[range]:
    """Divide the documents' numbers. Only a single document makes a stretch with more text."""
    starts, size = [], 0
    for number, length in enumerate(document.size for document in documents):
        size += length
        if number == 0 or size > characters:
            starts.append(number)
            size = length
    return list(starmap(range, pairwise([*starts, len(documents)])))


def _postings(documents: Sequence[Document], numbers: range) -> Postings:
    """Each term has the score of the best passage that holds it."""
    passages = [(number, passage) for number in numbers for passage in documents[number].passages]
    found, places = terms(passage.text for _, passage in passages)
    holders = np.array([number for number, _ in passages], np.uint32)
    scores = np.array([passage.score for _, passage in passages], np.uint32)
    return best_postings(found, holders[places], scores[places])


def _text_files(documents: Sequence[Document], stretches: list[range]) -> Iterator[IndexFile]:
    facets = {name: [getattr(d, name) for d in documents] for name in ("lane", "phase", "family")}
    facets["kind"] = [sorted({passage.kind for passage in d.passages}) for d in documents]
    facets["tool"] = [sorted({passage.tool for passage in d.passages} - {""}) for d in documents]
    # The facets have a file of their own, because only a search with filters needs them.
    yield "facets.js", packed(facets)
    rows = [[d.href, d.title, d.target, d.phase, d.passages] for d in documents]
    for number, stretch in enumerate(stretches):
        yield f"text-{number}.js", packed(rows[stretch.start : stretch.stop])
