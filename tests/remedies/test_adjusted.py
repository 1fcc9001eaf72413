import warnings

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import fairdial as fd
from fairdial.remedies.limits import group_model
from fairdial.remedies.limits.adjustment import Adjustment
from fairdial.remedies.limits.fits import AdjustmentFits
from fairdial.runtime.process import keeping_warning_filters


def loans(n, seed):
    X = fd.datasets.make_loans(n, seed)
    return X, X.pop("repaid")


@pytest.fixture(scope="module")
def future():
    return loans(60_000, 99)


def unfairness(model, future, criterion="demographic_parity", **options):
    X, y = future
    unaware = X.drop(columns="race")
    if criterion == "s_correlation":
        return fd.s_correlation(model.predict_proba(unaware)[:, 1], X["race"]).abs().max()
    audit = fd.audit(sensitive=X["race"], outcome=y, prediction=model.predict(unaware), **options)
    return audit.criteria.set_index("criterion")["gap"][criterion]


@pytest.mark.parametrize(
    ("criterion", "limit"),
    [
        ("demographic_parity", 0.05),
        ("equal_opportunity", 0.05),
        ("predictive_equality", 0.08),
        ("equalized_odds", 0.08),
        ("s_correlation", 0.05),
    ],
)
def test_the_limit_is_met_on_new_rows(future, criterion, limit):
    # A limit holds with about 95% confidence, so one sample in three may miss it.
    options = {"sensitive": "race", "criterion": criterion, "limit": limit, "random_state": 0}
    models = [fd.AdjustedClassifier(**options).fit(*loans(9000, seed)) for seed in range(3)]
    plain = clone(models[0]).set_params(limit=None).fit(*loans(9000, 0))
    assert all(model.limit_met_ for model in models)
    found = np.median([unfairness(model, future, criterion) for model in models])
    assert found <= limit < unfairness(plain, future, criterion)
    assert models[0].score(*future) > plain.score(*future) - 0.02


def test_several_limits_at_once_are_as_separate_fits():
    X, y = loans(3000, 0)
    model = fd.AdjustedClassifier(sensitive="race", cv=2, random_state=0)
    for limit, found in zip([0.1, 0.06], model.fit_limits(X, y, [0.1, 0.06]), strict=True):
        expected = model.set_params(limit=limit).fit(X, y)
        assert_array_equal(found.predict_proba(X), expected.predict_proba(X))


def test_the_first_class_can_be_positive_at_any_threshold(future):
    options = {"criterion": "equal_opportunity", "positive": "No", "threshold": 0.3, "limit": 0.08}
    model = fd.AdjustedClassifier(sensitive="race", cv=3, random_state=0, **options).fit(
        *loans(12_000, 0)
    )
    assert unfairness(model, future, "equal_opportunity", positive="No") <= 0.08
    assert len(model.multipliers_) == 3


@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=40, num_leaves=8, verbose=-1, n_jobs=1),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(
            make_column_transformer(
                (OneHotEncoder(), ["postcode", "employment"]),
                (StandardScaler(), ["debt_ratio", "late_payments", "income"]),
            ),
            LogisticRegression(),
        ),
        fd.DeweightedRidgeClassifier(sensitive="race"),
    ],
    ids=["lightgbm", "numeric pipeline", "raw pipeline", "remedy"],
)
def test_any_estimator_can_be_adjusted(future, estimator):
    model = fd.AdjustedClassifier(estimator, sensitive="race", limit=0.06, cv=3, random_state=0)
    model.fit(*loans(8000, 1))
    assert unfairness(model, future) <= 0.06
    assert model.score(*future) > 0.7


def test_a_fitted_model_is_kept_as_it_is(future):
    X, y = loans(8000, 2)
    categories = dict.fromkeys(["postcode", "employment", "browser"], "category")
    booster = LGBMClassifier(n_estimators=40, num_leaves=8, verbose=-1, n_jobs=1)
    booster.fit(X.drop(columns="race").astype(categories), y)
    X, y = loans(8000, 3)
    model = clone(
        fd.AdjustedClassifier(booster, prefit=True, sensitive="race", limit=0.06, random_state=0)
    )
    assert unfairness(model.fit(X.astype(categories), y), future) <= 0.06
    expected = booster.predict_proba(X.drop(columns="race").astype(categories))
    assert_allclose(
        model.set_params(limit=1).fit(X.astype(categories), y).predict_proba(X), expected
    )


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_regression_in_the_outcomes_units(future, estimator):
    X, _ = loans(8000, 4)
    model = fd.AdjustedRegressor(
        estimator, sensitive="race", criterion="demographic_parity", limit=3000, random_state=0
    )
    model.fit(X, X["income"] + 1e4 * X["late_payments"])
    X = future[0]
    assert np.ptp(X["income"].groupby(X["race"]).mean()) > 10_000
    assert np.ptp(pd.Series(model.predict(X)).groupby(X["race"]).mean()) <= 3000


def test_a_continuous_attribute(future):
    X, y = loans(8000, 5)
    model = fd.AdjustedClassifier(
        sensitive="income", criterion="s_correlation", limit=0.04, random_state=0
    ).fit(X, y)
    X = future[0]
    assert fd.s_correlation(model.predict_proba(X)[:, 1], X["income"]).abs().item() <= 0.04


def test_a_limit_that_cannot_be_met_is_said_aloud():
    with pytest.warns(UserWarning, match="not met") as caught:
        model = fd.AdjustedClassifier(sensitive="race", limit=0.001, random_state=0).fit(
            *loans(1500, 0)
        )
    assert caught[0].filename == __file__
    assert not model.limit_met_
    assert model.notes_[0].startswith("Warning: the limit of 0.001 is not met")


