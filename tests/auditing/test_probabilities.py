"""Groups that are known only as probabilities."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import fairdial as fd
from simulations import designs

ESTIMATED = designs.SCORED | designs.PROBABLE
COLUMNS = ["p_a", "p_b", "p_c"]


def drawn(gap, scale=1, by_place=0.0):
    return designs.probabilities(np.random.default_rng(0), gap, scale, by_place)


def parity(audit):
    return audit.criteria.set_index("criterion").loc["demographic_parity"]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_estimates_are_the_regression_and_the_weighted_mean(weighted):
    table = drawn(0.2)
    w = np.random.default_rng(1).uniform(0.5, 2, len(table)) if weighted else np.ones(len(table))
    audit = fd.audit(table, **designs.PROBABLE, reference="a", prediction="score", weight=w)
    found = audit.metrics[audit.metrics["metric"] == "mean_prediction"]
    peer = sm.WLS(table["score"], table[COLUMNS], w).fit(cov_type="HC0")
    assert_allclose(found["value"], peer.params)
    assert_allclose(
        found["weighted"], [np.average(table["score"], weights=w * table[p]) for p in COLUMNS]
    )
    row = audit.disparities.query("metric == 'mean_prediction' and group == 'b'").iloc[0]
    assert row["difference_low"] == pytest.approx(
        peer.t_test([-1, 1, 0]).conf_int()[0, 0], rel=1e-3
    )
    assert row["difference_high"] > row["difference_weighted"] > row["difference"]


def test_probabilities_of_0_and_1_are_the_ordinary_audit():
    table = drawn(0.2).assign(**{f"p_{x}": lambda t, x=x: 1.0 * (t["group"] == x) for x in "abc"})
    found, exact = (
        fd.audit(table, **x, favorable=1).to_dict() for x in (ESTIMATED, designs.SCORED)
    )
    assert found | {"settings": None} == exact | {"settings": None}


def test_a_gap_that_place_may_carry_says_so_and_tolerance_needs_both_estimates():
    audit = fd.audit(drawn(0.11, scale=4), **ESTIMATED)
    assert parity(audit)["finding"] == "disparity"
    assert parity(audit)["low"] < 0.05 < parity(audit)["gap"]
    assert any("place rather than group" in note for note in audit.notes)
    assert "Opposite effects" in audit.to_html()
    assert parity(fd.audit(drawn(0, scale=20), **ESTIMATED))["finding"] == "within tolerance"


def test_a_group_that_the_probabilities_hardly_tell_has_no_figures():
    table = drawn(0)
    table["p_d"] = np.random.default_rng(0).uniform(0, 0.02, len(table))
    table[COLUMNS] = table[COLUMNS].mul(1 - table["p_d"], axis=0)
    groups = fd.GroupProbabilities({x: f"p_{x}" for x in "abcd"})
    audit = fd.audit(table, **ESTIMATED | {"sensitive": groups}, favorable=1)
    own = audit.metrics[(audit.metrics["group"] == "d") & (audit.metrics["metric"] != "count")]
    assert own[["value", "low", "weighted"]].isna().all(axis=None)
    assert audit.impact["excluded"].tolist() == [False, False, False, True]
    assert audit.passes("four_fifths")
    assert any('too little about "d"' in note for note in audit.notes)


def test_probabilities_that_never_vary_tell_nothing():
    groups = fd.GroupProbabilities({"a": np.full(500, 0.3), "b": np.full(500, 0.7)})
    audit = fd.audit(sensitive=groups, prediction=np.arange(500) % 2)
    assert audit.by_group("selection_rate").isna().all(axis=None)
    with pytest.raises(fd.InputError, match="fewer than two groups"):
        audit.passes("demographic_parity")


def test_the_rest_is_other_blanks_are_unknown_and_rounding_is_rescaled():
    table = drawn(0.2)
    exact = fd.audit(table, **ESTIMATED).by_group("tpr")["tpr"]
    two = fd.GroupProbabilities({"a": "p_a", "b": "p_b"})
    found = fd.audit(table, **ESTIMATED | {"sensitive": two}).by_group("tpr")["tpr"]
    assert found.index.get_level_values("group").tolist() == ["a", "b", "other"]
    assert_allclose(found, exact, atol=1e-3)
    scaled = table.assign(**table[COLUMNS] * 0.995)
    blank = table[:100].assign(**dict.fromkeys(COLUMNS, np.nan))
    found = fd.audit(pd.concat([scaled, blank]), **ESTIMATED)
    assert_allclose(found.by_group("tpr")["tpr"][:3], exact)
    assert found.by_group("count")["count"]["group", "(missing)"] == 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p * 100, "divide them by 100"),
        (lambda p: p.mask(p.index == 4, -0.2), 'row 5 of "p_b" is not a probability'),
        (lambda p: p.mask(p.index == 4, 1.0), "In row 5, .* sum to 1"),
        (lambda p: p.mask(p.index == 4), '"p_b" is blank in row 5'),
        (lambda p: p.astype(object).mask(p.index == 4, "high"), "is not a number"),
    ],
)
def test_what_is_no_probability_is_refused(change, message):
    table = drawn(0)
    with pytest.raises(fd.InputError, match=message):
        fd.audit(table.assign(p_b=change(table["p_b"])), **ESTIMATED)


def test_a_plain_column_of_probabilities_gets_a_warning():
    assert "GroupProbabilities" in fd.audit(drawn(0), sensitive="p_b", score="score").notes[0]


def test_with_a_known_attribute_the_intersection_is_a_regression_in_each_of_its_groups():
    table = drawn(0.2).assign(sex=lambda x: np.where(x.index % 2, "F", "M"))
    both = [designs.PROBABLE["sensitive"], "sex"]
    found = fd.audit(table, sensitive=both, score="score", reference="rest", favorable="high")
    women = fd.audit(table[table["sex"] == "F"], **designs.PROBABLE, score="score")
    rates = found.by_group("selection_rate")["selection_rate"]["group × sex"]
    assert_allclose(rates[["a × F", "b × F", "c × F"]], women.by_group("selection_rate").squeeze())
    other = fd.GroupProbabilities({"old": "score"}, name="age")
    skipped = fd.audit(table, sensitive=[both[0], other], score="score")
    assert any("two attributes do not give" in note for note in skipped.notes)


def test_copies_of_a_person_add_no_certainty():
    table = drawn(0.2)
    copies = table.loc[table.index.repeat(3)]
    found, exact = fd.audit(copies, **ESTIMATED, person=copies.index), fd.audit(table, **ESTIMATED)
    ours, theirs = (x.disparities.query("metric == 'selection_rate'") for x in (found, exact))
    assert_allclose(ours["difference_low"], theirs["difference_low"], atol=0.003)


def test_the_hunt_finds_the_proxy_and_leaves_the_probabilities_out():
    table, rng = drawn(0), np.random.default_rng(5)
    is_b = table["group"] == "b"
    table = table[COLUMNS].assign(
        rent=rng.normal(size=len(table)) - is_b,
        area=np.where(rng.random(len(table)) < 0.2 + 0.5 * is_b, "east", "west"),
        noise=rng.random(len(table)),
    )
    found = fd.find_proxies(table, **designs.PROBABLE)
    assert sorted(found.suggested) == ["area", "rent"]
    assert found.settings["features"] == ["rent", "area", "noise"]
    truth = fd.find_proxies(table.drop(columns=COLUMNS), sensitive=drawn(0)["group"]).correlations
    assert_allclose(found.correlations["tau"], truth["tau"], atol=0.05)
    assert (found.correlations["low"] <= truth["tau"]).mean() > 0.8


def test_hmda_with_race_hidden(table):
    loans, rng = table("hmda.csv").dropna(subset="race"), np.random.default_rng(0)
    codes, labels = pd.factorize(loans["race"])
    sign = rng.normal(size=(len(loans), len(labels))) + 1.8 * np.eye(len(labels))[codes]
    odds = np.bincount(codes) * np.exp(1.8 * sign)
    race = fd.GroupProbabilities(
        pd.DataFrame(odds / odds.sum(1)[:, None], loans.index, labels), "race"
    )
    arguments = {"prediction": "high_priced", "favorable": 0, "reference": "White"}
    found, truth = (fd.audit(loans, sensitive=x, **arguments).impact for x in (race, "race"))
    shown = ~found["excluded"]
    assert found["group"][shown].tolist() == ["Asian", "Black", "Hispanic", "White"]
    assert_allclose(found["rate"][shown], truth["rate"][: len(found)][shown], atol=0.012)
