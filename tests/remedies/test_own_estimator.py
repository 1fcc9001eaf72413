"""The user's own estimator, inside adjustment."""

import json
import sys
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import fairdial as fd

pytestmark = pytest.mark.filterwarnings("ignore:The file holds")

NUMBERS = ["income", "age", "debt_ratio"]
FEATURES = ["employment", "postcode", *NUMBERS]
MONOTONE = (0, 0, 1, 1, -1)
CATBOOST = sys.version_info < (3, 15)  # it has no later build


def xgb(**options):
    options = {"enable_categorical": False} | options
    return xgboost.XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1, **options)


def lgb(**options):
    return lightgbm.LGBMClassifier(n_estimators=20, num_leaves=8, n_jobs=1, verbose=-1, **options)


def cat(**options):
    import catboost

    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return catboost.CatBoostClassifier(iterations=20, depth=3, **quiet, **options)


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression())


@pytest.fixture
def loans():
    data = fd.datasets.make_loans(1500)
    return data[[*FEATURES, "race"]], data["repaid"]


def plain(estimator, **options):
    return fd.AdjustedClassifier(estimator, sensitive="race", limit=None, **options)


def reopened(model, path):
    """Saved, and opened by following the error's advice."""
    fd.save_model(model, path)
    with pytest.raises(fd.ModelFileError) as refusal:
        fd.load_model(path)
    return fd.load_model(path, json.loads(f"[{str(refusal.value).split('trusted=: ')[1][:-1]}]"))


