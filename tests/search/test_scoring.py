import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import fairdial as fd
from fairdial.fairness.criteria import CRITERIA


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
    # S-correlation has no row, and calibration needs scores.
    assert len(audit.criteria) == (3 if outcome == "income" else len(CRITERIA) - 2)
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


def numeric_loans():
    loans = fd.datasets.make_loans(2000)
    return loans[["income", "debt_ratio"]], loans["repaid"], loans["race"]


def gap_of(scores, threshold, race):
    return np.ptp((pd.Series(scores) >= threshold).groupby(race.to_numpy()).mean())


@pytest.mark.parametrize("form", [pd.Series, np.array, list, pd.DataFrame])
@pytest.mark.parametrize("named", [None, "race"])
def test_s_can_reach_the_scorer_alone(form, named):
    X, y, race = numeric_loans()
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = fd.make_scorer("demographic_parity", sensitive=named, threshold=0.7)
        search = GridSearchCV(
            GaussianNB(),
            {"var_smoothing": [1e-15]},
            scoring={"auc": "roc_auc", "fairness": scorer},
            refit=fd.best_within(1),
            cv=[(np.arange(1000), np.arange(1000, 2000))],
            error_score="raise",
        ).fit(X, y, sensitive=form(race))
    scores = GaussianNB(var_smoothing=1e-15).fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1]
    expected = gap_of(scores, 0.7, race[1000:])
    assert search.cv_results_["mean_test_fairness"].item() == pytest.approx(-expected)
    assert list(search.best_estimator_.feature_names_in_) == list(X)


def test_routed_values_can_go_by_another_name():
    X, y, race = numeric_loans()
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = fd.make_scorer("conditional_parity").set_score_request(sensitive="race")
        values = {"race": race, "given": X["debt_ratio"]}
        found = cross_val_score(
            GaussianNB(var_smoothing=1e-15),
            X,
            y,
            scoring=scorer,
            params=values,
            error_score="raise",
        )
    assert ((found > -0.1) & (found < -0.01)).all()


def test_an_estimator_that_was_fitted_on_s(recwarn):
    X, y, race = numeric_loans()
    aware = X.assign(race=race == "A")
    scorer, bare = fd.make_scorer(sensitive="race"), GaussianNB().fit(aware, y)
    with pytest.raises(fd.InputError, match=r'fitted on "race".*allow_sensitive'):
        scorer(bare, aware, y)
    assert fd.make_scorer(sensitive="race", allow_sensitive=True)(bare, aware, y) < 0
    assert scorer(GaussianNB().fit(X, y), aware, y) < 0
    assert scorer(fd.DeweightedRidgeClassifier(sensitive="race").fit(aware, y), aware, y) < 0
    assert not recwarn.list
    dropping = make_pipeline(make_column_transformer(("passthrough", list(X))), GaussianNB())
    with pytest.warns(UserWarning, match='is given "race"'):
        assert scorer(dropping.fit(aware, y), aware, y) < 0
