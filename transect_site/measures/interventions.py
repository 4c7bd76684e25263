"""What people did after the task prompt."""

from inspect_scout import Result, Scanner, Transcript, scanner

from transect_site.scout.transcripts import as_result, run_of, whole_run
from transect_site.tables.measured import HumanIntervention
from transect_site.tables.run_tables import Tables


@scanner(loader=whole_run())
def human_intervention() -> Scanner[Transcript]:
    """Record each message, answer, approval, interrupt and stop, at the turn that first saw it."""

    async def scan(transcript: Transcript) -> Result:
        columns = set(HumanIntervention.model_fields)
        rows = tuple(
            HumanIntervention(**intervention.model_dump(include=columns))
            for intervention in run_of(transcript).interventions
        )
        return as_result(Tables(interventions=rows))

    return scan
