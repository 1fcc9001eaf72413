"""Each column's share of a gap."""

from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import Dataset, LGBMClassifier, train
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairdial as fd

ROLES = {"sensitive": "group", "reference": "a"}
FEATURES = ["u", "v", "noise", "kind"]


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 3000
    b = rng.random(n) < 0.3
    u, v = rng.normal(-0.8 * b), rng.normal(0.5 * b)
    kind = np.where(rng.random(n) < 0.3 + 0.4 * b, "rent", "own")
    merit = 2 * u - v - (kind == "rent")
    return pd.DataFrame(
        {
            "group": np.where(b, "b", "a"),
            **dict(zip(FEATURES, (u, v, rng.normal(2.0 * b), kind), strict=True)),
            "y": np.where(merit + rng.logistic(size=n) > 0, "good", "bad"),
            "w": rng.gamma(2, size=n),
        }
    )


def linear(rows):
    return 2 * rows["u"] - rows["v"] - 1.0 * (rows["kind"] == "rent")


def shares(found):
    return found.shares.set_index("feature")


def audited(people, metric, **arguments):
    rows = fd.audit(people, **ROLES, **arguments).disparities
    return rows["difference"][rows["metric"] == metric].item()


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_linear_score_gives_coefficients_times_differences_of_means(people, weight):
    found = shares(fd.find_drivers(linear, people, **ROLES, weight=weight))
    terms = people.assign(u=2 * people["u"], v=-people["v"], kind=-1.0 * (people["kind"] == "rent"))
    means = {
        group: np.average(own[["u", "v", "kind"]], axis=0, weights=weight and own[weight])
        for group, own in terms.groupby("group")
    }
    assert_allclose(found["share"][["u", "v", "kind"]], means["b"] - means["a"])
    assert (found.loc["noise", ["share", "low", "high"]] == 0).all()


def test_of_very_many_rows_a_sample_is_walked_and_the_shares_still_sum_to_the_gap(people):
    many = people.sample(60_000, replace=True, random_state=0)
    found = fd.find_drivers(linear, many, **ROLES)
    assert found.shares["share"].sum() == pytest.approx(
        audited(many, "mean_prediction", prediction=linear(many))
    )
    exact = 2 * many.groupby("group")["u"].mean().diff()["b"]
    assert shares(found)["low"]["u"] < exact < shares(found)["high"]["u"]
    assert shares(found)["share"]["noise"] == 0


def test_shares_agree_with_exact_shapley_values(people):
    table, names = people[:150], ["u", "v", "kind"]

    def decides(rows):
        return (rows["u"] * (rows["kind"] == "own") > rows["v"] / 2) & (rows["u"] > -1)

    pairs = table[table["group"] == "b"].merge(
        table[table["group"] == "a"], "cross", suffixes=("", "_a")
    )
    exact = pd.Series(0.0, names)
    for order in permutations(names):
        rows = pairs[[f"{x}_a" for x in names]].set_axis(names, axis=1)
        for name in order:
            before, rows = decides(rows).mean(), rows.assign(**{name: pairs[name]})
            exact[name] += (decides(rows).mean() - before) / 6
    assert_allclose(
        shares(fd.find_drivers(decides, table, **ROLES))["share"][names], exact, atol=0.008
    )


@pytest.fixture(scope="module")
def models(people):
    X, y = people[FEATURES], people["y"]
    coded = X.astype({"kind": "category"})
    steps = make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["u", "v"]))
    pipeline = make_pipeline(steps, LogisticRegression()).fit(X, y)
    own = fd.AdjustedClassifier(sensitive="group", limit=0.2, selection_rate=0.3, random_state=0)
    own.fit(people[["group", *FEATURES]], y)
    light = LGBMClassifier(n_estimators=10, verbose=-1).fit(coded, y)
    return {"pipeline": (pipeline, X), "own": (own, X), "lightgbm": (light, coded)}


@pytest.mark.parametrize("name", ["pipeline", "own", "lightgbm"])
@pytest.mark.parametrize("metric", ["selection_rate", "fpr", "error_rate", "brier"])
def test_shares_sum_to_the_audits_difference(people, models, name, metric):
    (model, X), arguments = models[name], {"outcome": "y", "positive": "good", "favorable": "bad"}
    found = fd.find_drivers(model, people, **ROLES, metric=metric, **arguments)
    output = (
        {"score": model.predict_proba(X)[:, 1]}
        if metric == "brier"
        else {"prediction": model.predict(X)}
    )
    assert found.shares["share"].sum() == pytest.approx(
        audited(people, metric, **arguments, **output)
    )
    assert ("(outcome)" in shares(found).index) == (metric in ("error_rate", "brier"))
    assert name != "pipeline" or shares(found)["share"]["noise"] == 0


def test_a_threshold_and_a_favoured_class_need_no_outcome(people, models):
    model, X = models["pipeline"]
    found = fd.find_drivers(model, people, **ROLES, threshold=0.7, favorable="bad")
    refused = model.predict_proba(X)[:, 1] < 0.7
    assert found.gaps["difference"].item() == pytest.approx(
        audited(people, "selection_rate", prediction=refused)
    )
    assert found.shares["feature"][0] == "u"


def test_a_bare_booster_a_file_and_a_function_of_polars(people, models, tmp_path):
    coded = people[FEATURES].astype({"kind": "category"})
    booster = train(
        {"objective": "binary", "verbose": -1}, Dataset(coded, people["y"] == "good"), 10
    )
    assert fd.find_drivers(booster, people, **ROLES).shares["feature"][0] == "u"
    fd.save_model(models["own"][0], tmp_path / "m.fairdial")
    people.to_parquet(tmp_path / "rows.parquet")
    found = fd.find_drivers(tmp_path / "m.fairdial", tmp_path / "rows.parquet", **ROLES)
    assert found.shares.equals(fd.find_drivers(models["own"][0], people, **ROLES).shares)
    found = fd.find_drivers(
        lambda x: x.select(pl.col("v") * 3).to_series(), pl.from_pandas(people), **ROLES
    )
    assert found.shares["feature"][0] == "v"


