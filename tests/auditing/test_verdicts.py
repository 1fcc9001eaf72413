"""When a gap counts as better or worse."""

import pandas as pd
import pytest

from fairdial.fairness.verdicts import verdicts


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (0.14, "worse"),
        (0.11, None),
        (0.02, "better"),
        (-0.01, "better"),
        (-0.06, "reversed"),
        (-0.14, "worse"),
    ],
)
def test_a_gap_of_ten_points_known_to_two(after, expected):
    assert judged(0.1, after, 0.02) == expected


def test_a_gap_that_only_changes_sides_is_no_better():
    assert judged(0.072, -0.076, 0.1) is None


def judged(before, after, half):
    change = after - before
    row = {"attribute": "s", "against": "b", "metric": "demographic_parity", "before": before}
    row |= {"difference": change, "low": change - half, "high": change + half}
    return verdicts(pd.DataFrame([row]), ["s"], 0.95)[0]
