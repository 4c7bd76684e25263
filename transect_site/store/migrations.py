"""Reading what earlier formats stored.

Format 1 kept every run's entry in `catalog.json`, and kept judges' answers about phases and roles
as the rows of their tables. Its catalog is split when a command first locks the store. Its analyses
are converted as they are read, and never rewritten.
"""

from collections import defaultdict
from collections.abc import Iterator

from transect_site.store.records import Analysis
from transect_site.support.names import MAIN, turn_name
from transect_site.tables.answers import PHASES, ROLES, Answer, AnswerSet, MemberVote
from transect_site.tables.judged import Decided, Vote
from transect_site.tables.run_tables import Tables

_DECIDED, _VOTE = set(Decided.model_fields), set(Vote.model_fields)
_PROJECTED = (
    *("phase_turns", "phase_turn_votes", "subagent_votes"),
    *("label_definitions", "verifier_reviews", "judge_calls"),
)


def current_analysis(analysis: Analysis) -> Analysis:
    """Turn format 1's judged rows into answers. Any other analysis is returned as it is."""
    tables, settings = analysis.tables, analysis.judging
    if not (settings and tables.label_definitions):
        return analysis
    answers = tuple(
        AnswerSet(
            rubric=analysis.spec_key,
            question="",
            definitions=definitions,
            settings=settings,
            items=tuple(items(tables)),
            calls=tuple(call for call in tables.judge_calls if call.surface == name),
        )
        for name, items in ((PHASES, _phase_answers), (ROLES, _role_answers))
        if (definitions := tuple(row for row in tables.label_definitions if row.surface == name))
    )
    no_role = dict.fromkeys([*_DECIDED, "label", "status"])
    subagents = tuple(row.model_copy(update=no_role) for row in tables.subagents)
    measured = tables.model_copy(update=dict.fromkeys(_PROJECTED, ()) | {"subagents": subagents})
    return analysis.model_copy(update={"tables": measured, "answers": answers})


def _phase_answers(tables: Tables) -> Iterator[Answer]:
    votes = defaultdict(list)
    for row in tables.phase_turn_votes:
        vote = row.model_dump(include=_VOTE)
        votes[row.turn].append(MemberVote(label=row.phase, filled=row.basis == "filled", **vote))
    reviews = {
        turn: review
        for review in tables.verifier_reviews
        if review.surface == PHASES
        for turn in range(review.turn_start or 0, (review.turn_end or 0) + 1)
    }
    for turn in tables.phase_turns:
        cast = votes[turn.turn]
        yield Answer(
            name=turn_name(MAIN, turn.turn),
            label=turn.phase,
            status="ok" if turn.voted_label else cast[0].status if cast else "not_asked",
            votes=tuple(cast),
            review=reviews.get(turn.turn),
            lane=MAIN,
            lane_turn=turn.turn,
            **turn.model_dump(include=_DECIDED),
        )


def _role_answers(tables: Tables) -> Iterator[Answer]:
    votes = defaultdict(list)
    for row in tables.subagent_votes:
        votes[row.lane].append(MemberVote(**row.model_dump(include={*_VOTE, "label"})))
    reviews = {review.lane: review for review in tables.verifier_reviews}
    for sub in tables.subagents:
        yield Answer(
            name=sub.lane,
            status="not_asked" if sub.status in (None, "no_task") else sub.status,
            votes=tuple(votes[sub.lane]),
            review=reviews.get(sub.lane),
            lane=sub.lane,
            **sub.model_dump(include={*_DECIDED, "label"}),
        )
