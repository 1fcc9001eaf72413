"""Several rows a person."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import fairdial as fd
from simulations import designs


def error_of(audit, metric, group):
    rows = audit.disparities
    row = rows[(rows["metric"] == metric) & (rows["group"] == group)].iloc[0]
    return (row["difference_high"] - row["difference_low"]) / 2


@pytest.mark.parametrize("draw", [designs.persons, designs.clinics])
@pytest.mark.parametrize("weighted", [False, True])
def test_standard_errors_agree_with_statsmodels(draw, weighted):
    rng = np.random.default_rng(0)
    table = draw(rng, 0.05, scale=10).assign(d=lambda x: 1.0 * (x["score"] >= 0.5))
    table["w"] = rng.uniform(0.5, 2, len(table)) if weighted else 1.0
    shared = {"sensitive": "group", "reference": "a", "person": "person", "weight": "w"}
    for column, metric in (("d", "selection_rate"), ("score", "mean_prediction")):
        peer = smf.wls(f"{column} ~ group", table, weights=table["w"])
        errors = peer.fit(cov_type="cluster", cov_kwds={"groups": table["person"]}).bse
        audit = fd.audit(table, **shared, prediction=column)
        found = [error_of(audit, metric, group) / stats.norm.ppf(0.975) for group in "bc"]
        assert_allclose(found, errors.iloc[1:], rtol=0.03)


def test_one_row_a_person_is_no_person():
    table = designs.confounded(np.random.default_rng(0), 0.1, n_rows=500)
    arguments = designs.DECIDED | {"given": "x5", "favorable": True}
    found, exact = (fd.audit(table, **arguments, person=x).to_dict() for x in ("person", None))
    assert found | {"settings": None} == exact | {"settings": None}


def test_copies_of_each_row_add_no_certainty():
    table = designs.probabilities(np.random.default_rng(0), 0.1)[:900]
    arguments, copies = designs.SCORED | {"favorable": True}, table.loc[table.index.repeat(12)]
    once, found = fd.audit(table, **arguments), fd.audit(copies, **arguments, person=copies.index)
    for name, column in (
        ("curves", "tpr_"),
        ("curves", "precision_"),
        ("calibration", ""),
        ("impact", "rate_"),
    ):
        ends = [f"{column}low", f"{column}high"]
        assert_allclose(getattr(found, name)[ends], getattr(once, name)[ends], atol=1e-7)
    both = once.metrics.merge(found.metrics, on=["group", "metric"]).query("low_x < high_x")
    assert_allclose(both["high_y"] - both["low_y"], both["high_x"] - both["low_x"], rtol=0.06)
    assert found.by_group("people")["people"].sum() == 900


def test_curves_have_the_intervals_of_an_audit_at_that_threshold():
    table = designs.persons(np.random.default_rng(1), 0.1)
    audit = fd.audit(table, **designs.SCORED, person="person", threshold=0.6, favorable=False)
    at = audit.curves[audit.curves["threshold"] == 0.6]
    for metric in ("selection_rate", "tpr", "fpr", "precision", "error_rate"):
        own = audit.metrics[audit.metrics["metric"] == metric]
        assert_allclose(at[[f"{metric}_low", f"{metric}_high"]], own[["low", "high"]])


def test_a_count_repeats_the_row_within_its_clinic():
    table = designs.clinics(np.random.default_rng(2), 0.1).assign(d=lambda x: x["score"] > 0.5)
    cells = table.groupby(["person", "group", "d"], as_index=False).size()
    arguments = {"sensitive": "group", "prediction": "d", "person": "person"}
    found, exact = fd.audit(cells, **arguments, count="size"), fd.audit(table, **arguments)
    pd.testing.assert_frame_equal(found.disparities, exact.disparities)


def test_a_page_hides_the_outcomes_of_two_people_with_many_rows():
    table = designs.persons(np.random.default_rng(0), 0)
    table.loc[table["person"] < 2, "group"] = "d"
    assert "This page hides" in fd.audit(table, **designs.SCORED, person="person").to_html()


def test_the_wage_panel_by_person_and_year(table):
    panel = table("wage_panel.csv")
    arguments = {"sensitive": "race", "prediction": "log_wage", "person": "person"}
    audit = fd.audit(panel, **arguments, by="year", period="year")
    peer = smf.ols("log_wage ~ C(race, Treatment('Other'))", panel)
    errors = peer.fit(cov_type="cluster", cov_kwds={"groups": panel["person"]}).bse
    found = [error_of(audit, "mean_prediction", group) / 2 for group in ("Black", "Hispanic")]
    assert_allclose(found, errors.iloc[1:], rtol=0.04)
    year = fd.audit(panel[panel["year"] == 1984], sensitive="race", prediction="log_wage")
    pd.testing.assert_frame_equal(audit.segments["1984"].disparities, year.disparities)
