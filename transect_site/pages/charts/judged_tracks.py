"""The timeline's judged tracks: the phase band, and the judges' disagreement."""

from functools import partial
from itertools import groupby

from transect_site.pages.audit.judgements import Judgements
from transect_site.pages.charts.axes import Axis, Extent
from transect_site.pages.charts.tracks import LegendKey, Mark, Track
from transect_site.pages.numbers import percent
from transect_site.pages.palette import Labels, ink_on
from transect_site.support.names import MAIN, turn_target
from transect_site.support.text import clip
from transect_site.tables.run_tables import Tables

UNLABELLED = LegendKey("No label", "var(--ts-muted)", hollow=True)

_DISAGREEMENT = LegendKey("Disagreement", "var(--ts-ink)")
_NOT_JUDGED_ITSELF = 0.45


def key_of(labels: Labels, label: str) -> LegendKey:
    colour = labels.colour(label)
    return LegendKey(label, colour, ink=ink_on(colour), href=labels.href(label))


def judged_tracks(tables: Tables, judged: Judgements, labels: Labels) -> list[Track]:
    used = {phase.phase for phase in tables.phases}
    keys = [key_of(labels, x) for x in judged.definitions.get("phases", ()) if x in used]
    return [
        Track("phases", "band", "Phases", partial(_band, tables, labels), keys),
        Track("disagreement", "strip", "Disagreement", partial(_strip, tables), legend=False),
    ]


def _band(tables: Tables, labels: Labels, axis: Axis) -> list[Mark]:
    """Turns that took their label from a neighbour are faint, and those with none are hollow."""
    marks = []
    pieces = groupby(tables.phase_turns, key=lambda t: (t.phase_index, t.basis == "judged"))
    for (index, itself), alike in pieces:
        turns = list(alike)
        extent = axis.stretch(MAIN, turns[0].turn, turns[-1].turn)
        opens = turn_target(MAIN, turns[0].turn)
        if index is None:
            marks.append(Mark(extent, UNLABELLED, "These turns got no label.", opens))
            continue
        phase = tables.phases[index]
        how = "" if itself else " (not judged itself)"
        label = f"Phase {index}, {phase.phase}{how}: {clip(phase.headline, 120)}"
        key = key_of(labels, phase.phase)
        marks.append(Mark(extent, key, label, opens, opacity=1 if itself else _NOT_JUDGED_ITSELF))
    return marks


def _strip(tables: Tables, axis: Axis) -> list[Mark]:
    marks = []
    for share, alike in groupby(tables.phase_turns, key=lambda turn: turn.disagreement):
        if share is not None:
            turns = [turn.turn for turn in alike]
            extent = axis.stretch(MAIN, turns[0], turns[-1])
            marks.append(strip_mark(extent, share, turn_target(MAIN, turns[0])))
    return marks


def strip_mark(extent: Extent, share: float, target: str) -> Mark:
    """Unanimous turns are pale but there, since a gap means that there was no second vote."""
    label = f"{percent(share)} of the pairs of votes differ."
    return Mark(extent, _DISAGREEMENT, label, target, opacity=round(0.1 + 0.8 * share, 3))
