"""Like for like: numeric and many confounders, and what a pooled figure hides."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fairdial as fd
from fairdial.fairness.conditional import residual
from simulations import designs


def conditional(audit, group="b"):
    rows = audit.disparities
    return rows[rows["metric"].str.startswith("conditional") & (rows["group"] == group)].iloc[0]


def finding(audit):
    return audit.criteria.set_index("criterion")["finding"]["conditional_parity"]


def counted(cells, **arguments):
    table = pd.DataFrame(cells, columns=["unit", "group", "selected", "count"])
    named = {"sensitive": "group", "given": "unit", "selected": "selected", "count": "count"}
    return fd.audit(table, **named | arguments)


@pytest.mark.parametrize("whole_scores", [False, True])
def test_prices_from_a_score_sheet_show_no_disparity(whole_scores):
    rng = np.random.default_rng(0)
    group = rng.choice(["a", "b"], 60_000, p=[0.85, 0.15])
    score = rng.normal(np.where(group == "a", 740, 640), 50)
    score = score.round() if whole_scores else score
    points = 400 + np.array([400, 250, 150, 80, 30, 0])[np.digitize(score, range(560, 721, 40))]
    audit = fd.audit(
        sensitive=group, prediction=points + rng.normal(0, 10, len(group)), given=score
    )
    found = conditional(audit)
    assert audit.criteria["gap"][0] > 100
    assert -1 < found["difference_low"] < 0 < found["difference_high"] < 1
    assert finding(audit) == "within tolerance"


def test_seven_confounders_keep_everyone_and_give_the_planted_gap():
    table = designs.confounded(np.random.default_rng(0), 0.15, scale=5)
    audit = fd.audit(table, **designs.DECIDED, given=designs.GIVEN)
    found, rate = conditional(audit), table["decision"][table["group"] == "b"].mean()
    assert found["difference"] == pytest.approx(-0.15, abs=0.02)
    assert conditional(audit, "c")["difference"] == pytest.approx(0, abs=0.025)
    assert found["ratio"] == pytest.approx(rate / (rate - found["difference"]))
    assert finding(audit) == "disparity"
    assert set(audit.strata["given"]) == set(designs.GIVEN)


def test_the_order_of_the_rows_and_counts_for_repeats_change_nothing():
    table = designs.confounded(np.random.default_rng(1), 0.1, n_rows=600)
    table["count"], arguments = 1 + table.index % 3, designs.DECIDED | {"given": designs.GIVEN}
    repeated = table.loc[table.index.repeat(table["count"])].sample(frac=1, random_state=0)
    found, exact = fd.audit(table, **arguments, count="count"), fd.audit(repeated, **arguments)
    pd.testing.assert_frame_equal(found.disparities, exact.disparities)


def test_very_many_rows_give_a_sample_and_say_so(monkeypatch):
    monkeypatch.setattr(residual, "SAMPLE_ROWS", 6000)
    table = designs.confounded(np.random.default_rng(2), 0.15, scale=5)
    audit = fd.audit(table, **designs.DECIDED, given=designs.GIVEN)
    assert (
        conditional(audit)["difference_low"] < -0.15 < conditional(audit)["difference_high"] < -0.1
    )
    assert any("sample of 6,000" in note for note in audit.notes)


def test_with_person_exact_strata_keep_the_mantel_haenszel_figures():
    table = designs.confounded(np.random.default_rng(3), 0.1, rows_each=6)
    plain, allowed = (
        conditional(fd.audit(table, **designs.DECIDED, given="x5", person=x))
        for x in (None, "person")
    )
    assert_allclose(*(x[["difference", "ratio"]].astype(float) for x in (plain, allowed)))
    widths = [x["difference_high"] - x["difference_low"] for x in (plain, allowed)]
    assert widths[1] > 1.15 * widths[0]


OPPOSITE = [
    ("A", "a", 800, 1000),
    ("A", "b", 200, 1000),
    ("B", "a", 200, 1000),
    ("B", "b", 800, 1000),
]


def test_opposite_gaps_do_not_cancel():
    audit = counted(OPPOSITE)
    assert conditional(audit)["difference"] == 0
    assert finding(audit) == "disparity"
    own = audit.strata[audit.strata["group"] == "b"]
    assert_allclose(own[["value", "difference", "n"]], [[0.2, -0.6, 1000], [0.8, 0.6, 1000]])
    assert own["disparity"].all()


def test_opposite_gaps_along_a_number_are_found_by_quartile():
    rng = np.random.default_rng(0)
    group, age = rng.choice(["a", "b"], 4000), rng.uniform(20, 60, 4000)
    chance = 0.5 + 0.3 * np.sign(age - 40) * np.where(group == "a", 1, -1)
    audit = fd.audit(sensitive=group, prediction=rng.random(4000) < chance, given={"age": age})
    assert audit.criteria["gap"][1] < 0.04
    assert finding(audit) == "disparity"
    assert any('where "age" is' in note for note in audit.notes)


@pytest.mark.parametrize(("spread", "expected"), [(0, "within tolerance"), (0.1, "inconclusive")])
def test_small_strata_disagree_only_beyond_chance(spread, expected):
    rng = np.random.default_rng(0)
    cells = [
        (unit, group, rng.binomial(8, 0.5 + sign * spread * (-1) ** unit), 8)
        for unit in range(1000)
        for group, sign in (("a", 1), ("b", -1))
    ]
    audit = counted([(f"u{unit}", *rest) for unit, *rest in cells])
    assert finding(audit) == expected
    assert any('the gap differs with "unit"' in note for note in audit.notes) == bool(spread)


def test_a_group_with_few_comparable_people_is_not_within_tolerance():
    shared = [("A", "a", 5000, 10_000), ("A", "b", 2000, 4000)]
    assert finding(counted(shared)) == "within tolerance"
    audit = counted([*shared, ("B", "b", 500, 5000)])
    assert finding(audit) == "inconclusive"
    assert any("5,000 of" in note for note in audit.notes)
    assert any('under half of "b"' in note for note in audit.notes)


def test_the_scorer_takes_the_same_comparison():
    table = designs.priced(np.random.default_rng(0), 0)
    X, y = table[["group", "credit"]], table["decision"]
    model = fd.DeweightedRidgeRegressor(sensitive="group").fit(X, y)
    assert fd.make_scorer("demographic_parity", sensitive="group")(model, X, y) < -0.5
    scorer = fd.make_scorer("conditional_parity", sensitive="group", given="credit")
    assert scorer(model, X, y) == pytest.approx(0, abs=1e-9)


def test_the_decision_is_no_confounder_and_a_table_of_totals_needs_its_count(table):
    berkeley = table("berkeley.csv")
    arguments = {"sensitive": "gender", "prediction": "decision", "positive": "Admitted"}
    with pytest.raises(fd.InputError, match="explain any gap away"):
        fd.audit(berkeley, **arguments, given="decision")
    assert "give it as count=" in fd.audit(berkeley, **arguments).notes[0]


def test_two_rates_are_at_most_one_apart():
    table = designs.confounded(np.random.default_rng(0), 0.1, n_rows=60)
    strata = fd.audit(table, **designs.DECIDED, given=designs.GIVEN).strata
    assert strata[["difference_low", "difference_high"]].abs().max(axis=None) == 1
