"""Plain functions from a `Run` to rows. They need no model."""

from transect_site.measures.chapters import chapters, prompt_spans
from transect_site.measures.chapters.work import turn_work
from transect_site.measures.checks import check_rows
from transect_site.measures.events import compactions, interventions
from transect_site.measures.fields import run_fields
from transect_site.measures.files import files_changed
from transect_site.measures.lanes import lane_activity, model_calls, subagents
from transect_site.measures.overview import overview
from transect_site.measures.signals import RunFacts, signal_tables
from transect_site.measures.tokens import measure_calls
from transect_site.run import Run
from transect_site.spec import Outcome
from transect_site.spec.signals import DEFAULT_SIGNALS, SignalSettings
from transect_site.support.run_cache import run_cache
from transect_site.tables.run_tables import Tables


@run_cache()
def measure(
    run: Run, outcome_rule: Outcome | None, signals: SignalSettings = DEFAULT_SIGNALS
) -> Tables:
    """Every table that the log alone gives."""
    calls = measure_calls(run)
    facts = RunFacts(run, signals)
    tools = facts.tool_rows
    timeline = tuple(model_calls(run, calls, tools))
    info = overview(run, timeline, tools, outcome_rule)
    files = facts.files
    flushes = tuple(compactions(run, calls))
    work = turn_work(run, timeline, tools, facts.edits)
    found = signal_tables(facts)
    return Tables(
        transcript_info=(info.model_copy(update={"unclear_commands": len(files.unclear)}),),
        fields=run_fields(run),
        files_changed=tuple(files_changed(files)),
        token_timeline=timeline,
        tool_calls=tools,
        checks=tuple(check_rows(facts.checks)),
        signals=found.signals,
        signal_coverage=found.signal_coverage,
        chapters=tuple(chapters(run, work, flushes)),
        prompt_spans=tuple(prompt_spans(run, work)),
        flushes=flushes,
        interventions=tuple(interventions(run)),
        lane_activity=tuple(lane_activity(run, tools)),
        subagents=tuple(subagents(run, timeline, tools)),
    )
