import random

import krippendorff
import numpy as np
import pandas as pd
import pytest

from transect_site import reliability

# Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability": 4 observers, 12 units.
PUBLISHED = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


def long_form(observers):
    cells = [(unit, None if x == "." else x) for row in observers for unit, x in enumerate(row)]
    return pd.DataFrame(cells, columns=["unit", "label"])


def agreement(*observers):
    return reliability.cohort_agreement(long_form(observers), "unit", "label")


def test_krippendorffs_published_example():
    found = agreement(*PUBLISHED)
    assert (round(found.alpha, 3), found.n) == (0.743, 40)
    assert found.percent_agreement == 43 / 55


def test_ac1_by_hand():
    # Three of four pairs agree. A is 7 of 8 labels, so chance agreement is 2 * 7/8 * 1/8.
    assert agreement("AAAA", "AAAB").ac1 == pytest.approx((3 / 4 - 7 / 32) / (1 - 7 / 32))


def test_what_is_undefined_is_none():
    assert agreement("AA.", "AAB") == (1, None, None, 4)
    assert agreement("AB") == (None, None, None, 0)


@pytest.mark.parametrize("seed", range(40))
def test_alpha_agrees_with_an_independent_library(seed):
    chance = random.Random(seed)
    labels = "0123"[: chance.randint(2, 4)] + "."
    units = chance.randint(1, 30)
    observers = [["0", "1", *chance.choices(labels, k=units)] for _ in range(chance.randint(2, 6))]
    matrix = np.array([[np.nan if x == "." else int(x) for x in row] for row in observers])
    assert agreement(*observers).alpha == pytest.approx(
        krippendorff.alpha(matrix, level_of_measurement="nominal")
    )


def test_our_vote_tables_keep_runs_apart_and_filled_labels_out():
    votes = pd.DataFrame(
        {
            "transcript_id": list("xxxyy"),
            "turn": 0,
            "phase": list("AABBB"),
            "basis": ["judged", "judged", "filled", "judged", "judged"],
        }
    )
    assert reliability.cohort_agreement(votes, "turn", "phase") == (1, 1, 1, 4)


def test_wilson():
    assert reliability.wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=5e-5)
    assert reliability.wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=5e-5)
    assert reliability.wilson_interval(0, 0) is None


def test_a_mean_has_an_interval_from_eight_values():
    assert reliability.mean_interval([0, 1, 0, 1, 0, 1, 0, None, pd.NA, float("nan")]) is None
    spread = 1.96 * (2 / 7) ** 0.5 / 8**0.5
    for values in ([0, 1] * 4, pd.Series([0, 1] * 4, dtype="Int64")):
        assert reliability.mean_interval(values) == pytest.approx((0.5 - spread, 0.5 + spread))
    assert reliability.half_width([0.7]) == 0
