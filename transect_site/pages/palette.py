"""One colour for each label, the same on every page of a family."""

from collections.abc import Iterable
from itertools import cycle

from transect_site.spec import Spec
from transect_site.spec.vocabulary import vocabularies

Palette = dict[str, dict[str, str]]
"""By surface, then by label."""

# From Paul Tol's qualitative schemes, without those too dark or pale for one of our two themes.
# No palette keeps this many apart for every reader, so a label is always written out as well.
_COLOURS = (
    *("#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee7733"),
    *("#44aa99", "#ffaabb", "#999933", "#aa4499", "#bbcc33", "#0077bb", "#cc3311"),
)
_OPERATIONAL = "#9aa0a6"
_FITS_NOTHING = "#d9cbb4"


def palette_of(specs: Iterable[Spec]) -> Palette:
    """Colour labels in the order in which the family's Specs list them."""
    palette: Palette = {"phases": {}, "subagents": {}}
    unused = {surface: cycle(_COLOURS) for surface in palette}
    for spec in specs:
        for surface, vocabulary in vocabularies(spec).items():
            fixed = {vocabulary.operational: _OPERATIONAL, vocabulary.fallback: _FITS_NOTHING}
            for label in vocabulary.labels:
                if label not in palette[surface]:
                    palette[surface][label] = fixed.get(label) or next(unused[surface])
    return palette


def ink_on(colour: str) -> str:
    """Black or white, whichever can be read on a colour."""
    red, green, blue = (channel / 255 for channel in bytes.fromhex(colour[1:]))
    luminance = 0.2126 * red**2.2 + 0.7152 * green**2.2 + 0.0722 * blue**2.2
    return "#000" if luminance > 0.18 else "#fff"
