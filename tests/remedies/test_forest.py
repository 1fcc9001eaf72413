import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split

import fairdial as fd
from fairdial.learners.trees import forest as forest_growing
from fairdial.learners.trees.forest import offer_chances
from fairdial.learners.trees.growing import offer


@pytest.mark.parametrize(("n_columns", "max_features"), [(3, 1), (3, 2), (3, 3), (12, 3), (40, 6)])
def test_a_weight_of_a_fifth_is_offered_a_fifth_as_often(n_columns, max_features):
    weights = np.r_[0.2, np.ones(n_columns - 1)]
    chance, n_shuffled = offer_chances(weights / 2, max_features)
    state, order = np.array([1], np.uint64), np.arange(n_columns, dtype=np.uint32)
    offered, times = np.zeros(n_columns + 1, np.uint32), np.zeros(n_columns)
    for _ in range(60_000):
        count = offer(state, chance, n_shuffled, order, offered)
        assert count >= 1
        times[offered[:count]] += 1
    assert times[0] / times[1:].mean() == pytest.approx(0.2, abs=0.015)
    assert_allclose(times / 60_000, weights * min(1, max_features / weights.sum()), atol=0.008)


def test_roots_split_on_a_deweighted_column_a_fifth_as_often():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30, 3)), columns=list("abc"))
    model = fd.DeweightedForestClassifier(deweight={"a": 0.2}, n_estimators=20_000, random_state=0)
    forest = model.fit(X, np.arange(30) % 2).forest_
    roots = np.bincount(forest.splits[forest.starts[:-1, 0], 0] >> 9)
    assert roots[0] / roots[1:].mean() == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_threads_do_not_change_the_forest(make, task, X, outcomes, output):
    one, three = (make("forest", task, n_jobs=n).fit(X, outcomes[task]) for n in (1, 3))
    assert_array_equal(output(one, X), output(three, X))
    name = "oob_prediction_" if task == "regression" else "oob_decision_function_"
    assert_array_equal(getattr(one, name), getattr(three, name))
    assert_array_equal(one.feature_importances_, three.feature_importances_)


@pytest.mark.parametrize(
    ("name", "outcome", "numeric"),
    [
        ("compas1.csv", "two_year_recid", False),
        ("adult.csv", "income", False),
        ("german_credit.csv", "Credit_risk", False),
        ("mortgageSE.csv", "deny", False),
        ("law_school_admissions.csv", "bar", False),
        ("obesity_levels.csv", "NObeyesdad", False),
        ("svcensus.csv", "wageinc", True),
        ("law_school_admissions.csv", "ugpa", True),
        ("national_longitudinal_survey.csv", "income06", True),
        ("communities_and_crime.csv", "ViolentCrimesPerPop", True),
    ],
)
def test_as_accurate_as_scikit_learns_in_a_third_of_the_memory(table, name, outcome, numeric):
    X = table(name)
    y = X.pop(outcome)
    train, test, coded_train, coded_test, y_train, y_test = train_test_split(
        X, pd.get_dummies(X), y, random_state=0
    )
    options = {"n_estimators": 100, "min_samples_split": 11, "random_state": 0}
    if numeric:
        ours, peer = (
            fd.DeweightedForestRegressor(**options),
            RandomForestRegressor(max_features=1 / 3, **options),
        )
    else:
        ours, peer = fd.DeweightedForestClassifier(**options), RandomForestClassifier(**options)

    def losses(model, rows):
        if numeric:
            return (model.predict(rows) - y_test) ** 2
        return (
            (model.predict_proba(rows) - (y_test.to_numpy()[:, None] == model.classes_)) ** 2
        ).sum(axis=1)

    theirs = losses(peer.fit(coded_train, y_train), coded_test)
    assert losses(ours.fit(train, y_train), test).mean() <= theirs.mean() + theirs.std() / np.sqrt(
        len(theirs)
    )
    assert len(pickle.dumps(ours)) <= len(pickle.dumps(peer)) / 3


def test_out_of_bag_predictions_do_not_know_their_own_outcome():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.integers(600, size=3000).astype(str), "x": rng.normal(size=3000)})
    y = rng.integers(2, size=3000)
    model = fd.DeweightedForestClassifier(n_estimators=100, random_state=0).fit(X, y)
    assert np.corrcoef(model.predict_proba(X)[:, 1], y)[0, 1] > 0.3
    assert abs(np.corrcoef(model.oob_decision_function_[:, 1], y)[0, 1]) < 0.07


@pytest.mark.parametrize("like", [-1, 1])
def test_missing_values_go_to_the_better_side(like):
    x = np.tile([-2.0, -1, 1, 2, np.nan], 40)[:, None]
    y = np.nan_to_num(x[:, 0], nan=like) > 0
    model = fd.DeweightedForestClassifier(n_estimators=10, min_samples_split=110, random_state=0)
    assert_array_equal(model.fit(x, y).predict_proba(x)[:, 1], y)


def test_importances_and_weights():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"s": 0, "noise": rng.normal(size=2000), "signal": rng.choice(list("ab"), 2000)}
    )
    flipped = np.arange(2000) % 2 == 0
    y = 1e9 + ((X["signal"] == "a") ^ flipped)
    model = fd.DeweightedForestRegressor(
        sensitive="s", max_features=None, n_estimators=50, random_state=0
    )
    model.fit(X, y, sample_weight=np.where(flipped, 1e-6, 1))
    assert_allclose(model.feature_importances_, [0, 0, 1], atol=1e-3)
    assert np.abs(model.predict(X) - 1e9 - (X["signal"] == "a")).mean() < 0.15


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_growing_subtrees_on_copied_rows_changes_no_tree(monkeypatch, n_jobs):
    X = fd.datasets.make_loans(3000)
    y = X.pop("repaid")
    model = fd.DeweightedForestClassifier(n_estimators=40, random_state=0, n_jobs=n_jobs)
    expected = model.fit(X, y).oob_decision_function_
    monkeypatch.setattr(forest_growing, "_room", lambda *_: 200)
    np.testing.assert_array_equal(model.fit(X, y).oob_decision_function_, expected)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_column_of_two_values_and_blanks(make, task, output):
    x = np.tile([0, 1, np.nan], 200)
    y = np.where(np.isnan(x), np.arange(600) % 4 > 0, np.arange(600) % 4 == 0) * 1
    y[:6] = 2 if task == "multiclass" else y[:6]
    model = make("forest", task, sensitive=None, n_estimators=100).fit(x[:, None], y)
    found = output(model, x[:3, None])
    assert_allclose(found if task == "regression" else found[:, 1], [0.25, 0.25, 0.75], atol=0.03)
