import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression, Ridge

import fairdial as fd
from fairdial.learners.linear import families
from fairdial.learners.linear.bounded_correlation import BoundedCorrelation


@pytest.fixture
def numbers():
    rng, n = np.random.default_rng(0), 600
    s = rng.choice(list("abc"), n, p=[0.5, 0.3, 0.2])
    X = pd.DataFrame(
        {
            "s": s,
            "x": 10 * rng.normal(s == "b") + 50,
            "z": rng.normal(s == "c"),
            "v": rng.normal(size=n),
        }
    )
    signal = (X["x"] - 50) / 10 + X["z"] + X["v"] + (s == "b")
    return X, signal + rng.normal(size=n)


def test_an_uncorrelated_proxy_keeps_the_share_w_of_its_coefficient():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 5, "b": [0, 10, 0, 10] * 5})
    model = fd.DeweightedRidgeRegressor(deweight={"b": 0.25}).fit(X, 1 + 2 * X["a"] + 4 * X["b"])
    assert model.coefficients_["coefficient"].to_dict() == pytest.approx(
        {"(intercept)": 16, "a": 2, "b": 1}
    )


def test_alpha_is_ordinary_ridge(numbers):
    X, y = numbers
    plain = X.drop(columns="s")
    standard = (plain - plain.mean()) / plain.std(ddof=0)
    found = fd.DeweightedRidgeRegressor(alpha=200).fit(plain, y).predict(plain)
    assert_allclose(found, Ridge(200).fit(standard, y).predict(standard))
    for classes in (y > 0, np.digitize(y, [0, 2])):
        found = fd.DeweightedRidgeClassifier(alpha=20).fit(plain, classes).predict_proba(plain)
        peer = LogisticRegression(alpha=20, tol=1e-12, solver="newton-cg").fit(standard, classes)
        assert_allclose(found, peer.predict_proba(standard), atol=1e-7)


def test_softmax_deweighting_minimises_its_definition(numbers):
    X, y = numbers
    plain, classes = X[["z", "v"]], np.digitize(y, [0, 2])
    centred, shares = (plain - plain.mean()).to_numpy(), np.bincount(classes) / len(y)
    curvature = np.diag(shares) - np.outer(shares, shares)

    def predictor(flat):
        return flat[:3] + centred @ flat[3:].reshape(2, 3)

    def objective(flat):
        deviance = (
            -2 * special.log_softmax(predictor(flat), axis=1)[np.arange(len(y)), classes].sum()
        )
        return (
            deviance
            + (1 / 0.3 - 1) * (centred[:, 0] ** 2).sum() * flat[3:6] @ curvature @ flat[3:6]
        )

    expected = special.softmax(predictor(optimize.minimize(objective, np.zeros(9)).x), axis=1)
    found = (
        fd.DeweightedRidgeClassifier(deweight={"z": 0.3}).fit(plain, classes).predict_proba(plain)
    )
    assert_allclose(found, expected, atol=1e-5)


def test_coefficients_reproduce_the_predictions(X, outcomes):
    X = X[["income", "browser", "opened"]]
    model = fd.DeweightedRidgeRegressor(deweight={"income": 0.5}).fit(X, outcomes["regression"])
    b = model.coefficients_["coefficient"]
    days = (X["opened"] - pd.Timestamp("1970-01-01")).dt.days
    by_hand = (
        b["(intercept)"]
        + (b["income"] * X["income"]).fillna(b["income=(missing)"])
        + (b["opened"] * days).fillna(b["opened=(missing)"])
        + b["browser=" + X["browser"]].to_numpy()
    )
    assert_allclose(model.predict(X), by_hand)


@pytest.mark.parametrize(
    "model", [fd.DeweightedRidgeClassifier, fd.FairRidgeClassifier, fd.BoundedCorrelationClassifier]
)
def test_collinear_and_separating_columns_converge(table, model):
    adult = table("adult.csv")
    y = adult.pop("income")
    fitted = model(sensitive="sex").fit(adult, y)
    assert (fitted.predict(adult) == y).mean() > 0.79
    assert getattr(fitted, "unfairness_", 0) <= 0.05 + 1e-9
    if model is fd.DeweightedRidgeClassifier:
        never = adult["workclass"] == "Without-pay"
        assert set(y[never]) == {"<=50K"}
        assert 0.01 < fitted.predict_proba(adult[never])[:, 1].max() < 0.1


