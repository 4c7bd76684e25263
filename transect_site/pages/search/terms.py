"""Splitting text into terms, exactly as `query.js` does."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

LONGEST_TERM = 32

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which spaces do not set words apart.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_STRETCH = re.compile(rf"[{_UNSPACED}]+")
_ASCII_BREAKS = bytes(c if c > 0x7F or chr(c).isalnum() else 0x20 for c in range(256))
_TEXT = pa.large_string()


def terms(texts: Iterable[str]) -> tuple[pa.DictionaryArray, NDArray[np.int64]]:
    """Every term in these texts, and for each the number of the text that it is in.

    Splitting at ASCII is many times quicker than any pattern, and settles nearly every word. The
    other words are looked at once each, however often they come.
    """
    folded = (unicodedata.normalize("NFC", text).lower().encode() for text in texts)
    words, places = _split(pa.array([x.translate(_ASCII_BREAKS) for x in folded], _TEXT))
    sizes = compute.binary_length(words).to_numpy()
    is_ascii = compute.string_is_ascii(words).to_numpy(zero_copy_only=False)
    is_settled = is_ascii & (sizes <= LONGEST_TERM)
    others = words.filter(~is_settled).dictionary_encode()
    spaced = pa.array([" ".join(_terms_of(word)) for word in others.dictionary.to_pylist()], _TEXT)
    more, origins = _split(spaced.take(others.indices))
    found = pa.concat_arrays([words.filter(is_settled), more]).dictionary_encode()
    return found, np.concatenate([places[is_settled], places[~is_settled][origins]])


def _split(texts: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    lists = compute.ascii_split_whitespace(texts)
    words, places = lists.flatten(), compute.list_parent_indices(lists)
    is_word = compute.not_equal(words, "")  # A space at either end gives an empty one.
    return words.filter(is_word), places.filter(is_word).to_numpy()


def _terms_of(word: str) -> set[str]:
    """A script without spaces gives each character and each pair."""
    found = {part[:LONGEST_TERM] for part in _WORD.findall(word)}
    for stretch in _STRETCH.findall(word):
        found.update(stretch, map(str.__add__, stretch, stretch[1:]))
    return found
