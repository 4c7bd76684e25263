"""Writing collections, and the index over them."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json, to_json

from transect_site.pages.search.postings import Postings
from transect_site.pages.search.terms import terms

Kind = Literal["text", "reasoning", "arguments", "result", "message", "phase", "rubric", "page"]

_TEXT_SHARD_CHARACTERS = 250_000
_OPENING, _CLOSING = 'Transect.searchData("', '");\n'


class Passage(NamedTuple):
    kind: Kind
    text: str
    tool: str = ""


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


def _packed(data: object) -> str:
    return _OPENING + base64.b64encode(zlib.compress(to_json(data), 1)).decode() + _CLOSING


def _unpacked(path: Path) -> Any:
    packed = path.read_text(encoding="ascii").removeprefix(_OPENING).removesuffix(_CLOSING)
    return from_json(zlib.decompress(base64.b64decode(packed)))


def _term_files(postings: Postings, **index: object) -> Iterator[tuple[str, str]]:
    """The shards, and then the index, which gives the first term of each."""
    firsts = []
    for number, shard in enumerate(postings.shards()):
        firsts.append(shard["terms"].partition(" ")[0])
        yield f"terms-{number}.js", _packed(shard)
    yield "index.js", _packed({"firsts": firsts, **index})


def collection_files(documents: Iterable[Document]) -> Iterator[tuple[str, str]]:
    postings = Postings()
    facets: dict[str, list[Any]] = defaultdict(list)
    starts: list[int] = []
    shard: list[object] = []
    size = 0
    for number, document in enumerate(documents):
        passages = [passage for passage in document.passages if passage.text]
        text = "\n".join(passage.text for passage in passages)
        postings.add(terms(text))
        for name in ("lane", "phase", "family"):
            facets[name].append(getattr(document, name))
        facets["kind"].append(sorted({passage.kind for passage in passages}))
        facets["tool"].append(sorted({passage.tool for passage in passages} - {""}))
        if shard and size + len(text) > _TEXT_SHARD_CHARACTERS:
            yield f"text-{len(starts) - 1}.js", _packed(shard)
            shard, size = [], 0
        if not shard:
            starts.append(number)
        shard.append([document.href, document.title, document.target, document.phase, passages])
        size += len(text)
    if shard:
        yield f"text-{len(starts) - 1}.js", _packed(shard)
    # The facets have a file of their own, because only a search with filters needs them.
    yield "facets.js", _packed(facets)
    yield from _term_files(postings, starts=starts)


def site_index_files(runs: Sequence[tuple[dict[str, str], Path]]) -> Iterator[tuple[str, str]]:
    """Index the runs. Each comes as its entry for the search page and its collection's folder."""
    postings = Postings()
    choices: dict[str, set[str]] = {"phase": set(), "tool": set()}
    for _, folder in runs:
        index, facets = _unpacked(folder / "index.js"), _unpacked(folder / "facets.js")
        choices["phase"].update(facets.get("phase", ()))
        choices["tool"].update(*facets.get("tool", ()))
        shards = (_unpacked(folder / f"terms-{n}.js") for n in range(len(index["firsts"])))
        postings.add(" ".join(shard["terms"] for shard in shards).encode().split())
    listed = {name: sorted(values - {""}) for name, values in choices.items()}
    yield from _term_files(postings, runs=[run for run, _ in runs], **listed)