@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({"criterion": "predictive_parity"}, 2, "cannot steer by"),
        ({}, 3, "3 classes"),
        ({"estimator": LinearSVC()}, 2, "no probabilities"),
    ],
)
def test_what_does_not_suit_is_refused(options, classes, message):
    with pytest.raises(fd.InputError, match=message):
        fd.AdjustedClassifier(sensitive="race", **options).fit(
            loans(900, 0)[0], np.arange(900) % classes
        )


def test_a_model_is_not_spoilt_to_remove_noise():
    X = np.random.default_rng(0).normal(size=(200, 5))
    with pytest.warns(UserWarning, match="not met"):
        model = fd.AdjustedRegressor(sensitive=0, random_state=0).fit(X, X[:, 1])
    assert len(model.multipliers_) == 0


def test_filters_emptied_by_another_thread_raise_no_false_warning():
    def fit():
        warnings.resetwarnings()
        HistGradientBoostingRegressor(max_iter=1).fit(np.eye(5), np.arange(5.0))
        warnings.warn("real", stacklevel=1)

    with warnings.catch_warnings(record=True, action="always") as caught:
        filters = list(warnings.filters)
        with keeping_warning_filters:
            fit()
        assert warnings.filters == filters
    assert [str(each.message) for each in caught] == ["real"]


@pytest.mark.parametrize("cut", [0.05, 0.3, 0.5, 0.9])
def test_the_score_moves_in_log_odds_and_keeps_the_decisions(cut):
    rng = np.random.default_rng(0)
    plain = np.append(rng.beta(0.5, 0.5, 20_000), [0, 1, cut, cut])
    shift = np.append(rng.normal(0, 0.3, 20_000), [-1, 1, 0, 1e-17])
    found = Adjustment(np.ones(1)).scores(plain[:, None], shift[:, None], True, (cut, cut))[:, 0]
    assert_array_equal(found >= cut, plain - shift >= cut)
    assert ((found >= 0) & (found <= 1)).all()
    own = np.clip(cut + shift, cut / 10, 1 - (1 - cut) / 10)
    expected = special.expit(special.logit(plain) - special.logit(own) + special.logit(cut))
    beside = (expected >= cut) != (plain - shift >= cut)
    assert_allclose(found[~beside], expected[~beside], atol=1e-5)
    assert beside.sum() > 20
    beside[-2:] = False  # these differ by rounding alone
    assert_allclose(found[beside], cut, atol=1e-6)
    for side in (beside & (found >= cut), beside & (found < cut)):
        assert (np.diff(found[side][np.argsort(plain[side])]) >= 0).all()


def test_adjustment_keeps_most_of_the_ranking_on_adult(table):
    X = table("adult.csv")
    y, test = X.pop("income") == ">50K", np.arange(len(X)) % 3 == 0
    model = fd.AdjustedClassifier(sensitive="sex", random_state=0)
    plain, adjusted = (
        roc_auc_score(y[test], each.predict_proba(X[test])[:, 1])
        for each in model.fit_limits(X[~test], y[~test], [1, 0.05])
    )
    assert plain > 0.92
    assert 0.005 < plain - adjusted <= 0.02


def fits_for(n, limit, **options):
    X, y = loans(n, 0)
    model = fd.AdjustedClassifier(sensitive="race", limit=limit, random_state=0, **options)
    training = model._read(X.assign(race=X["race"] == "A"), y, None)
    model._check(training)
    return AdjustmentFits.of(model._validation(training))


@pytest.mark.parametrize(
    ("n", "limit", "criterion", "n_folds"),
    [
        (40_000, 0.5, "demographic_parity", 5),
        (200_000, 0.05, "demographic_parity", 1),
        (200_000, 0.03, "demographic_parity", 2),
        (200_000, 0.05, "equalized_odds", 3),
        (200_000, 0.0, "demographic_parity", 5),
    ],
)
def test_a_large_table_takes_the_folds_that_its_limit_needs(n, limit, criterion, n_folds):
    fits = fits_for(n, limit, criterion=criterion)
    assert len(fits.validation.folds) == n_folds
    assert n_folds == 5 or fits.solver.plain.contrasts.error.max() <= limit / 8


@pytest.mark.parametrize("n", [3000, 30_000, 200_000])
def test_no_model_of_the_groups_is_tested_on_its_own_rows(n):
    validation = fits_for(n, 0.05).validation
    folds, serving = group_model._sampled_folds(validation, 10_000)
    assert len(folds) == {3000: 5, 30_000: 2, 200_000: 1}[n]
    for (_, test), number in zip(validation.folds, serving, strict=True):
        assert len(folds[number][0]) == min(10_000, n * 4 // 5)
        assert not np.intersect1d(folds[number][0], test).size


def test_one_validation_split_meets_the_limit_on_new_rows(future):
    X, y = loans(200_000, 0)
    model = fd.AdjustedClassifier(sensitive="race", limit=0.09, random_state=0).fit(X, y)
    assert model.limit_met_
    assert 0.04 < unfairness(model, future) <= 0.09


@pytest.mark.parametrize("share", [0.9, 0.7, 0.5])
def test_a_correlation_limit_is_not_overshot_where_most_scores_are_near_zero(share):
    rng = np.random.default_rng(0)
    s, x = rng.integers(2, size=20_000), rng.normal(size=(2, 20_000))
    X = pd.DataFrame({"s": s, "proxy": x[0] + 3 * s, "skill": x[1]})
    y = rng.logistic(size=len(s)) < 3 * x[1] + X["proxy"] - 6
    model = fd.AdjustedClassifier(sensitive="s", criterion="s_correlation", random_state=0)
    (plain,) = model.fit_limits(X, y, [1])
    limit = share * plain.supported_limit_
    assert limit - 0.005 < model.set_params(limit=limit).fit(X, y).supported_limit_ <= limit
