import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import fairdial as fd

NUMBERS = ["income", "debt_ratio", "age"]
AIM = {"sensitive": "race", "favorable": "Yes", "selection_rate": 0.6, "min_ratio": 0.85}
AIM |= {"random_state": 0}
FEW = {"n_estimators": 30, "max_depth": 3, "n_jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore:lbfgs")


def lightgbm(**options):
    return LGBMClassifier(verbose=-1, **FEW | options)


ESTIMATORS = {
    "lightgbm": lightgbm(),
    "xgboost": XGBClassifier(enable_categorical=False, **FEW),
    "xgboost with categories": XGBClassifier(enable_categorical=True, **FEW),
    "logistic": LogisticRegression(solver="newton-cholesky"),
    "forest": RandomForestClassifier(30, min_samples_leaf=30, random_state=0),
    "pipeline": make_pipeline(
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), ["postcode"]), (StandardScaler(), NUMBERS)
        ),
        LogisticRegression(),
    ),
}
if sys.version_info < (3, 15):  # it has no later build
    from catboost import CatBoostClassifier

    ESTIMATORS["catboost"] = CatBoostClassifier(
        iterations=30, depth=3, verbose=0, thread_count=1, allow_writing_files=False
    )


def loans(n, seed=0):
    X = fd.datasets.make_loans(n, seed)
    return X, X.pop("repaid")


@pytest.fixture(scope="module")
def future():
    return loans(40_000, 1)[0]


def selected_by_race(decisions, people):
    return pd.Series(decisions).groupby(people["race"].to_numpy()).mean()


SERVE = """
import json, pickle, sys
sys.modules["fairdial"] = None
models, rows = pickle.load(open(sys.argv[1], "rb"))
print(json.dumps([(x.predict_proba(rows)[:, 1] >= cut).tolist() for x, cut in models]))
"""


def test_each_kind_of_estimator_meets_the_ratio_and_serves_without_fairdial(future, tmp_path):
    (X, y), models = loans(4000), []
    rows = future.drop(columns="race")[:2000].copy()
    rows.loc[::7, "postcode"] = "elsewhere"
    for name, estimator in ESTIMATORS.items():
        models.append(model := fd.RetrainedClassifier(estimator, **AIM).fit(X, y))
        rates = selected_by_race(model.predict(future) == "Yes", future)
        assert model.limit_met_, name
        assert model.multipliers_.any(), name
        assert rates.min() / rates.max() > 0.83, name
        assert np.mean(model.predict(future) == "Yes") == pytest.approx(0.6, abs=0.025), name
        own = model.estimator_ if name in ("pipeline", "catboost") else model.estimator_[-1]
        assert type(own) is type(estimator)
        assert repr(own.get_params()) == repr(estimator.get_params()), name
    served = [(model.estimator_, model.threshold_) for model in models]
    (tmp_path / "served").write_bytes(pickle.dumps((served, rows)))
    ran = subprocess.run([sys.executable, "-c", SERVE, tmp_path / "served"], capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    assert_array_equal(json.loads(ran.stdout), [model.predict(rows) == "Yes" for model in models])


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "pipeline"])
def test_the_pipeline_codes_an_untidy_table_as_the_model_does(name, X, outcomes):
    X = X.assign(code=np.arange(len(X)) % 3 * 1.5)
    model = fd.RetrainedClassifier(
        ESTIMATORS[name], sensitive="race", limit=None, categorical="code"
    )
    model.fit(X, outcomes["binary"])
    new = X.assign(employment=" " + X["employment"].str.upper()).iloc[::-1, ::-1]
    new.loc[::5, "postcode"] = None
    assert_allclose(model.estimator_.predict_proba(new), model.predict_proba(new), atol=1e-6)
    assert list(model.estimator_.feature_names_in_) == [x for x in X if x != "race"]


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "logistic", "forest"])
@pytest.mark.parametrize("positive", ["Yes", "No"])
def test_with_no_limit_it_is_the_plain_fit(name, positive):
    X, y = loans(1000)
    model = fd.RetrainedClassifier(
        ESTIMATORS[name], sensitive="race", limit=None, positive=positive
    )
    model.fit(X[["race", *NUMBERS]], y)
    plain = clone(ESTIMATORS[name]).fit(X[NUMBERS].astype(float), 1 * (y == positive))
    assert type(model.estimator_) is type(plain)
    assert_array_equal(model.estimator_.predict_proba(X[NUMBERS]), plain.predict_proba(X[NUMBERS]))
    assert_array_equal(model.predict(X) == positive, plain.predict_proba(X[NUMBERS])[:, 1] >= 0.5)
    assert model.threshold_ == 0.5


