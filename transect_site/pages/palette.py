"""One colour for each label, the same on every page of a family."""

from dataclasses import dataclass
from itertools import cycle

from transect_site.names import label_anchor
from transect_site.spec.vocabulary import vocabularies
from transect_site.store.door import Door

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


def family_palette(door: Door, family: str) -> Palette:
    """Colour labels in the order in which the family's Specs list them."""
    palette: Palette = {"phases": {}, "subagents": {}}
    unused = {surface: cycle(_COLOURS) for surface in palette}
    for spec in map(door.spec, door.catalog.rubrics[family]):
        for surface, vocabulary in vocabularies(spec).items():
            fixed = {vocabulary.operational: _OPERATIONAL, vocabulary.fallback: _FITS_NOTHING}
            for label in vocabulary.labels:
                if label not in palette[surface]:
                    palette[surface][label] = fixed.get(label) or next(unused[surface])
    return palette


@dataclass(frozen=True)
class Labels:
    """How one page shows one vocabulary's labels."""

    colours: dict[str, str]
    spec: str
    surface: str
    to_family: str

    def anchor(self, label: str) -> str:
        return label_anchor(self.spec, self.surface, label)

    def href(self, label: str) -> str:
        return f"{self.to_family}rubric.html#{self.anchor(label)}"


def linked(palette: Palette, spec: str, to_family: str) -> dict[str, Labels]:
    """Tie each label to its definition under a Spec, from a page at some distance."""
    return {
        surface: Labels(colours, spec, surface, to_family) for surface, colours in palette.items()
    }


def ink_on(colour: str) -> str:
    """Black or white, whichever can be read on a colour."""
    red, green, blue = (channel / 255 for channel in bytes.fromhex(colour[1:]))
    luminance = 0.2126 * red**2.2 + 0.7152 * green**2.2 + 0.0722 * blue**2.2
    return "#000" if luminance > 0.18 else "#fff"
