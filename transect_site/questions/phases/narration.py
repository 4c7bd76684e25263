"""A headline, a summary and groups of turns for each phase's card."""

from collections.abc import Sequence

from transect_site.judging.judges import JudgeSession, together
from transect_site.questions.digests import spread
from transect_site.questions.phases import facts
from transect_site.questions.phases.prompts import Narration, Narrative, PhasePrompts
from transect_site.questions.phases.stretches import Story, Stretch
from transect_site.questions.phases.verification import DIGESTS_SHOWN
from transect_site.run import Run
from transect_site.settings import Member
from transect_site.support.names import MAIN
from transect_site.tables.judged import TurnGroup

PHASES_PER_CALL = 8


async def narrate(
    run: Run, prompts: PhasePrompts, session: JudgeSession, phases: Sequence[Stretch]
) -> list[Story]:
    narrator = prompts.settings.first_model
    if narrator is None:
        return [_from_facts(run, phase) for phase in phases]
    items = ((phase.index, _describe(phase)) for phase in phases if prompts.settings.narrate)
    requests = list(prompts.requests("narrate", Narration, items, PHASES_PER_CALL))
    results = await together(session.ask(Member(narrator, 0), request) for request in requests)
    told = {
        narrative.phase: narrative
        for request, result in zip(requests, results, strict=True)
        for narrative in (result.value.phases if result.value else ())
        if narrative.phase in request.numbers and narrative.headline.strip()
    }
    return [_from_narrative(phase, told.get(phase.index)) for phase in phases]


def _describe(phase: Stretch) -> str:
    heading = f'PHASE {phase.index}: turns {phase.start} to {phase.end}, labelled "{phase.label}".'
    return "\n".join([heading, *(t.digest or "" for t in spread(phase.digested, DIGESTS_SHOWN))])


def _from_narrative(phase: Stretch, told: Narrative | None) -> Story:
    if told is None:
        return Story(phase.label, "", "fallback", _groups(phase, {}))
    inside = (group for group in told.groups if phase.start <= group.start <= phase.end)
    titles = {group.start: group.title.strip() for group in inside}
    return Story(told.headline.strip(), told.summary.strip(), "model", _groups(phase, titles))


def _from_facts(run: Run, phase: Stretch) -> Story:
    turns = run.lane_turns[MAIN][phase.start : phase.end + 1]
    return Story(
        facts.headline(turns) or phase.label, facts.summary(turns), "facts", _groups(phase, {})
    )


def _groups(phase: Stretch, titles: dict[int, str]) -> list[TurnGroup]:
    """Cover the phase exactly, whatever starts the narrator gave."""
    given = sorted(titles.items()) or [(phase.start, phase.label)]
    starts = [phase.start, *(start for start, _ in given[1:])]
    ends = [*(start - 1 for start in starts[1:]), phase.end]
    return [
        TurnGroup(
            phase_index=phase.index, group_index=n, turn_start=start, turn_end=end, title=title
        )
        for n, (start, end, (_, title)) in enumerate(zip(starts, ends, given, strict=True))
    ]