def test_complete_separation(numbers):
    X, _ = numbers
    for classes in (X["v"] > 0, np.digitize(X["v"], [-1, 1])):
        assert (fd.DeweightedRidgeClassifier().fit(X, classes).predict(X) == classes).all()


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_unbounded_fair_ridge_is_the_plain_glm(numbers, family):
    X, y = numbers
    y = np.random.default_rng(0).poisson(np.exp(y / 3))
    model = fd.FairRidgeRegressor(sensitive="s", unfairness=1, family=family).fit(X, y)
    coded = sm.add_constant(pd.get_dummies(X, drop_first=True, dtype=float))
    peer = sm.GLM(y, coded, getattr(sm.families, family.title())()).fit()
    assert_allclose(model.predict(X), peer.predict(), atol=1e-6)
    assert model.penalty_ == 0


def test_the_reported_penalty_gives_the_fit(numbers):
    X, y = numbers
    model = fd.FairRidgeRegressor(sensitive="s", unfairness=0.02, alpha=50).fit(X, y)
    S = pd.get_dummies(X["s"], drop_first=True, dtype=float).to_numpy()
    base, rest = sm.add_constant(S), X.drop(columns="s").to_numpy()
    U = rest - base @ np.linalg.lstsq(base, rest)[0]
    design = np.hstack([base, U])
    penalty = np.diag([0, *model.penalty_ * S.var(axis=0), *50 * U.var(axis=0)])
    beta = np.linalg.solve(design.T @ design + penalty, design.T @ y)
    assert_allclose(model.predict(X), design @ beta)
    assert (S @ beta[1:3]).var() / (design @ beta).var() == pytest.approx(0.02)


@pytest.mark.parametrize("definition", ["parity", "opportunity", "individual"])
@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "multinomial"])
def test_every_definition_meets_its_bound(numbers, family, definition):
    X, y = numbers
    X["again"] = X["s"]
    options = {"sensitive": ["s", "again", "z"], "definition": definition, "unfairness": 0.1}
    if family in ("gaussian", "poisson"):
        model = fd.FairRidgeRegressor(family=family, **options).fit(X, np.exp(y / 4))
    else:
        model = fd.FairRidgeClassifier(**options).fit(
            X, np.digitize(y, [0] if family == "binomial" else [0, 2])
        )
    stepped = definition == "opportunity" and family.endswith("nomial")
    assert (0.08 if stepped else 0.1 - 1e-6) <= model.unfairness_ <= 0.1
    assert 0 < model.penalty_ < np.inf


def test_fair_ridge_needs_s_at_prediction(numbers):
    X, y = numbers
    model = fd.FairRidgeRegressor(sensitive="s", unfairness=0).fit(X, y)
    assert_allclose(pd.Series(model.predict(X)).groupby(X["s"]).mean(), y.mean())
    for new in (X.drop(columns="s"), X.assign(s="d"), X.assign(s=None)):
        with pytest.raises(fd.InputError, match='needs "s"'):
            model.predict(new)


def test_the_coefficient_path_is_that_of_single_fits(numbers):
    X, y = numbers
    model = fd.FairRidgeClassifier(sensitive="s", unfairness=0.03)
    path = model.coefficient_path(X, y > 0, [0, 0.03, 1]).coefficients
    expected = model.fit(X, y > 0).coefficients_["coefficient"]
    assert_allclose(path[path["unfairness"] == 0.03]["coefficient"], expected, atol=1e-6)
    assert set(path["term"][path["sensitive"]]) == {"s=a", "s=b", "s=c"}


@pytest.mark.parametrize("binary", [False, True])
def test_bounded_correlation_is_the_constrained_optimum(numbers, binary):
    X, y = numbers
    y = (y > 0) * 1.0 if binary else y
    plain = X.drop(columns="s")
    design = sm.add_constant(((plain - plain.mean()) / plain.std()).to_numpy())

    def loss(eta):
        return np.mean(np.logaddexp(0, eta) - y * eta if binary else (y - eta) ** 2)

    def correlations(eta):
        predicted = special.expit(eta) if binary else eta
        return np.array([np.corrcoef(predicted, X["s"] == group)[0, 1] for group in "abc"])

    model = (fd.BoundedCorrelationClassifier if binary else fd.BoundedCorrelationRegressor)(
        sensitive="s", unfairness=0.1
    )
    model.fit(X, y)
    eta = special.logit(model.predict_proba(plain)[:, 1]) if binary else model.predict(plain)
    assert np.abs(correlations(eta)).max() == pytest.approx(0.1, abs=1e-6)
    assert model.unfairness_ == pytest.approx(0.1, abs=1e-6)
    bound = optimize.NonlinearConstraint(lambda b: correlations(design @ b), -0.1, 0.1)
    best = optimize.minimize(
        lambda b: loss(design @ b), [0, 0, 0, 1], method="SLSQP", constraints=bound, tol=1e-12
    )
    assert loss(eta) == pytest.approx(best.fun, rel=1e-6)


