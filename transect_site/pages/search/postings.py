"""Which documents hold each term, as sorted shards. No step loops over the terms in Python."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count, pairwise
from typing import TypedDict

import numpy as np

_POSTINGS_PER_SHARD = 60_000
_POSTINGS_PER_TERM = 4
"""The space that a term's own text takes in a shard, counted in postings."""


class Shard(TypedDict):
    terms: str
    """In the order of their code points, with a space between them."""
    counts: list[int]
    """How many documents hold each."""
    gaps: list[int]
    """For one term after another, its first document, and then the step to each next."""


class Postings:
    def __init__(self) -> None:
        self._ids: dict[bytes, int] = defaultdict(count().__next__)
        self._held = array("I")
        self._sizes: list[int] = []

    def add(self, terms: Collection[bytes]) -> None:
        """Take the next document's terms, each once."""
        self._held.extend(map(self._ids.__getitem__, terms))
        self._sizes.append(len(terms))

    def shards(self) -> Iterator[Shard]:
        if not (terms := sorted(self._ids)):
            return
        ranks = np.empty(len(terms), np.int64)
        ranks[np.fromiter(map(self._ids.__getitem__, terms), np.int64)] = np.arange(len(terms))
        # One number for each posting, which sorts by term and then by document.
        documents = len(self._sizes)
        keys = ranks[np.asarray(self._held)]
        counts = np.bincount(keys)
        keys *= documents
        keys += np.repeat(np.arange(documents, dtype=np.uint32), self._sizes)
        keys.sort()

        starts = np.append(0, counts.cumsum())
        weights = starts[:-1] + _POSTINGS_PER_TERM * np.arange(len(terms))
        _, firsts = np.unique(weights // _POSTINGS_PER_SHARD, return_index=True)
        for first, end in pairwise([*firsts, len(terms)]):
            numbers = keys[starts[first] : starts[end]] % documents
            gaps, heads = np.diff(numbers, prepend=0), starts[first:end] - starts[first]
            gaps[heads] = numbers[heads]
            yield Shard(
                terms=b" ".join(terms[first:end]).decode(),
                counts=counts[first:end].tolist(),
                gaps=gaps.tolist(),
            )
