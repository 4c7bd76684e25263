"""Writing collections, and the index over them."""

import base64
import json
import operator
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from transect_site.search.terms import shard_of, terms

Kind = Literal["text", "reasoning", "arguments", "result", "message", "phase", "rubric", "page"]

_TEXT_SHARD_CHARACTERS = 250_000
_POSTINGS_PER_SHARD = 60_000
_OPENING, _CLOSING = 'Transect.searchData("', '");\n'


class Piece(NamedTuple):
    kind: Kind
    text: str
    tool: str = ""


@dataclass(frozen=True)
class Document:
    """What a result leads to. All the words of a search must be in one document."""

    href: str
    title: str
    pieces: Sequence[Piece]
    lane: str = ""
    phase: str = ""
    family: str = ""
    target: str = ""
    """The turn, as the timeline names it."""


def _packed(data: object) -> str:
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return _OPENING + base64.b64encode(zlib.compress(text.encode(), 3)).decode() + _CLOSING


def _unpacked(path: Path) -> Any:
    packed = path.read_text(encoding="ascii").removeprefix(_OPENING).removesuffix(_CLOSING)
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def _term_shards(postings: Mapping[str, list[int]]) -> list[tuple[str, str]]:
    size = sum(len(numbers) + 4 for numbers in postings.values())
    shards: list[dict[str, list[int]]] = [{} for _ in range(size // _POSTINGS_PER_SHARD + 1)]
    for term in sorted(postings):
        numbers = postings[term]
        gaps = list(map(operator.sub, numbers, [0, *numbers]))
        shards[shard_of(term, len(shards))][term] = gaps
    return [(f"terms-{number}.js", _packed(shard)) for number, shard in enumerate(shards)]


def collection_files(documents: Iterable[Document]) -> Iterator[tuple[str, str]]:
    postings: dict[str, list[int]] = defaultdict(list)
    facets: dict[str, list[Any]] = defaultdict(list)
    starts: list[int] = []
    shard: list[object] = []
    size = 0
    for number, document in enumerate(documents):
        pieces = [piece for piece in document.pieces if piece.text]
        text = "\n".join(piece.text for piece in pieces)
        for term in terms(text):
            postings[term].append(number)
        for name in ("lane", "phase", "family"):
            facets[name].append(getattr(document, name))
        facets["kind"].append(sorted({piece.kind for piece in pieces}))
        facets["tool"].append(sorted({piece.tool for piece in pieces} - {""}))
        if shard and size + len(text) > _TEXT_SHARD_CHARACTERS:
            yield f"text-{len(starts) - 1}.js", _packed(shard)
            shard, size = [], 0
        if not shard:
            starts.append(number)
        shard.append([document.href, document.title, document.target, document.phase, pieces])
        size += len(text)
    if shard:
        yield f"text-{len(starts) - 1}.js", _packed(shard)
    shards = _term_shards(postings)
    yield from shards
    # Apart, because only a search with filters needs them.
    yield "facets.js", _packed(facets)
    yield "index.js", _packed({"shards": len(shards), "starts": starts})


def site_index_files(runs: Sequence[tuple[dict[str, str], Path]]) -> Iterator[tuple[str, str]]:
    """Index runs, each given as what the search page says of it and its collection's folder."""
    postings: dict[str, list[int]] = defaultdict(list)
    choices: dict[str, set[str]] = {"phase": set(), "tool": set()}
    for number, (_, folder) in enumerate(runs):
        index, facets = _unpacked(folder / "index.js"), _unpacked(folder / "facets.js")
        choices["phase"].update(facets.get("phase", ()))
        choices["tool"].update(*facets.get("tool", ()))
        for shard in range(index["shards"]):
            for term in _unpacked(folder / f"terms-{shard}.js"):
                postings[term].append(number)
    shards = _term_shards(postings)
    yield from shards
    listed = {name: sorted(values - {""}) for name, values in choices.items()}
    yield "index.js", _packed({"shards": len(shards), "runs": [run for run, _ in runs], **listed})
