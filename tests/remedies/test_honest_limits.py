"""A limit or a bound says no more than is so."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import fairdial as fd
from fairdial.remedies.methods import estimator_methods


@pytest.fixture
def adult(table):
    X = table("adult.csv")
    return X, X.pop("income")


def gap(model, X):
    return np.ptp((pd.Series(model.predict(X)) == ">50K").groupby(X["sex"]).mean())


@pytest.mark.parametrize(
    ("bound", "expected", "error"), [(0.2, 0.107, 0.156), (0.1, 0.040, 0.164), (0.05, 0.008, 0.172)]
)
def test_the_bound_holds_for_the_probabilities(adult, bound, expected, error):
    X, y = adult
    model = fd.BoundedCorrelationClassifier(sensitive="sex", unfairness=bound).fit(X, y)
    reached = np.corrcoef(model.predict_proba(X)[:, 1], X["sex"] == "Male")[0, 1]
    assert reached == pytest.approx(bound, abs=1e-7) == model.unfairness_
    assert (gap(model, X), 1 - model.score(X, y)) == pytest.approx((expected, error), abs=0.003)


@pytest.mark.parametrize("kind", [fd.BoundedCorrelationClassifier, fd.BoundedCorrelationRegressor])
def test_a_bound_of_0_leaves_a_useful_model(compas, kind):
    y = 1 * (compas.pop("two_year_recid") == "Yes")
    model = kind(sensitive="race", unfairness=0).fit(compas, y)
    score = (
        model.predict_proba(compas)[:, 1] if hasattr(model, "classes_") else model.predict(compas)
    )
    assert np.corrcoef(score, y)[0, 1] > 0.2
    assert abs(np.corrcoef(score, compas["race"] == "Caucasian")[0, 1]) < 1e-8


@pytest.mark.parametrize("method", ["fair-ridge", "bounded-correlation", "adjusted"])
def test_the_gap_that_remains_is_reported(make, method, adult):
    X, y = adult
    options = (
        {"limit": 0.1} if method == "adjusted" else {"unfairness": 0 if "fair" in method else 0.2}
    )
    model = make(method, sensitive="sex", **options).fit(X, y)
    assert model.gap_ == pytest.approx(gap(model, X), abs=0.01 if method == "adjusted" else 1e-4)
    assert model.gap_ > 0.03
    assert any(f'a gap of {model.gap_:.3f} by "sex" remains' in note for note in model.notes_)


@pytest.mark.parametrize("positive", [None, 1, 0])
def test_a_probability_of_one_half_is_positive(positive):
    X, y = np.array([[0], [0], [5], [5]]), [0, 1, 0, 0]
    model = fd.DeweightedNeighborsClassifier(n_neighbors=2, positive=positive).fit(X, y)
    label = 1 if positive is None else positive
    score = model.predict_proba(X)[:, label]
    assert (score[0], model.predict(X)[0]) == (0.5, label)
    audit = fd.audit(sensitive=list("aabb"), outcome=y, score=score, positive=label)
    assert audit.by_group("selection_rate").iloc[0].item() == 1


def loans(n=3000):
    X = fd.datasets.make_loans(n)
    return X, X.pop("repaid")


def test_a_group_without_positives_meets_no_limit():
    X, y = loans()
    y = y.mask(X["race"] == "C", "No")
    options = {"sensitive": "race", "criterion": "equal_opportunity", "limit": 0.2, "cv": 2}
    with pytest.warns(UserWarning, match='group "C" of "race" has no positive outcome'):
        model = fd.AdjustedClassifier(random_state=0, **options).fit(X, y)
    assert not model.limit_met_
    assert "undefined" in model.notes_[0]
    found = fd.tradeoff(X.assign(y=y), outcome="y", methods="ridge", **options)
    assert found.chosen is None
    assert '"C" of "race" has no positive outcome' in found.reason
    assert model.set_params(criterion="predictive_equality").fit(X, y).limit_met_


@pytest.mark.parametrize(
    ("threshold", "said"), [(0.999, "selects 0.0% at"), (0.001, "selects 100.0% at")]
)
def test_selecting_nobody_or_everyone_meets_no_limit(threshold, said):
    X, y = loans()
    model = fd.AdjustedClassifier(sensitive="race", threshold=threshold, cv=2, random_state=0)
    with pytest.warns(UserWarning, match=said):
        assert not model.fit(X, y).limit_met_
    options = {"sensitive": "race", "outcome": "y", "criterion": "demographic_parity"}
    options |= {"threshold": threshold, "loss": "brier", "methods": "ridge"}
    assert fd.tradeoff(X.assign(y=y), limit=0.05, **options).chosen is None
    assert "proves little" in fd.tradeoff(X.assign(y=y), **options).notes[0]
    assert model.set_params(criterion="s_correlation", limit=0.1).fit(X, y).limit_met_


def test_a_scorer_does_not_reward_selecting_nobody():
    X, y = loans(500)
    scorer = fd.make_scorer("demographic_parity", sensitive="race", allow_sensitive=True)
    with pytest.warns(UserWarning, match="alike for everyone"):
        assert np.isnan(scorer(DummyClassifier().fit(X, y), X, y))


def test_people_of_no_group_are_spoken_of():
    X, y = loans(6000)
    X["race"] = X["race"].mask(X["debt_ratio"] > X["debt_ratio"].quantile(0.7))
    options = {"sensitive": "race", "criterion": "demographic_parity", "limit": 0.1, "cv": 2}
    model = fd.AdjustedClassifier(random_state=0, **options).fit(X, y)
    found = fd.tradeoff(X.assign(y=y), outcome="y", methods="ridge", **options)
    assert model.limit_met_
    assert "among the named groups" in found.reason
    for fitted in (model, found.model):
        (note,) = [x for x in fitted.notes_ if x.startswith("The limit covers the named groups")]
        rate = (fitted.predict(X[X["race"].isna()]) == "Yes").mean()
        assert float(re.search(r"with no group.* is ([\d.]+)%", note)[1]) == pytest.approx(
            100 * rate, abs=6
        )
    theirs = found.after.by_group("selection_rate").loc["race", "(missing)"].item()
    opening = " ".join(repr(found).split("Proxies")[0].split())
    assert re.search(
        rf"named groups only.* {theirs:.0%} of the \d+ people with no recorded race", opening
    )


@pytest.mark.parametrize("method", estimator_methods())
def test_a_score_that_is_not_finite_is_an_error(make, method, X, outcomes, monkeypatch):
    model = make(method).fit(X, outcomes["binary"])
    monkeypatch.setattr(model, "_predict_table", lambda *_: np.array([[0.2], [np.nan]]))
    for ask in (model.predict, model.predict_proba):
        with pytest.raises(fd.InputError, match="not a finite number in 1 row"):
            ask(X[:2])


def test_a_number_too_large_to_square_is_named(make, X, outcomes):
    X.loc[3, "debt_ratio"] = -1.7e308
    with pytest.raises(fd.InputError, match=r'"debt_ratio" holds a number of size 1.7e\+308'):
        make("ridge").fit(X, outcomes["binary"])


@pytest.mark.parametrize("kind", [fd.AdjustedClassifier, fd.RetrainedClassifier])
def test_a_limit_out_of_reach_gives_about_the_tightest_within_reach(adult, kind):
    model = kind(sensitive="sex", criterion="equalized_odds", limit=0.006, random_state=0)
    with pytest.warns(UserWarning, match="not met") as caught:
        model.fit(*adult)
    assert float(re.search(r"supports (0\.\d+)", str(caught[0].message))[1]) < 0.05
