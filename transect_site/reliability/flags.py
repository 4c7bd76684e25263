"""The paper's warning rules. A flag is a reason to look, never a finding."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from transect_site.reliability.audit import Audit
from transect_site.reliability.intervals import Rate
from transect_site.settings import Regime

UNSTABLE_BELOW = 0.80
SUSPICIOUSLY_STABLE_ABOVE = 0.95
ALPHA_RED_BELOW = 0.66
ALPHA_AMBER_BELOW = 0.80
OFTEN_CHANGED = 0.20
MUCH_MISSING = 0.25


@dataclass(frozen=True)
class Flag:
    level: Literal["red", "amber"]
    rule: str
    text: str


def flags(audit: Audit, regime: Regime) -> list[Flag]:
    """The rules that an audit trips, red first."""
    found = [*_consistency(audit, regime), *_verifier(audit), *_missing(audit.missing)]
    return sorted(found, key=lambda flag: flag.level != "red")


def _consistency(audit: Audit, regime: Regime) -> Iterator[Flag]:
    mean, alpha = audit.vote_agreement.value, audit.agreement.alpha
    if regime == "k-roll" and mean is not None:
        # A mean of fifths can miss 0.80 by a rounding error.
        if round(mean, 9) < UNSTABLE_BELOW:
            text = f"The judge's repeated passes often differ (mean agreement {mean:.3f})."
            yield Flag("amber", "unstable", text)
        elif round(mean, 9) > SUSPICIOUSLY_STABLE_ABOVE:
            text = f"The judge's passes hardly ever differ ({mean:.3f}), which can hide a bias."
            yield Flag("amber", "too-stable", text)
    if regime == "cohort" and alpha is not None and alpha < ALPHA_AMBER_BELOW:
        text = f"The judges often disagree (Krippendorff's alpha {alpha:.3f})."
        yield Flag("red" if alpha < ALPHA_RED_BELOW else "amber", "low-alpha", text)


def _verifier(audit: Audit) -> Iterator[Flag]:
    if spot := audit.spot_check_changed.count:
        text = (
            f"The verifier changed {spot} of {audit.spot_check_changed.total} random spot checks."
        )
        yield Flag("red", "spot-check-changed", text)
    rates = [("often-changed", "", audit.changed)]
    rates += [("label-often-changed", f" of “{row.label}”", row.changed) for row in audit.labels]
    for rule, subject, rate in rates:
        if (rate.value or 0) >= OFTEN_CHANGED:
            text = (
                f"The verifier changed the label in {rate.count} of {rate.total} reviews{subject}."
            )
            yield Flag("amber", rule, text)


def _missing(missing: Rate) -> Iterator[Flag]:
    if missing.value:
        text = f"{missing.count:,} of {missing.total:,} got no label."
        yield Flag("red" if missing.value >= MUCH_MISSING else "amber", "missing", text)
