"""How consistent judges are, as pure functions. None of it says whether they are right."""

from transect_site.reliability.agreement import Agreement, cohort_agreement, unit_agreement
from transect_site.reliability.intervals import (
    Mean,
    Rate,
    half_width,
    mean_interval,
    wilson_interval,
)

__all__ = [
    "Agreement",
    "Mean",
    "Rate",
    "cohort_agreement",
    "half_width",
    "mean_interval",
    "unit_agreement",
    "wilson_interval",
]