def test_a_constant_result_gets_a_note(numbers):
    X, y = numbers
    model = fd.BoundedCorrelationRegressor(sensitive="s", unfairness=0.01).fit(X[["s", "x"]], y)
    assert_allclose(model.predict(X), y.mean())
    assert "constant" in model.notes_[0]


@pytest.mark.parametrize("coding", ["level", "0/1", "missing"])
def test_a_separating_level_does_not_bring_s_back(coding):
    rng, n = np.random.default_rng(0), 20_000
    s, x = rng.random(n) < 0.5, rng.normal(size=n)
    rare = s & (np.arange(n) < 20)
    y = (rng.random(n) < special.expit(x + 2 * s - 1)) & ~rare
    column = {
        "level": np.where(rare, "u", "v"),
        "0/1": 1.0 * rare,
        "missing": np.where(rare, np.nan, rng.random(n)),
    }
    X = pd.DataFrame({"s": s, "x": x, "z": column[coding]})
    score = fd.FairRidgeClassifier(sensitive="s", unfairness=0).fit(X, y).predict_proba(X)[:, 1]
    assert y[s].mean() - y[~s].mean() > 0.35
    assert abs(score[s].mean() - score[~s].mean()) < 0.03


def test_groups_coded_as_numbers_are_groups(numbers):
    X, y = numbers
    coded = X.assign(s=X["s"].map({"a": 2, "b": 0, "c": 7}))
    model = fd.FairRidgeClassifier(sensitive="s", unfairness=0.05)
    assert_allclose(
        model.fit(coded, y > 0).predict_proba(coded), model.fit(X, y > 0).predict_proba(X)
    )


@pytest.mark.parametrize("alpha", [0, 0.01])
@pytest.mark.parametrize("kind", [fd.FairRidgeClassifier, fd.BoundedCorrelationClassifier])
def test_more_levels_than_rows_can_tell_apart(kind, alpha):
    for seed in range(6):
        X = fd.datasets.make_loans(25 + 3 * seed, seed)
        y = X.pop("repaid")
        model = kind(sensitive="race", categorical="postcode", alpha=alpha).fit(X, y)
        assert model.unfairness_ <= 0.05 + 1e-7


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (fd.DeweightedRidgeClassifier(sensitive="s"), 2),
        (fd.DeweightedRidgeClassifier(sensitive="s"), 3),
        (fd.FairRidgeClassifier(sensitive="s", unfairness=0.02), 2),
        (fd.FairRidgeRegressor(sensitive="s", unfairness=0.02, family="poisson"), 5),
        (fd.BoundedCorrelationClassifier(sensitive="s"), 2),
    ],
)
def test_reusing_a_hessian_changes_no_fit(numbers, model, classes, monkeypatch):
    X, y = numbers
    y = pd.qcut(y, classes, labels=False)
    predict = getattr(model, "predict_proba", model.predict)
    model.fit(X, y)
    expected = predict(X)
    monkeypatch.setattr(families, "_COSTLY", 0)
    model.fit(X, y)
    assert_allclose(predict(X), expected, atol=1e-7)


def test_a_bound_that_only_a_constant_meets_is_given_up_at_once(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 4)), columns=list("abcd"))
    y = X.sum(axis=1) + rng.normal(size=3000) > 0
    X["group"] = pd.Categorical(rng.integers(25, size=3000))
    steps, advance = [], BoundedCorrelation._advance
    monkeypatch.setattr(BoundedCorrelation, "_advance", lambda *x: steps.append(1) or advance(*x))
    model = fd.BoundedCorrelationClassifier(sensitive="group", unfairness=0.002).fit(X, y)
    assert any("No fit but a constant" in note for note in model.notes_)
    assert len(steps) < 30
