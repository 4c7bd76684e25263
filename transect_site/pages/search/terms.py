"""Splitting text into terms, exactly as `query.js` does."""

import re
import unicodedata

LONGEST_TERM = 32

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which spaces do not set words apart.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    r"\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_STRETCH = re.compile(rf"[{_UNSPACED}]+")
_ASCII_BREAKS = bytes(c if c > 0x7F or chr(c).isalnum() else 0x20 for c in range(256))


def terms(text: str) -> set[bytes]:
    """The text's words, as UTF-8. A script without spaces gives each character and each pair."""
    # Splitting bytes is many times quicker than any pattern, and settles nearly every word.
    data = unicodedata.normalize("NFC", text).lower().encode()
    found = set(data.translate(_ASCII_BREAKS).split())
    if data.isascii() and max(map(len, found), default=0) <= LONGEST_TERM:
        return found
    unsettled = {chunk for chunk in found if len(chunk) > LONGEST_TERM or not chunk.isascii()}
    rest = b" ".join(unsettled).decode()
    more = {word[:LONGEST_TERM] for word in _WORD.findall(rest)}
    for stretch in _STRETCH.findall(rest):
        more.update(stretch, map(str.__add__, stretch, stretch[1:]))
    return (found - unsettled).union(map(str.encode, more))
