import numpy as np
import pytest

import fairdial as fd
from fairdial.stats.metrics import CRITERIA


@pytest.mark.parametrize("outcome", ["repaid", "employment", "income"])
def test_scorers_give_the_audits_figures(outcome):
    X = fd.datasets.make_loans(3000)
    X.loc[:19, "race"] = "D"
    y = X.pop(outcome)
    kind = fd.DeweightedForestRegressor if outcome == "income" else fd.DeweightedForestClassifier
    model = kind(sensitive="race", n_estimators=10, random_state=0).fit(X, y)
    audit = fd.audit(
        X,
        sensitive="race",
        outcome=y,
        prediction=model.predict(X),
        given="browser",
        min_group_size=30,
    )
    assert len(audit.criteria) == (3 if outcome == "income" else len(CRITERIA))
    for row in audit.criteria.itertuples():
        given = "browser" if row.criterion == "conditional_parity" else None
        assert fd.make_scorer(row.criterion, sensitive="race", given=given)(
            model, X, y
        ) == pytest.approx(-row.gap)
    scores = [model.predict(X)] if outcome == "income" else model.predict_proba(X).T
    largest = max(fd.s_correlation(score, X["race"]).drop("D").abs().max() for score in scores)
    assert fd.make_scorer("s_correlation", sensitive="race")(model, X, y) == pytest.approx(-largest)


def test_a_scorer_does_not_guess_the_positive_label():
    X = fd.datasets.make_loans(500)
    y = X.pop("repaid").map({"Yes": "good", "No": "bad"})
    model = fd.DeweightedRidgeClassifier(sensitive="race").fit(X, y)
    with pytest.raises(fd.InputError, match="positive="):
        fd.make_scorer("equal_opportunity", sensitive="race")(model, X, y)
    on_bad = fd.make_scorer("equal_opportunity", sensitive="race", positive="bad")(model, X, y)
    on_good = fd.make_scorer("predictive_equality", sensitive="race", positive="good")(model, X, y)
    assert on_bad == pytest.approx(on_good)


def test_best_within_tells_its_two_scorers_apart_or_asks():
    results = {
        "mean_test_a": np.array([0.9, 0.8, 0.7]),
        "mean_test_b": np.array([-0.3, -0.1, -0.05]),
    }
    assert fd.best_within(0.1)(results) == 1
    results["mean_test_a"] -= 1
    with pytest.raises(fd.InputError, match="unfairness="):
        fd.best_within(0.1)(results)
    assert fd.best_within(0.1, unfairness="b")(results) == 1
