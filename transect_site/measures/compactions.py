"""Compactions: those that the log records, and those inferred from a fall in context."""

from collections import defaultdict
from collections.abc import Iterator

from transect_site.measures.tokens import MeasuredCalls
from transect_site.run import Call, Run
from transect_site.tables.measured import Event, Flush

SMALLEST_CONTEXT = 2_000
FALLS_BELOW = 0.6

_PLACE = {*Event.model_fields, "session"}


def compactions(run: Run, calls: MeasuredCalls) -> list[Flush]:
    found = sorted([*_recorded(run), *_inferred(run, calls)], key=lambda pair: pair[0])
    return [flush for _, flush in found]


def _recorded(run: Run) -> Iterator[tuple[int, Flush]]:
    for compaction in run.compactions:
        fields = compaction.model_dump(include=set(Flush.model_fields))
        yield compaction.order, Flush(inferred=False, **fields)


def _inferred(run: Run, calls: MeasuredCalls) -> Iterator[tuple[int, Flush]]:
    sessions: dict[tuple[str, str], list[tuple[Call, int]]] = defaultdict(list)
    for call, measures in calls:
        if call.kind == "agent" and measures.context is not None:
            sessions[call.lane, call.session].append((call, measures.context))
    for session, turns in sessions.items():
        recorded = [c.order for c in run.compactions if (c.lane, c.session) == session]
        for i in range(1, len(turns) - 1):
            (previous, before), (turn, after), (following, later) = turns[i - 1 : i + 2]
            if previous.abandoned:
                continue  # A person may have rewound the conversation here.
            if before < SMALLEST_CONTEXT or max(after, later) >= FALLS_BELOW * before:
                continue
            # A compaction recorded before the previous turn, this one or the next explains it.
            since = turns[i - 2][0].order if i > 1 else -1
            if not any(since < order < following.order for order in recorded):
                place = turn.model_dump(include=_PLACE)
                flush = Flush(inferred=True, tokens_before=before, tokens_after=after, **place)
                yield turn.order, flush