def test_a_limit_that_holds_already_leaves_the_plain_fit():
    X, y = loans(1000)
    loose, none = (
        fd.RetrainedClassifier(lightgbm(), sensitive="race", limit=x) for x in (0.9, None)
    )
    assert_array_equal(loose.fit(X, y).predict_proba(X), none.fit(X, y).predict_proba(X))
    assert loose.threshold_ == 0.5


def moves(model, rows, column):
    """The changes of the score as one column rises."""
    grid = np.quantile(rows[column], np.linspace(0, 1, 25))
    return np.diff([model.predict_proba(rows.assign(**{column: x}))[:, 1] for x in grid], axis=0)


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm(monotone_constraints=[0, 1, -1, 1]),
        lightgbm(monotone_constraints="0,1,-1,1"),
        XGBClassifier(monotone_constraints="(0,1,-1,1)", **FEW),
        XGBClassifier(monotone_constraints={"income": 1, "debt_ratio": -1, "age": 1}, **FEW),
        HistGradientBoostingClassifier(monotonic_cst=[0, 1, -1, 1], max_iter=30, max_depth=3),
    ],
    ids=["list", "text", "xgboost text", "by name", "scikit-learn"],
)
@pytest.mark.parametrize("drop", [None, ["application_hour", "age"]])
def test_monotone_constraints_hold(estimator, drop):
    X, y = loans(3000)
    X = X[["race", "application_hour", *NUMBERS]]
    model = fd.RetrainedClassifier(estimator, drop=drop, **AIM | {"min_ratio": 0.88}).fit(X, y)
    assert model.multipliers_.any()
    rows = X.drop(columns=["race", *(drop or [])])[:200]
    for column, sign in {"income": 1, "debt_ratio": -1, "age": 1}.items():
        assert column not in rows or (sign * moves(model.estimator_, rows, column) >= 0).all()
    assert (moves(model.estimator_, rows, "debt_ratio") < 0).any()


def test_constraints_written_for_the_other_class_are_refused():
    X, y = loans(3000)
    X, estimator = X[["race", *NUMBERS]], lightgbm(monotone_constraints=[1, -1, 0])
    with pytest.raises(fd.InputError, match=r'1 for "No".*Reverse their signs'):
        fd.RetrainedClassifier(estimator, positive="No", **AIM).fit(X, y)
    estimator.set_params(monotone_constraints=[-1, 1, 0])
    model = fd.RetrainedClassifier(estimator, positive="No", **AIM).fit(X, y)
    refused = model.estimator_.predict_proba(X[NUMBERS])[:, 1] >= model.threshold_
    assert_array_equal(refused, model.predict(X) == "No")
    assert refused.mean() == pytest.approx(0.4, abs=0.03)


def test_a_column_is_not_dropped_from_under_a_later_steps_constraints():
    X, y = loans(500)
    steps = (
        make_column_transformer(("passthrough", NUMBERS)),
        XGBClassifier(monotone_constraints=(1, -1, 0)),
    )
    with pytest.raises(fd.InputError, match='"monotone_constraints" counts columns'):
        fd.RetrainedClassifier(make_pipeline(*steps), sensitive="race", drop="income").fit(X, y)
    model = fd.RetrainedClassifier(
        ESTIMATORS["pipeline"], sensitive="race", limit=None, drop="income"
    )
    assert "income" not in model.fit(X, y).estimator_.feature_names_in_
    assert ESTIMATORS["pipeline"][0].transformers[1][2] == NUMBERS


