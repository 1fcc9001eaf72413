import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fairdial as fd


def cases(name, *keys):
    found = json.loads(Path(__file__).with_name(name).read_text())
    return [pytest.param(c, id="-".join(str(c[key]) for key in ("data", *keys))) for c in found]


@pytest.mark.parametrize("case", cases("deweighted_ridge.json", "deweight"))
def test_deweighted_ridge(table, case):
    data = table(case["data"])
    kind = fd.DeweightedRidgeClassifier if case["positive"] else fd.DeweightedRidgeRegressor
    model = kind(
        sensitive=case["sensitive"], deweight=case["deweight"], categorical=case["as_categorical"]
    )
    model.fit(data[[*case["features"], case["sensitive"]]], data[case["outcome"]])
    values = model.predict_proba(data)[:, 1] if case["positive"] else model.predict(data)
    assert_allclose(values[:5], case["first_five_predictions"], rtol=1e-6)
    tau = fd.s_correlation(values, data[case["sensitive"]])
    assert tau.to_dict() == pytest.approx(case["s_correlation"], abs=1e-4)


def as_in_r(model, data, case):
    """The coefficients under R's names, and against R's base levels."""
    found = {}
    for term, value in model.coefficients_["coefficient"].items():
        name, _, level = term.partition("=")
        if level and name not in case["sensitive"]:
            first = min(data[name].unique(), key=lambda label: str(label).lower())
            value -= model.coefficients_["coefficient"][f"{name}={first}"]
        found[name + re.sub(r"\W", ".", level)] = value
    return found | {"(Intercept)": found["(intercept)"]}


@pytest.mark.parametrize("case", cases("fair_ridge.json", "family", "definition", "unfairness"))
def test_fair_ridge_agrees_with_fairml(table, case):
    data, tolerance = table(case["data"]), case["tolerance"]
    options = {key: case[key] for key in ("sensitive", "reference", "definition", "unfairness")}
    options["categorical"] = case["as_categorical"]
    if case["classes"]:
        model = fd.FairRidgeClassifier(**options)
    else:
        model = fd.FairRidgeRegressor(family=case["family"], **options)
    model.fit(data[case["features"] + case["sensitive"]], data[case["outcome"]])

    assert model.unfairness_ <= case["unfairness"]
    assert model.unfairness_ == pytest.approx(case["reached"], abs=tolerance)
    expected = np.array(case["first_five_predictions"])
    if case["classes"]:
        order = [list(model.classes_).index(label) for label in case["classes"]]
        shares = model.predict_proba(data.head())[:, order if expected.ndim == 2 else order[1]]
        assert_allclose(shares, expected, rtol=0, atol=tolerance)
    else:
        assert_allclose(model.predict(data.head()), expected, rtol=tolerance)
    if "coefficients" in case:
        found = as_in_r(model, data, case)
        found = {term: found[term] for term in case["coefficients"]}
        assert found == pytest.approx(case["coefficients"], rel=tolerance, abs=tolerance)
