"""Eliminating the largest category must give the fit of the plain dense matrices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fairdial as fd
from fairdial.learners.linear import design

MODELS = {
    "ridge": (fd.DeweightedRidgeClassifier, fd.DeweightedRidgeRegressor, {}),
    "deweighted": (
        fd.DeweightedRidgeClassifier,
        fd.DeweightedRidgeRegressor,
        {"deweight": {"place": 0.3, "region": 0.6, "x": 0.5}},
    ),
    "alpha": (fd.DeweightedRidgeClassifier, fd.DeweightedRidgeRegressor, {"alpha": 2}),
    "fair": (fd.FairRidgeClassifier, fd.FairRidgeRegressor, {"unfairness": 0.01}),
    "fair at 0": (fd.FairRidgeClassifier, fd.FairRidgeRegressor, {"unfairness": 0, "alpha": 1}),
    "individual": (
        fd.FairRidgeClassifier,
        fd.FairRidgeRegressor,
        {"unfairness": 0.2, "definition": "individual"},
    ),
    "bounded": (fd.BoundedCorrelationClassifier, fd.BoundedCorrelationRegressor, {"alpha": 0.01}),
}


def places(n, n_places):
    """`region` is nested in `place`, some places hold one group, and some one outcome."""
    rng = np.random.default_rng(1)
    place = rng.integers(n_places, size=n)
    group = np.where(place < 10, 0, rng.integers(3, size=n))
    X = pd.DataFrame(
        {
            "place": [f"p{p}" for p in place],
            "x": np.where(rng.random(n) < 0.05, np.nan, rng.normal(group)),
            "region": [f"r{p % 7}" for p in place],
            "s": np.array(list("abc"))[group],
        }
    )
    y = X["x"].fillna(0) + group + rng.normal(size=n_places)[place] + 2 * rng.normal(size=n)
    return X, y.where(place != 20, 9), rng.uniform(0.5, 2, n)


@pytest.mark.parametrize(
    ("name", "classes"), [(x, k) for x in MODELS for k in (0, 2, 3) if (x, k) != ("bounded", 3)]
)
def test_elimination_changes_no_fit(name, classes, monkeypatch):
    X, y, weight = places(3000, 110)
    y = pd.qcut(y, classes, labels=False) if classes else y
    classifier, regressor, options = MODELS[name]
    # Pairs of place and region that training never saw show which of the equal fits was taken.
    new = X.assign(region=np.roll(X["region"], 1))

    def fitted():
        model = (classifier if classes else regressor)(sensitive="s", **options).fit(X, y, weight)
        return getattr(model, "predict_proba", model.predict)(pd.concat([X, new]))

    assert design.eliminated([110, 0, 7]) == 0
    eliminated = fitted()
    monkeypatch.setattr(design, "_FEWEST_ELIMINATED", 1000)
    assert_allclose(eliminated, fitted(), atol=1e-6)


def test_thirty_thousand_levels_are_shrunk_as_their_true_variances_ask():
    rng, levels = np.random.default_rng(0), 30_000
    place = np.repeat(np.arange(levels), 6)
    y = pd.Series(rng.normal(size=levels)[place] + 2 * rng.normal(size=len(place)))
    X = pd.DataFrame({"place": place.astype(str)})
    found = fd.DeweightedRidgeRegressor().fit(X, y).predict(X)
    # Effects of variance 1 under noise of variance 4: six rows keep 6/(6 + 4) of their mean.
    kept = (found - y.mean()) / (y.groupby(place).transform("mean") - y.mean())
    assert np.ptp(kept) < 1e-6
    assert kept[0] == pytest.approx(0.6, abs=0.01)
