"""What a Spec's question is asked about in one run: the run, each turn or each sub-agent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from transect_site.questions.transcripts.sections import Section
from transect_site.run import Run
from transect_site.spec import SpecQuestion
from transect_site.support.grouping import grouped
from transect_site.support.names import MAIN, turn_name
from transect_site.tables.measured import TranscriptInfo

_SUCCEEDED = "It is asked only of runs that failed, and this one succeeded."
_UNSCORED = "It is asked only of runs that failed, and this one has no score."


@dataclass(frozen=True, eq=False)
class QuestionSubject:
    name: str
    sections: Sequence[Section]
    note: str
    """Tells the judge what to answer for."""
    task: str | None
    lane: str | None = None
    lane_turn: int | None = None
    turn: int | None = None

    @property
    def is_recorded(self) -> bool:
        """Whether the log has more of it than its instructions."""
        is_turn = any(section.lane_turn is not None for section in self.sections)
        return is_turn or any(p.source != "prompt" for s in self.sections for p in s.passages)


def subjects_of(
    run: Run, question: SpecQuestion, sections: Sequence[Section]
) -> Iterator[QuestionSubject]:
    by_lane = grouped((section.lane, section) for section in sections)
    if question.of == "run":
        yield QuestionSubject("run", sections, "Answer for the run as a whole.", run.task_prompt)
    elif question.of == "subagent":
        note = "The log is that of one sub-agent. Answer for it."
        for lane in run.subagents:
            own = by_lane.get(lane.id, [])
            yield QuestionSubject(lane.id, own, note, lane.task, lane.id, turn=lane.spawn_turn)
    else:
        for lane in run.lanes:
            task = run.task_prompt if lane.id == MAIN else lane.task
            for one in by_lane.get(lane.id, []):
                if one.lane_turn is not None:
                    name, note = turn_name(lane.id, one.lane_turn), f"Answer for [{one.heading}]."
                    yield QuestionSubject(name, [one], note, task, lane.id, one.lane_turn, one.turn)


def why_not_failed(success: bool | None, run: Run | TranscriptInfo) -> str | None:
    """Why a question for failed runs is not asked. An error or a limit with no score is failure."""
    if success is None:
        return None if run.error or run.limit else _UNSCORED
    return _SUCCEEDED if success else None
