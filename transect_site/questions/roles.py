"""`subagent_classification`: one role for each sub-agent."""

from collections.abc import Iterator

from inspect_scout import Result, Scanner, Transcript, scanner

from transect_site.judging.estimate import Cost
from transect_site.judging.judges import Judges, Session
from transect_site.measures.lanes import subagent_rows
from transect_site.questions.digests import subagent_digest, tools_of
from transect_site.questions.items import Item, Panel, Task, Window
from transect_site.run import Run, ToolUse
from transect_site.scout.definitions import definitions
from transect_site.scout.transcripts import as_result, run_of, whole_run
from transect_site.settings import JudgeSettings
from transect_site.spec import Spec
from transect_site.spec.vocabulary import vocabularies
from transect_site.tables.judged import Decided, SubagentVote
from transect_site.tables.layers import JudgedItem
from transect_site.tables.measured import Subagent
from transect_site.tables.run_tables import Tables

_SCANNER = "subagent_classification"

_AS_ASKED = (
    "An AI agent gave a sub-agent the instructions below. Label the work that they ask for, "
    "whatever the sub-agent went on to do."
)
_AS_DONE = (
    "An AI agent gave a sub-agent the instructions below. After them may come excerpts of what the "
    "sub-agent said, and counts of the tools that it used. Label its work as a whole. Where what "
    "it did differs from what was asked, go by what it did."
)


def task(spec: Spec, settings: JudgeSettings) -> Task:
    """As in the paper, it leaves out the Spec's context."""
    return Task(_AS_DONE if settings.activity else _AS_ASKED, vocabularies(spec)["subagents"])


@scanner(loader=whole_run(), name=_SCANNER)
def subagent_scanner(spec: Spec, judges: Judges) -> Scanner[Transcript]:
    """Label each sub-agent from its instructions, or from those and its activity."""

    async def scan(transcript: Transcript) -> Result:
        run = run_of(transcript)
        session = Session(judges, run.transcript_id)
        judged = {item.name: item for item in await _panel(run, spec, session).judge()}
        votes = (
            SubagentVote(**vote.model_dump(), lane=lane, agent_span_id=run.lane[lane].span_id)
            for lane, item in judged.items()
            for vote in item.votes
        )
        reviews = (
            item.review.model_copy(update={"lane": lane})
            for lane, item in judged.items()
            if item.review
        )
        return as_result(
            Tables(
                subagents=tuple(_labelled(row, judged.get(row.lane)) for row in subagent_rows(run)),
                subagent_votes=tuple(votes),
                label_definitions=definitions(vocabularies(spec)["subagents"]),
                verifier_reviews=tuple(reviews),
                judge_calls=session.calls,
            )
        )

    return scan


def subagent_costs(run: Run, spec: Spec, judges: Judges) -> Iterator[Cost]:
    return _panel(run, spec, Session(judges, run.transcript_id)).costs(_SCANNER)


def _panel(run: Run, spec: Spec, session: Session) -> Panel:
    settings, items = session.judges.settings, []
    for lane in run.subagents:
        if digest := subagent_digest(run, lane, settings):
            # What the parent did was to call this agent, so a `tool` pattern can match its name.
            did = [ToolUse(name=lane.name, arguments={})]
            did += tools_of(run, lane) if settings.activity else []
            items.append(Item(digest, name=lane.id, said=lane.task, tools=did))
    return Panel(session, task(spec, settings), Window(items))


def _labelled(row: Subagent, item: JudgedItem | None) -> Subagent:
    fields = {*Decided.model_fields, "label", "status"}
    return row.model_copy(update=item.model_dump(include=fields) if item else {"status": "no_task"})
