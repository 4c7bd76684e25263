"""What people did after the task prompt."""

from collections.abc import Iterator

from transect_site.run import Run
from transect_site.tables.measured import HumanIntervention


def interventions(run: Run) -> Iterator[HumanIntervention]:
    columns = set(HumanIntervention.model_fields)
    for intervention in run.interventions:
        yield HumanIntervention(**intervention.model_dump(include=columns))