@pytest.mark.parametrize("estimator", [None, LinearRegression(), LGBMRegressor(verbose=-1, **FEW)])
@pytest.mark.parametrize(
    ("criterion", "limit"), [("s_correlation", 0.08), ("demographic_parity", 3)]
)
def test_a_regressor_meets_its_limit_on_new_people(estimator, criterion, limit, future):
    X = loans(4000)[0]
    y = X["income"] / 2000 + np.random.default_rng(0).normal(0, 3, len(X))
    options = {"sensitive": "race", "criterion": criterion, "random_state": 0}
    found = [
        fd.RetrainedRegressor(estimator, limit=x, **options).fit(X, y).predict(future)
        for x in (None, limit)
    ]
    before, after = (
        np.ptp(selected_by_race(x, future))
        if limit > 1
        else fd.s_correlation(x, future["race"]).abs().max()
        for x in found
    )
    assert limit / 3 < after < limit < before / 2


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (fd.RetrainedClassifier(KNeighborsClassifier()), "no sample_weight.*AdjustedClassifier"),
        (fd.RetrainedClassifier(FrozenEstimator(lightgbm())), "is frozen.*AdjustedClassifier"),
        (fd.RetrainedRegressor(PoissonRegressor()), "below 0.*AdjustedRegressor"),
        (fd.RetrainedRegressor(LGBMRegressor(objective="tweedie")), "below 0"),
        (fd.RetrainedClassifier(drop="age"), "drop= is for an estimator="),
        (fd.RetrainedClassifier(lightgbm(), drop="race"), "not a feature"),
    ],
)
def test_what_cannot_be_retrained_is_told_the_way_out(model, said):
    X, y = loans(500)
    with pytest.raises(fd.InputError, match=said):
        model.set_params(sensitive="race").fit(X, 1 * (y == "Yes"))


@pytest.mark.filterwarnings("ignore:The file holds")
def test_a_saved_model_keeps_its_estimator_and_threshold(tmp_path):
    X, y = loans(2000)
    model = fd.RetrainedClassifier(ESTIMATORS["logistic"], **AIM).fit(X, y)
    fd.save_model(model, tmp_path / "model")
    loaded = fd.load_model(
        tmp_path / "model", ["sklearn.linear_model._logistic.LogisticRegression"]
    )
    assert loaded.threshold_ == model.threshold_ != 0.5
    assert_array_equal(loaded.estimator_.predict_proba(X), model.estimator_.predict_proba(X))


def test_four_groups_under_equalized_odds_keep_their_ranking(table):
    """The rest of the people, 35 of them, once gave the terms a direction that wrecked the fit."""
    X = table("compas1.csv").drop(columns="decile_score")
    y, test = X.pop("two_year_recid"), np.arange(len(X)) % 3 == 0
    options = {"criterion": "equalized_odds", "limit": 0.16, "selection_rate": "free"}
    model = fd.RetrainedClassifier(lightgbm(), sensitive="race", random_state=0, **options)
    score = model.fit(X[~test], y[~test]).predict_proba(X[test])[:, 1]
    audit = fd.audit(sensitive=X["race"][test], outcome=y[test], score=score)
    assert 0 < np.abs(model.multipliers_).max() < 5
    assert audit.overall.set_index("metric")["value"]["auc"] > 0.8


def test_a_clear_loss_beside_adjustment_is_noted():
    X, y = loans(6000)
    stump = lightgbm(n_estimators=60, max_depth=1)
    X["race"] = (X["age"] > X["age"].median()) ^ (
        X["application_hour"] > X["application_hour"].median()
    )
    X["income"] = X["income"] + 25_000 * X["race"]
    y = y.mask(X["race"] & (np.arange(len(X)) % 3 > 0), "Yes")
    model = fd.RetrainedClassifier(stump, **AIM | {"min_ratio": 0.95}).fit(X, y)
    assert any(note.startswith("Adjustment") for note in model.notes_)