@pytest.mark.parametrize(
    "estimator",
    [
        xgb(enable_categorical=True, monotone_constraints=MONOTONE),
        xgb(enable_categorical=True, monotone_constraints=str(MONOTONE)),
        lgb(monotone_constraints=list(MONOTONE)),
        *(
            cat(monotone_constraints=list(MONOTONE), **named)
            for named in ({}, {"cat_features": FEATURES[:2]})
            if CATBOOST
        ),
        HistGradientBoostingClassifier(max_iter=20, monotonic_cst=MONOTONE),
        make_pipeline(lgb(monotone_constraints=list(MONOTONE))),
        CalibratedClassifierCV(lgb(monotone_constraints=list(MONOTONE)), cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_constraints_act_on_their_own_columns(loans, estimator, tmp_path):
    X, y = loans
    X = X.assign(employment=X["employment"].mask(X.index % 20 == 0))
    model = reopened(clone(plain(estimator)).fit(X, y), tmp_path / "model")
    new = X[:99].assign(postcode=X["postcode"].mask(X.index == 1, "new"))
    for name, sign in zip(NUMBERS, MONOTONE[2:], strict=True):
        steps = X[name].quantile(np.linspace(0, 1, 12))
        scores = [model.predict_proba(new.assign(**{name: x}))[:, 1] for x in steps]
        assert (sign * np.diff(scores, axis=0) >= -1e-7).all()
        assert name == "age" or np.ptp(scores, axis=0).mean() > 0.01
    alone = np.vstack([model.predict_proba(new[k : k + 1]) for k in range(5)])
    assert_allclose(alone, model.predict_proba(new)[:5], atol=1e-7)


def test_categoricals_reach_the_estimator_as_if_by_hand(loans):
    X, y = loans
    X = X.rename(columns={"income": "income [$]"}).assign(age=X["age"] // 10)
    categories = dict.fromkeys(["employment", "postcode", "age"], "category")
    by_hand = X.drop(columns="race").astype(categories).rename(columns={"income [$]": "income"})
    for estimator in (xgb(enable_categorical=True), lgb()):
        found = plain(estimator, categorical="age").fit(X, y).predict_proba(X)
        assert_allclose(found, estimator.fit(by_hand, y == "Yes").predict_proba(by_hand), atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "first"),
    [
        (xgb(monotone_constraints=MONOTONE), {}),
        (xgb(interaction_constraints="[[2, 3]]"), {}),
        (RandomForestClassifier(monotonic_cst=MONOTONE), {}),
        (make_pipeline(StandardScaler(), xgb(monotone_constraints=MONOTONE)), {}),
        (lgb(monotone_constraints=[0, *MONOTONE]), {}),
        (xgb(enable_categorical=True, monotone_constraints=(0, 0, 0, 1)), {"id": range(1500)}),
        (
            make_pipeline(make_column_transformer((StandardScaler(), [3, 4])), lgb()),
            {"id": range(1500)},
        ),
    ],
)
def test_a_setting_that_would_land_elsewhere_is_refused(loans, estimator, first):
    X, y = loans
    with pytest.raises(fd.InputError, match="goes by position"):
        plain(estimator).fit(pd.DataFrame(first | dict(X)), y)


def test_a_setting_that_stays_in_place_is_kept(loans):
    X, y = loans
    X = X[[*NUMBERS, "employment", "race"]]
    model = plain(xgb(monotone_constraints=(-1, 0, 0, 0))).fit(X, y)
    richer = model.predict_proba(X.assign(income=2 * X["income"]))[:, 1]
    assert (richer <= model.predict_proba(X)[:, 1]).all()


class Recorder(ClassifierMixin, BaseEstimator):
    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.seen.append(X)
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.mark.parametrize(
    ("steps", "width"),
    [
        ([], 66),
        ([StandardScaler()], 66),
        ([FunctionTransformer(np.tanh)], 66),
        ([FunctionTransformer(lambda rows: rows[NUMBERS])], 3),
        ([make_column_transformer((OneHotEncoder(), ["employment"]))], 3),
        ([SimpleImputer(strategy="most_frequent"), OneHotEncoder(max_categories=1)], 5),
    ],
)
def test_what_is_given_takes_no_trial_fit(loans, steps, width):
    Recorder.seen.clear()
    plain(make_pipeline(*steps, Recorder()) if steps else Recorder()).fit(*loans)
    assert [X.shape for X in Recorder.seen] == [(1500, width)]


@pytest.mark.parametrize("labels", [("No", "Yes"), (1, 2), (-1, 1)])
def test_xgboost_takes_any_labels(loans, labels):
    X, y = loans
    expected = plain(xgb()).fit(X, 1 * (y == "Yes")).predict_proba(X)
    model = plain(xgb()).fit(X, np.array(labels)[1 * (y == "Yes")])
    assert_array_equal(model.predict_proba(X), expected)
    assert set(model.predict(X)) == set(labels)


def test_class_weights_keep_their_labels(loans):
    X, y = loans[0][["debt_ratio", "race"]], loans[1].map({"No": 1, "Yes": 2})
    estimator = LogisticRegression(class_weight={1: 5})
    expected = (
        clone(estimator)
        .fit(X[["debt_ratio"]].to_numpy(), y)
        .predict_proba(X[["debt_ratio"]].to_numpy())
    )
    assert_allclose(plain(estimator).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [logistic(), make_pipeline("passthrough", logistic()), GridSearchCV(logistic(), {}, cv=2)],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_a_pipeline_takes_weights(loans, estimator, routing):
    X, y = loans[0][[*NUMBERS, "race"]], loans[1]
    weight = np.where(y == "No", 4.5, 1)
    by_hand = logistic().fit(X[NUMBERS], y, logisticregression__sample_weight=weight)
    with sklearn.config_context(enable_metadata_routing=routing):
        found = plain(estimator).fit(X, y, weight).predict_proba(X)
    assert_allclose(found, by_hand.predict_proba(X[NUMBERS]), atol=1e-9)
    with pytest.raises(fd.InputError, match="KNeighborsClassifier takes no sample_weight"):
        plain(make_pipeline(StandardScaler(), KNeighborsClassifier())).fit(X, y, weight)


def fitted_models(X, y):
    """By name: a fitted model, and its own probabilities for X."""
    numbers, y = X[NUMBERS], 1 * (y == "Yes")
    coded = X[FEATURES].astype({"employment": "category", "postcode": "category"})
    coded["employment"] = coded["employment"].cat.set_categories(
        ["unused", "temporary", "salaried", "self-employed"]
    )
    text = lightgbm.Booster(model_str=lgb().fit(coded, y).booster_.model_to_string())
    native = xgb(enable_categorical=True).fit(coded, y)
    by_formula = smf.logit("y ~ np.log(income) + age + C(employment)", X.assign(y=y)).fit(disp=0)
    by_matrix = sm.Logit(y, sm.add_constant(numbers)).fit(disp=0)
    linear = logistic().fit(numbers, y)
    models = {
        "LightGBM's booster": (text, text.predict(coded)),
        "LightGBM": (model := lgb().fit(coded, y), model.predict_proba(coded)[:, 1]),
        "XGBoost's booster": (native.get_booster(), native.predict_proba(coded)[:, 1]),
        "XGBoost": (native, native.predict_proba(coded)[:, 1]),
        "formula": (by_formula, by_formula.predict()),
        "matrix": (by_matrix, by_matrix.predict()),
        "frozen": (FrozenEstimator(linear), linear.predict_proba(numbers)[:, 1]),
    }
    if CATBOOST:
        catted = cat(cat_features=FEATURES[:2]).fit(X[FEATURES], y)
        models["CatBoost"] = catted, catted.predict_proba(X[FEATURES])[:, 1]
    return coded, models


def test_a_fitted_model_is_matched_by_name_and_by_level(loans):
    X, y = loans
    coded, models = fitted_models(X, y)
    reordered = coded.assign(race=X["race"], extra=1.5).iloc[:, ::-1]
    for name, (estimator, expected) in models.items():
        model = clone(plain(estimator, prefit=name != "frozen")).fit(reordered, y)
        assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-6, err_msg=name)
        alone = [model.predict_proba(X[k : k + 1].iloc[:, ::-1])[0, 1] for k in range(12)]
        assert_allclose(alone, expected[:12], atol=1e-6, err_msg=name)
        assert model.set_params(limit=0.12, cv=2, random_state=0).fit(reordered, y).limit_met_


def test_what_cannot_be_matched_is_refused(loans):
    X, y = loans
    flags = 1 * (y == "Yes")
    for estimator, outcome, message in (
        (lgb().fit(X[NUMBERS].to_numpy(), flags).booster_, y, "without names"),
        (sm.Logit(flags, X[NUMBERS].to_numpy()).fit(disp=0), y, "without names"),
        (lgb().fit(X[NUMBERS], flags).booster_, y.map({"Yes": "good", "No": "bad"}), "which of"),
        (lgb().fit(X[NUMBERS].assign(race=X["race"] == "A"), flags), y, 'fitted on "race"'),
        (lgb().fit(X[NUMBERS].assign(debt=1), flags), y, '"debt" is not a column'),
        (sm.OLS(100 * flags, X[NUMBERS]).fit(), y, "not probabilities"),
        (logistic(), y, "not fitted"),
    ):
        with pytest.raises(fd.InputError, match=message):
            plain(estimator, prefit=True).fit(X, outcome).predict(X)


def test_a_frozen_baseline_in_the_search(loans):
    X, y = loans
    frozen = FrozenEstimator(logistic().fit(X[NUMBERS], y))
    options = {"sensitive": "race", "outcome": "y", "methods": "adjusted", "cv": 2}
    found = fd.tradeoff(X.iloc[:, ::-1].assign(y=y), estimator=frozen, **options)
    brier = np.mean((frozen.predict_proba(X[NUMBERS])[:, 1] - (y == "Yes")) ** 2)
    assert found.candidates["loss"][0] == pytest.approx(brier, abs=0.005)
    X = X.assign(minority=1 * (X["race"] != "A"))
    aware = FrozenEstimator(logistic().fit(X[["minority", "age"]], y))
    with pytest.raises(fd.InputError, match=r'"minority".*allow_sensitive'):
        fd.tradeoff(X.assign(y=y), estimator=aware, **options)


def test_a_pipeline_with_a_lambda_is_refused_when_saving(loans, tmp_path):
    model = plain(
        make_pipeline(FunctionTransformer(lambda x: x), StandardScaler(), LogisticRegression())
    )
    with pytest.raises(fd.InputError, match=r"not saved.*lambda"):
        fd.save_model(model.fit(*loans), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_raw_pipeline_gets_levels_as_training_spelt_them(loans):
    X, y = loans
    X = X.assign(young=np.where(X["age"] < 40, "Yes", "No"))
    coder = make_column_transformer((OneHotEncoder(), ["young", "employment"]))
    model = plain(make_pipeline(coder, LogisticRegression())).fit(X, y)
    retyped = X.assign(young=X["age"] < 40, employment=X["employment"].str.upper())
    with warnings.catch_warnings(action="error"):
        assert_array_equal(model.predict_proba(retyped), model.predict_proba(X))


@pytest.mark.parametrize("labels", [(False, True), ("No", "Yes"), ("late", "paid")])
def test_a_formula_on_labels_models_the_first(loans, labels):
    X, y = loans
    y = y.map(dict(zip(("No", "Yes"), labels, strict=True)))
    fit = smf.glm("y ~ age + debt_ratio", X.assign(y=y), family=sm.families.Binomial()).fit()
    assert_allclose(plain(fit, prefit=True).fit(X, y).predict_proba(X)[:, 0], fit.predict(X))


def test_a_fitted_model_that_runs_backwards_is_refused(loans):
    X, y = loans
    fit = logistic().fit(X[NUMBERS], 1 * (y == "No"))
    with pytest.raises(fd.InputError, match="runs backwards"):
        fd.AdjustedClassifier(fit, sensitive="race", prefit=True).fit(X, y)


def test_blanks_that_a_fitted_model_cannot_score_are_named(loans, tmp_path):
    X, y = loans
    fit = smf.logit("y ~ age + debt_ratio", X.assign(y=1 * (y == "Yes"))).fit(disp=0)
    model = plain(fit, prefit=True).fit(X, y)
    with pytest.raises(fd.InputError, match='3 rows with blanks, in "age"'):
        model.predict(X.assign(age=X["age"][3:]))
    with pytest.raises(fd.InputError, match="statsmodels fit cannot be saved"):
        fd.save_model(model, tmp_path / "m")


@pytest.mark.parametrize("inner", [lgb(), xgb(enable_categorical=True)])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: GridSearchCV(x, {"max_depth": [2]}, cv=2),
        lambda x: CalibratedClassifierCV(x, cv=2),
    ],
)
def test_a_fitted_wrapper_gets_its_categories(loans, wrap, inner):
    X, y = loans
    coded = X[FEATURES].astype({"employment": "category", "postcode": "category"})
    fit = wrap(inner).fit(coded, 1 * (y == "Yes"))
    assert_allclose(
        plain(fit, prefit=True).fit(X, y).predict_proba(X), fit.predict_proba(coded), atol=1e-6
    )


def test_constraints_in_a_grid_or_by_name(loans):
    X, y = loans
    with pytest.raises(fd.InputError, match="goes by position"):
        plain(GridSearchCV(xgb(), {"monotone_constraints": [MONOTONE]}, cv=2)).fit(X, y)
    named = xgb(monotone_constraints={"debt_ratio": 1})
    model = plain(named).fit(X, y)
    scores = [model.predict_proba(X[:50].assign(debt_ratio=x))[:, 1] for x in (0.1, 0.3, 0.5)]
    assert (np.diff(scores, axis=0) >= 0).all()
    assert not any("monotone" in note for note in model.notes_)
    model.set_params(estimator=xgb(monotone_constraints={"debt_ratio": -1}), limit=0.1, cv=2)
    assert "need not be monotone" in model.fit(X, y).notes_[0]


def test_the_search_says_that_it_fits_a_fitted_estimator_again(loans):
    X, y = loans
    fit = logistic().fit(X[["age"]], y)
    found = fd.tradeoff(
        X.assign(y=y), sensitive="race", outcome="y", estimator=fit, methods="ridge"
    )
    assert any("came fitted" in note for note in found.notes)
