"""Splitting text into terms, exactly as `query.js` does."""

import re
import unicodedata

LONGEST_TERM = 32
SHARD_PREFIX = 3

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which spaces do not set words apart.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_STRETCH = re.compile(rf"[{_UNSPACED}]+")


def terms(text: str) -> set[str]:
    """Words; and where there are none to find, each character and each pair."""
    found: set[str] = set()
    # Most text repeats itself, and splitting at spaces is much quicker than any pattern.
    for chunk in set(unicodedata.normalize("NFC", text).lower().split()):
        if chunk.isascii() and chunk.isalnum():
            found.add(chunk[:LONGEST_TERM])
            continue
        found.update(word[:LONGEST_TERM] for word in _WORD.findall(chunk))
        for stretch in _STRETCH.findall(chunk):
            found.update(stretch, map(str.__add__, stretch, stretch[1:]))
    return found


def shard_of(term: str, shards: int) -> int:
    """Terms that start alike share a shard, so a prefix needs only one."""
    number = 0
    for character in term[:SHARD_PREFIX]:
        number = (number * 131 + ord(character)) % 1_000_003
    return number % shards
