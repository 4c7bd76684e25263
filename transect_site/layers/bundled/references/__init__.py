"""The scholarly works that a run mentions, and where each first appears."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from transect_site import Context, Layer, Markdown, Run, Table, TurnChart
from transect_site.layers.bundled.references.mentions import CitedWork, mentions
from transect_site.layers.bundled.typed_frame import PLACE_COLUMNS, typed_frame

_TEXT_COLUMNS = dict.fromkeys(("source", "evidence", *CitedWork._fields), "string")


def references() -> Layer:
    """arXiv ids, DOIs and titles, and where each work first appears."""
    return Layer("references", frame=_first_appearances, section=_section)


def cited_works(run: Run) -> dict[CitedWork, dict[str, Any]]:
    """Each work, as fully as the run names it, with the place and source of its first mention."""
    first: dict[CitedWork, dict[str, Any]] = {}
    found = ((passage, mention) for passage in _passages(run) for mention in mentions(passage.text))
    for passage, mention in sorted(found, key=lambda pair: pair[0].order):
        first.setdefault(mention, {**passage.place, "source": passage.source})

    known: dict[str, CitedWork] = {}
    for mention in first:
        for name in mention.names:
            known[name] = known.get(name, mention).filled_from(mention)

    def completed(mention: CitedWork) -> CitedWork:
        fuller = mention
        for name in mention.names:
            fuller = fuller.filled_from(known[name])
        return mention if fuller == mention else completed(fuller)

    works: dict[str, tuple[CitedWork, dict[str, Any]]] = {}
    for mention, where in first.items():
        work = completed(mention)
        works.setdefault(work.names[0], (work, where))
    return dict(works.values())


def _first_appearances(context: Context) -> pd.DataFrame:
    rows = [
        where
        | {"evidence": "arXiv id" if work.arxiv_id else "DOI" if work.doi else "title"}
        | {field: text or None for field, text in work._asdict().items()}
        for work, where in cited_works(context.run).items()
    ]
    return typed_frame(rows, PLACE_COLUMNS | _TEXT_COLUMNS)


def _section(context: Context) -> list[TurnChart | Table | Markdown]:
    works = context.frame
    if works.empty:
        return []
    shown = works.assign(works=1, id=("arXiv:" + works["arxiv_id"]).fillna(works["doi"]))
    headings = {"turn": "First turn", "source": "From", "id": "Id", "title": "Title"}
    by_id = shown["id"].count()
    return [
        TurnChart("works", cumulative=True, title="References", data=shown),
        Table(headings, data=shown, title="Where each work first appears", folded=len(works) > 15),
        Markdown(
            f"{by_id:,} found by arXiv id or DOI, and {len(works) - by_id:,} by title alone, in "
            "any agent's prompts, turns and tool results. Titles are matched by their form, so "
            "many are missed, and a work counts twice if its id and title never stand together. "
            "A mention does not show that the work was read, or that it exists.",
            caveat=True,
        ),
    ]


class _Passage(NamedTuple):
    order: float
    place: Mapping[str, Any]
    source: str
    text: str


_SOURCES = {"system": "prompt", "user": "prompt", "assistant": "agent", "tool": "tool"}


def _passages(run: Run) -> Iterator[_Passage]:
    for message in run.messages:
        if source := _SOURCES.get(message.role):
            yield _Passage(message.order, message.place, source, message.text)
    for act in run.interventions:
        yield _Passage(act.order, act.place, "person", act.content)
    for turn in run.turns:
        yield _Passage(turn.order, turn.place, "agent", f"{turn.reasoning}\n{turn.text}")
    uses = [(turn, tool) for turn in run.turns for tool in turn.tools]
    for at, tool in (*uses, *((loose, loose.tool) for loose in run.loose_tools)):
        yield _Passage(at.order, at.place, "agent", "\n".join(_labelled(tool.arguments)))
        # A delegation's result is kept with its call, but follows all that the sub-agent did.
        ends = (turn.order + 1 for lane in tool.spawned for turn in run.lane_turns[lane])
        after = max(ends, default=at.order + 0.5)
        yield _Passage(after, at.place, "tool", f"{tool.result or ''}\n{tool.error or ''}")


def _labelled(value: object, name: str = "") -> Iterator[str]:
    """A tool's arguments as text. A name is kept if it shows that a number is an arXiv id."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _labelled(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _labelled(item, name)
    elif isinstance(value, str):
        yield f"{name}: {value}" if "arxiv" in name.lower() else value