def test_classes_and_numbers(people):
    grade = pd.cut(linear(people), [-99, -2, 0, 99], labels=["low", "mid", "top"])
    X = people[["group", *FEATURES]]
    model = fd.DeweightedRidgeClassifier(sensitive="group", alpha=1).fit(X, grade)
    for metric in ("selection_rate", "error_rate"):
        arguments = {"outcome": grade, "favorable": ["mid", "top"]}
        found = fd.find_drivers(model, X, **ROLES, metric=metric, **arguments)
        rows = fd.audit(X, **ROLES, prediction=model.predict(X), **arguments).disparities
        exact = rows["difference"][(rows["metric"] == metric) & rows["label"].isna()].item()
        assert found.shares["share"].sum() == pytest.approx(exact)
    actual = people["u"].to_numpy()
    found = shares(fd.find_drivers(linear, X, **ROLES, outcome=actual, metric="mean_error"))
    assert found["share"]["(outcome)"] == pytest.approx(-found["share"]["u"] / 2)


def test_a_stand_in_puts_a_direct_effect_under_unexplained(people):
    score = linear(people) - 0.7 * (people["group"] == "b")
    table = people[["group", *FEATURES]].assign(score=score, band=pd.qcut(score, 10, labels=False))
    found = fd.find_drivers(None, table, **ROLES, score="score")
    exact = shares(fd.find_drivers(linear, people, **ROLES))["share"][FEATURES]
    assert_allclose(shares(found)["share"][[*FEATURES, "(unexplained)"]], [*exact, -0.7], atol=0.12)
    assert found.shares["share"].sum() == pytest.approx(found.gaps["difference"].item())
    assert "band" not in found.settings["features"]


def test_copies_of_a_person_add_no_certainty(people):
    copies = people[:600].loc[np.repeat(np.arange(600), 5)]
    once, found = (
        fd.find_drivers(linear, people[:600], **ROLES),
        fd.find_drivers(linear, copies, **ROLES, person=copies.index),
    )
    assert_allclose(*(x.shares["high"] - x.shares["low"] for x in (once, found)), rtol=0.1)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (None, {}, "Give a model or else its outputs"),
        (LogisticRegression(), {}, "not fitted"),
        (lambda rows: rows["group"], {}, "name them with features="),
        (lambda rows: rows["u"][:5], {}, "one for each"),
        (
            lambda rows: rows["u"] > 0,
            {"outcome": np.arange(3000) % 2, "metric": "precision"},
            "fpr",
        ),
        (linear, {"metric": "fpr"}, "needs an outcome="),
        (linear, {"sensitive": fd.GroupProbabilities({"b": "u"})}, "find_proxies"),
    ],
)
def test_what_cannot_be_explained_is_refused(people, model, arguments, message):
    with pytest.raises(fd.InputError, match=message):
        fd.find_drivers(model, people, **ROLES | arguments)


def test_adult(table):
    adult = table("adult.csv")
    X = adult.drop(columns=["income", "sex"])
    X = X.astype({name: "category" for name in X if X[name].dtype.kind not in "if"})
    model = LGBMClassifier(verbose=-1).fit(X, adult["income"])
    found = fd.find_drivers(model, adult, sensitive="sex")
    assert found.gaps["difference"].item() == pytest.approx(-0.18, abs=0.01)
    assert_allclose(
        shares(found)["share"][["relationship", "marital_status", "age"]],
        [-0.056, -0.039, -0.024],
        atol=0.012,
    )
    assert (found.shares["high"] - found.shares["low"]).max() < 2 * 1.96 * 0.005


def test_the_search_drops_a_driver_that_is_no_proxy(table):
    census = table("svcensus.csv")[:8000]
    arguments = {
        "sensitive": "gender",
        "outcome": "wageinc",
        "criterion": "demographic_parity",
        "methods": "ridge",
    }
    found = fd.tradeoff(census, **arguments, categorical="occ")
    assert "wkswrkd" in set(found.settings["drivers"]) - set(found.settings["proxies"])
    named = fd.tradeoff(census, **arguments, categorical="occ", proxies=found.settings["proxies"])
    least = [x.candidates.query("method == 'ridge'")["unfairness"].min() for x in (found, named)]
    assert least[0] < 0.7 * least[1]


def test_a_function_may_reorder_its_rows_only_if_it_keeps_their_index(people):
    rows, arguments = people.sample(2000, random_state=0), ROLES | {"features": FEATURES}
    plain = fd.find_drivers(linear, rows, **arguments)
    found = fd.find_drivers(lambda x: linear(x).sort_values(), rows, **arguments)
    pd.testing.assert_frame_equal(found.shares, plain.shares)
    assert not any("index" in note for note in found.notes)
    for function in (lambda x: np.sort(linear(x)), lambda x: linear(x).rank(pct=True)):
        with pytest.raises(fd.InputError, match="each row by itself"):
            fd.find_drivers(function, rows, **arguments)


def test_a_threshold_matters_only_to_decisions(people):
    table = people.assign(risk=0.1 / (1 + np.exp(-linear(people))))
    with pytest.raises(fd.InputError, match="give threshold="):
        fd.find_drivers(None, table, **ROLES, score="risk")
    found = fd.find_drivers(None, table, **ROLES, score="risk", metric="mean_score")
    assert not any("threshold" in note for note in found.notes)
    assert "stand-in that imitates" in " ".join(str(found).split())
