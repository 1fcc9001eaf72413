import numpy as np
import pandas as pd
import pytest

import fairdial as fd
from fairdial.remedies.methods import estimator_methods

QUICK = {
    "forest": {"n_estimators": 30, "random_state": 0},
    "adjusted": {"random_state": 0, "limit": 0.15, "cv": 2},
    "retrained": {"random_state": 0, "limit": 0.15, "cv": 2},
}


@pytest.fixture(scope="session")
def _messy():
    """Simulated loans with what raw tables have: text, codes, dates, booleans and gaps."""
    loans, rng = fd.datasets.make_loans(900), np.random.default_rng(1)
    n = len(loans)
    return loans.assign(
        income=loans["income"].mask(rng.random(n) < 0.1),
        employment=loans["employment"].mask(rng.random(n) < 0.1),
        opened=(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D")).where(
            rng.random(n) < 0.9
        ),
        insured=rng.random(n) < 0.3,
        band=pd.cut(loans["age"], [0, 30, 50, 99]).astype(str).astype("category"),
    )


@pytest.fixture
def X(_messy):
    return _messy.drop(columns="repaid")


@pytest.fixture
def outcomes(_messy):
    noise = np.random.default_rng(2).normal(size=len(_messy))
    amount = 10 * (_messy["repaid"] == "Yes") + _messy["age"] / 10 + 3 * noise
    grade = pd.Series(np.array(["low", "mid", "top"])[np.digitize(amount, [7, 14])], name="grade")
    return {
        "binary": _messy["repaid"].copy(),
        "multiclass": grade,
        "regression": amount.rename("amount"),
    }


@pytest.fixture
def make():
    def build(method, task="binary", **options):
        return estimator_methods()[method].estimator_class(task != "regression")(
            **{"sensitive": "race"} | QUICK.get(method, {}) | options
        )

    return build


@pytest.fixture
def output():
    return lambda model, X: (model.predict_proba if hasattr(model, "classes_") else model.predict)(
        X
    )


@pytest.fixture(
    params=[
        (method, task)
        for method in estimator_methods()
        for task in ("binary", "multiclass", "regression")
        if task != "multiclass" or method not in ("bounded-correlation", "adjusted", "retrained")
    ],
    ids="-".join,
)
def case(request, make, outcomes):
    """Every remedy on every task that it takes: the estimator and the outcome."""
    return make(*request.param), outcomes[request.param[1]]
