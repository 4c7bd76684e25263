"""Turning each holder's terms into sorted shards that give each term's holders.

A *holder* is a document or a run, and a *posting* says that one has a term. A long run has
millions, so no step here loops over them in Python.
"""

from array import array
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

_POSTINGS_PER_SHARD = 60_000
_POSTINGS_PER_TERM = 4
"""The space that a term's own text takes in a shard, counted in postings."""

Numbers = NDArray[np.unsignedinteger]
"""Each array has the smallest type that will do."""


class Postings(NamedTuple):
    """Those of some holders, as columns. No holder has a term twice."""

    vocabulary: pa.Array
    terms: Numbers
    """Places in the vocabulary, each of which is in use."""
    holders: Numbers
    scores: Numbers


class Shard(TypedDict):
    terms: str
    """In the order of their code points, with a space between them."""
    counts: list[int]
    """How many holders each has."""
    gaps: list[int]
    """For one term after another, its first holder, and then the step to each next."""
    scores: list[int]
    """One for each of `gaps`."""


def best_postings(terms: pa.DictionaryArray, holders: Numbers, scores: Numbers) -> Postings:
    """Where a holder has a term several times, keep the best score."""
    ranges = max(len(terms.dictionary), 1), _range(holders), _range(scores)
    keys = np.ravel_multi_index((terms.indices.to_numpy(), holders, scores), ranges)
    keys.sort()
    best = keys[np.diff(keys // ranges[-1], append=-1) != 0]
    holders, scores = _take_off(best, *ranges[1:])
    return Postings(terms.dictionary, smallest(best), holders, scores)


def total_postings(holders: Iterable[Iterable[Shard]]) -> Postings:
    """Make a holder of each set of shards, with the sum of its scores for each term."""
    listed, numbers, totals = [], [], []
    for number, of_holder in enumerate(holders):
        for shard in of_holder:
            counts, scores = array("I", shard["counts"]), array("I", shard["scores"])
            listed.append(shard["terms"])
            numbers.append(number)
            totals.append(np.add.reduceat(scores, np.cumsum(counts, dtype=np.int64) - counts))
    terms = compute.ascii_split_whitespace(pa.array(listed, pa.large_string()))
    found = terms.flatten().dictionary_encode()
    return Postings(
        found.dictionary,
        smallest(found.indices.to_numpy()),
        smallest(np.array(numbers, np.int64)).repeat(list(map(len, totals))),
        smallest(np.concatenate([np.empty(0, np.uint32), *totals])),
    )


def shards(postings: Iterable[Postings]) -> Iterator[Shard]:
    if not (parts := [part for part in postings if len(part.terms)]):
        return
    words, starts, holders, scores = _by_term(parts)
    counts = np.diff(starts)
    gaps = np.diff(holders, prepend=holders[:1])
    gaps[starts[:-1]] = holders[starts[:-1]]
    space = starts[:-1] + _POSTINGS_PER_TERM * np.arange(len(words))
    _, firsts = np.unique(space // _POSTINGS_PER_SHARD, return_index=True)
    for first, end in pairwise([*firsts, len(words)]):
        yield Shard(
            terms=" ".join(words[first:end]),
            counts=counts[first:end].tolist(),
            gaps=gaps[starts[first] : starts[end]].tolist(),
            scores=scores[starts[first] : starts[end]].tolist(),
        )


def _by_term(parts: list[Postings]) -> tuple[list[str], NDArray[np.int64], Numbers, Numbers]:
    """The sorted terms, where the postings of each start, and the postings' holders and scores."""
    vocabularies = pa.chunked_array([part.vocabulary for part in parts])
    words = compute.unique(vocabularies).sort()
    ranks = compute.index_in(vocabularies, words).to_numpy()
    holder_range = max(_range(part.holders) for part in parts)
    ranges = len(words), holder_range, max(_range(part.scores) for part in parts)
    keys, done = np.empty(sum(len(part.terms) for part in parts), np.int64), 0
    for vocabulary, terms, holders, scores in parts:
        columns, ranks = (ranks[terms], holders, scores), ranks[len(vocabulary) :]
        keys[done : (done := done + len(terms))] = np.ravel_multi_index(columns, ranges)
    keys.sort()
    holders, scores = _take_off(keys, *ranges[1:])
    return words.to_pylist(), keys.searchsorted(np.arange(len(words) + 1)), holders, scores


def smallest(numbers: NDArray[np.integer]) -> Numbers:
    return numbers.astype(np.min_scalar_type(_range(numbers)))


def _range(numbers: NDArray[np.integer]) -> int:
    return int(numbers.max(initial=0)) + 1


def _take_off(keys: NDArray[np.int64], holder_range: int, score_range: int) -> list[Numbers]:
    """Return the keys' holders and scores, and leave their terms. `unravel_index` would copy."""
    holders = np.empty(len(keys), np.min_scalar_type(holder_range))
    scores = np.empty(len(keys), np.min_scalar_type(score_range))
    np.divmod(keys, score_range, out=(keys, scores), casting="unsafe")
    np.divmod(keys, holder_range, out=(keys, holders), casting="unsafe")
    return [holders, scores]
