"""Finding the ids and titles of scholarly works in text."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from ahocorasick_rs import BytesAhoCorasick
from pybtex.exceptions import PybtexError
from pybtex.richtext import Text


class CitedWork(NamedTuple):
    """A work as a text cites it. A field that the text does not give is empty."""

    arxiv_id: str = ""
    doi: str = ""
    title: str = ""

    @property
    def names(self) -> list[str]:
        """The ids and the title by which other mentions are matched with it, the surest first."""
        return [name for name in (self.arxiv_id, self.doi, plain_words(self.title)) if name]

    def filled_from(self, other: "CitedWork") -> "CitedWork":
        return CitedWork(*(own or theirs for own, theirs in zip(self, other, strict=True)))


def plain_words(title: str) -> str:
    """A title without its case, accents and punctuation."""
    letters = unicodedata.normalize("NFKD", title.casefold())
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters)))


# Ids

_ARXIV_ID = r"(?:\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z-]{2,8}(?:\.[a-z]{2})?/\d{7})(?!\d)"
_ID = re.compile(
    rf"""(?aix)
    (?=[1ac])  # Most places fail here, which is much quicker than trying each alternative.
    (?: (?: 10\.48550/arxiv\. | arxiv\.org/(?:abs|pdf|html)/ | corr\W{{1,4}}abs/
      | arxiv (?:[ _-]?ids?|\ preprint)? [ :="'`*(\[]{{0,5}} )
    (?P<arxiv>{_ARXIV_ID}) (?:v\d+)? (?:\.pdf)?
    | (?<![\d.]) (?P<doi>10\.\d{{4,9}}(?:/|%2f)
      (?: [\w./:;+%-] | \\_ | \([\w.:-]*\) | <\d[\w:.-]*> )++ ) )  # Brackets only in pairs.
    """
)
_PAGE_OF_DOI = re.compile(r"(?:v\d\d?\.(?:full|abstract)|/(?:full|abstract|e?pdf))?(?:\.pdf)?$")
_RATIO = re.compile(r"[\d.]+/(?:\D*+\d{0,2}\D*|\d{1,4}(?:\.\d+)?\D*)")


def _ids(line: str) -> Iterator[tuple[int, int, CitedWork]]:
    for found in _ID.finditer(line):
        if found["arxiv"]:
            # An old id is the same with or without its subject class, as in math.GT/0309136.
            yield *found.span(), CitedWork(re.sub(r"\.[a-z]+/", "/", found["arxiv"].lower()))
            continue
        doi = unquote(found["doi"]).replace("\\", "").lower().rstrip(".:;/_-")
        doi = _PAGE_OF_DOI.sub("", doi)
        announced = "doi" in line[max(found.start() - 16, 0) : found.start()].lower()
        if "/" in doi and (announced or not _RATIO.fullmatch(doi)):
            yield *found.span(), CitedWork(doi=doi)


# Titles

_MINOR = (
    "a|about|across|against|an|and|are|as|at|between|beyond|by|for|from|in|into|is|its|of|on|or"
    "|over|that|the|through|to|towards?|under|using|via|vs|with|without"
)
# A year marks a date or a venue, as in "Accessed 1 May 2020".
_WORD = r"(?:(?!(?:19|20)\d\d\b)[a-z]?-?[A-Z0-9][\w'’+-]*+[:,?!]?)"
_TITLE_CASE = rf"{_WORD}(?: (?:{_WORD}|(?:{_MINOR})\b)){{3,24}}+"
_APA_YEAR = r"\. \((?:19|20)\d\d[a-z]?\)\."
# In quotes, emphasis or a link, or after the authors and year of an APA entry.
_MARKED_TITLE = re.compile(
    rf"""["“*\[]({_TITLE_CASE})\.?["”*\]]"""
    rf"|[A-Z]{_APA_YEAR} ([A-Z][^.?(\s]*+(?: [^.?(\s]++){{3,24}}+(?:\?|(?=\.| \()))"
)
_TITLE_BEFORE_ID = re.compile(
    rf"(?:[\W\d]{{0,7}}\W)?({_TITLE_CASE})\.?[ (\[<,–—-]+(?:https?://\S*)?"
)
_TITLE_AFTER_ID = re.compile(rf"[ \t:\]–—-]+({_TITLE_CASE})(?: \(\d{{4}}\))?\.?\s*")
_SCHOLARLY = re.compile(rf"(?i)\b(?:et al|paper|proceedings|arxiv)\b|{_APA_YEAR}")
_LEADS_TO_TITLE = re.compile(r"[ \t:(–—*-]*")
# A venue, pages and an address may part a title from its id. Other words start a new thought.
_PROSE = re.compile(
    r";|\b(?:See|Also|But)\b|(?<![\w/.'’-])"
    r"(?!(?:of|on|in|the|by|et|al|pp|vol|no|preprint|doi|https?)\b|and [A-Z])[a-z]"
)


def _in_line(line: str) -> Iterator[CitedWork]:
    """A line's ids, each with the title that stands by it, and then its other titles."""
    ids = list(_ids(line))
    edges = [0, *(edge for start, end, _ in ids for edge in (start, end)), len(line)]
    gaps = [line[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    titles = [list(_MARKED_TITLE.finditer(gap)) for gap in gaps]
    for i, (_, _, work) in enumerate(ids):
        before, after = titles[i : i + 2]
        title: re.Match[str] | None
        if before and not _PROSE.search(gaps[i], before[-1].end()):
            title = before.pop()
        elif after and _LEADS_TO_TITLE.fullmatch(gaps[i + 1], 0, after[0].start()):
            title = after.pop(0)
        elif len(ids) == 1:
            title = _TITLE_AFTER_ID.fullmatch(gaps[1]) or _TITLE_BEFORE_ID.fullmatch(gaps[0])
        else:
            title = None
        yield work._replace(title=_title(title)) if title else work
    for gap, found in zip(gaps, titles, strict=True):
        for title in found:
            if _SCHOLARLY.search(gap, max(title.start() - 60, 0), title.end() + 60):
                yield CitedWork(title=_title(title))


def _title(found: re.Match[str]) -> str:
    return (found[1] or found[2]).rstrip(",:")


# BibTeX, by patterns, since a log holds it in scraps and between other text

_BRACED = r"\{(?:[^{}]++|\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\})*+\}"
_KINDS = "article|book|conference|in(?:book|collection|proceedings)|misc|phdthesis|techreport"
_ENTRY = re.compile(rf"@(?i:{_KINDS}) ?({_BRACED})")
_FIELD = re.compile(rf'\b(\w++)\s*+=\s*+({_BRACED}|"(?:\\.|[^"\\])*+")')
_ID_FIELDS = ("doi", "url", "journal", "volume", "booktitle", "howpublished", "note")


def from_bibtex(fields: Mapping[str, str]) -> CitedWork:
    """The work that an entry cites, given its fields by their names in lower case."""
    texts = [f"{name} {fields[name]}" for name in _ID_FIELDS if name in fields]
    texts += [f"arXiv:{fields[name].strip()}" for name in ("eprint", "arxivid") if name in fields]
    work = CitedWork(title=_from_latex(fields.get("title", "")))
    for text in texts:
        # DBLP has `volume = {abs/1706.03762}`, and some exports brace a DOI's underscores.
        for _, _, found in _ids(re.sub("[{}]", "", text).replace("volume abs/", "arXiv:")):
            work = work.filled_from(found)
    return work


def _from_latex(latex: str) -> str:
    # To the decoder, a bare % starts a comment, and commands for type styles are words.
    text = re.sub(r"(?<!\\)%", r"\\%", " ".join(latex.split()))
    text = re.sub(r"\\(?:emph|em|it|bf|sc|tt|rm|mbox|ensuremath|(?:text|math)\w\w)\b ?", "", text)
    with suppress(PybtexError, ValueError):
        text = str(Text.from_latex(text))
    return re.sub(r"[{}$]", "", text)


# Finding them fast

_CUE = re.compile(rf"arxiv|abs/|10\.\d{{4,9}}[/%]|et al|paper|proceedings|{_APA_YEAR}".encode())
_CUE_OPENINGS = BytesAhoCorasick(
    [b"arxiv", b"abs/", b"10.", b"et al", b"paper", b"proceedings", b". ("]
)
"""Where to try `_CUE`. They are found many times faster than any pattern."""


def mentions(text: str) -> Iterator[CitedWork]:
    # Splitting on a pattern with one group gives the text and the entries in turn.
    for i, part in enumerate(_ENTRY.split(text)):
        if i % 2 == 0:
            for line in _lines_with_cues(part):
                yield from _in_line(line)
            continue
        work = from_bibtex({name.lower(): value[1:-1] for name, value in _FIELD.findall(part)})
        if work.names:
            yield work


def _lines_with_cues(text: str) -> Iterator[str]:
    # One byte for each character, so that positions in it are positions in the text.
    folded, end = text.encode("ascii", "replace").lower(), 0
    for _, start, _ in _CUE_OPENINGS.find_matches_as_indexes(folded, overlapping=True):
        if start >= end and _CUE.match(folded, start):
            if (end := folded.find(b"\n", start)) < 0:
                end = len(folded)
            yield text[folded.rfind(b"\n", 0, start) + 1 : end]
