"""The criterion calibration, and the standardised difference of scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fairdial as fd
from simulations import designs


def calibration(rates, n=40_000):
    cells = [
        (g, y, n * (r if y else 1 - r)) for g, r in zip("ab", rates, strict=True) for y in (0, 1)
    ]
    table = pd.DataFrame(cells, columns=["group", "outcome", "count"]).round().assign(score=0.03)
    audit = fd.audit(table, sensitive="group", outcome="outcome", score="score", count="count")
    return audit, audit.criteria.set_index("criterion").loc["calibration"]


def test_six_percent_predicted_as_three_is_a_disparity_by_its_ratio():
    audit, found = calibration([0.03, 0.06])
    assert_allclose(found[["gap", "ratio"]].astype(float), [0.03, 0.5])
    assert found["high"] < found["tolerance"]
    assert not audit.passes("calibration")
    assert calibration([0.06, 0.06])[0].passes("calibration", strict=True)


def test_the_figures_follow_their_definitions():
    table = designs.probabilities(np.random.default_rng(0), 0.2)
    found = fd.audit(table, **designs.SCORED).by_group(
        "calibration_error", "calibration_ratio", "smd"
    )
    y, p = (table.groupby("group")[name].mean() for name in ("outcome", "score"))
    assert_allclose(found.T, [y - p, y / p, (p - p["a"]) / table["score"].std()])


def test_rare_outcomes_still_fill_ten_ranges():
    score = np.random.default_rng(0).beta(1, 200, 1000)
    found = fd.audit(sensitive=[1] * 1000, outcome=score > 0.02, score=score).calibration
    assert found["n"].tolist() == [100] * 10


def test_it_needs_probabilities_and_steers_nothing():
    audit = fd.audit(sensitive=list("aabb"), outcome=[0, 1, 0, 1], prediction=[0, 1, 1, 1])
    with pytest.raises(fd.InputError, match="probabilities in score="):
        audit.passes("calibration")
    loans = fd.datasets.make_loans(500)
    with pytest.raises(fd.InputError, match="cannot steer"):
        fd.tradeoff(loans, sensitive="race", outcome="repaid", criterion="calibration")


def test_errors_that_cancel_over_the_range_get_a_warning():
    rng = np.random.default_rng(0)
    group, score = rng.choice(["a", "b"], 20_000), rng.random(20_000)
    outcome = rng.random(20_000) < np.where(group == "a", score, 0.5)
    assert (
        'outcomes of "b" are far'
        in fd.audit(sensitive=group, outcome=outcome, score=score).notes[0]
    )
