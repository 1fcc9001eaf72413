"""Levels and blanks that few people have, and categories of many levels."""

import zipfile

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import fairdial as fd
from fairdial.remedies.methods import estimator_methods

LINEAR = ["ridge", "fair-ridge", "bounded-correlation"]
UNADJUSTED = {"adjusted": {"limit": None}, "forest": {"n_estimators": 100}}


def people(n, rng, effects=None):
    x = rng.normal(size=(n, 3))
    X = pd.DataFrame(x, columns=list("xyz")).assign(race=rng.choice(list("ab"), n))
    amount = x @ [1.5, 1, 0.8] + rng.normal(size=n)
    if effects is not None:
        level = rng.integers(len(effects), size=n)
        X["place"], amount = [f"p{k}" for k in level], amount + effects[level]
    return X, amount


@pytest.mark.parametrize("method", estimator_methods())
@pytest.mark.parametrize(("per_level", "spread"), [(2, 0), (8, 0), (50, 0), (30, 2)])
def test_many_levels_count_only_if_they_tell(make, method, per_level, spread):
    costs = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        effects = spread * rng.normal(size=3000 // per_level)
        (X, y), (new, actual) = people(3000, rng, effects), people(5000, rng, effects)
        model = make(method, **UNADJUSTED.get(method, {}))
        without, with_it = (
            model.fit(table, y > 0).score(new, actual > 0) for table in (X.drop(columns="place"), X)
        )
        costs.append(without - with_it)
    assert np.mean(costs) <= (-0.05 if spread else 0.015)


@pytest.mark.parametrize("method", LINEAR)
def test_one_blank_cell_makes_nobody_certain(make, method, table):
    X = table("propublica.csv").drop(columns="is_recid")
    y = X.pop("two_year_recid")
    mean = X["priors_count"].drop(y.idxmax()).mean()
    model = make(method).fit(X.assign(priors_count=X["priors_count"].drop(y.idxmax())), y)
    blank, typical = (model.predict_proba(X[:50].assign(priors_count=x)) for x in (np.nan, mean))
    assert_allclose(blank, typical, atol=1e-12)
    assert blank.max() < 0.95


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("method", estimator_methods())
@pytest.mark.parametrize("weight", [None, 1000, 0.001])
def test_a_value_of_four_rows_is_an_unseen_one(make, method, task, weight, output):
    X, amount = people(400, np.random.default_rng(0))
    amount[:4] = 50
    few = np.arange(400) < 4
    X = X.assign(
        level=np.where(few, "odd", np.tile(["u", "v"], 200)),
        blank=np.where(few, None, np.tile(["u", "u", "v", "v"], 100)),
        flag=1 * few,
        filled=np.where(few, X["x"], np.nan),
    )
    options = UNADJUSTED.get(method, {}) | ({"n_neighbors": 1} if method == "neighbors" else {})
    model = make(method, task, **options)
    if method == "neighbors" and weight == 0.001:
        weight = 0.01
    model.fit(X, amount if task == "regression" else amount > 0, weight)
    unseen = X[:4].assign(level="new", blank="new", flag=0, filled=np.nan)
    assert_array_equal(output(model, X[:4]), output(model, unseen))
    assert any('"level", "blank", "flag", "filled"' in note for note in model.notes_)


def test_rare_rows_do_not_teach_what_an_unseen_level_is():
    X = pd.DataFrame({"kind": ["low"] * 300 + ["top"] * 100 + ["odd", "queer"]})
    model = fd.DeweightedRidgeRegressor().fit(X, [0] * 300 + [4] * 100 + [1, 1])
    assert_allclose(
        model.predict(pd.DataFrame({"kind": ["low", "top", "new"]})), [0, 4, 1], atol=1e-6
    )
    model.fit(X, [0] * 300 + [4] * 100 + [50, 50])
    assert model.predict(pd.DataFrame({"kind": ["new"]})) == pytest.approx(500 / 402)


@pytest.mark.parametrize("method", LINEAR)
@pytest.mark.parametrize("coding", ["level", "blank", "flag", "count", "filled"])
@pytest.mark.parametrize("weight", [None, 1000.5])
def test_six_rows_of_one_outcome_give_no_certainty(make, method, coding, weight):
    rng, few = np.random.default_rng(0), np.arange(1000) < 6
    column = {
        "level": np.where(few, "odd", "usual"),
        "blank": np.where(few, np.nan, rng.normal(size=1000)),
        "flag": 1 * few,
        "count": few * (1 + (np.arange(1000) < 2)),
        "filled": np.where(few, 3.0, np.nan),
    }[coding]
    X = pd.DataFrame({"race": rng.choice(list("ab"), 1000), "column": column})
    options = {} if method == "ridge" else {"unfairness": 1}
    model = make(method, **options).fit(X, few | (rng.random(1000) < 0.5), weight)
    assert 0.75 < model.predict_proba(X[5:6])[0, 1] < 0.95


def test_ordinary_levels_of_few_are_not_shrunk():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": ["small"] * 9 + [*rng.choice(list("abcdefghijk"), 991)]})
    X["x"], y = rng.normal(size=1000), np.r_[1, [0] * 8, rng.integers(2, size=991)]
    expected = smf.logit("y ~ kind + x", X.assign(y=y)).fit(disp=0).predict()
    assert_allclose(
        fd.DeweightedRidgeClassifier().fit(X, y).predict_proba(X)[:, 1], expected, atol=1e-7
    )


def test_a_table_of_counts_keeps_its_levels(table):
    cells = table("berkeley.csv")
    model = fd.DeweightedRidgeClassifier(sensitive="gender", positive="Admitted")
    model.fit(cells[["gender", "department"]], cells["decision"], cells["applicants"])
    assert model.predict_proba(pd.DataFrame({"department": ["A"]}))[0, 0] == pytest.approx(
        601 / 933
    )


def saved_text(model, path):
    fd.save_model(model, path)
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode("latin-1")


@pytest.mark.parametrize(
    "method", [method for method in estimator_methods() if method != "neighbors"]
)
@pytest.mark.parametrize(("rows", "person"), [(2, None), (8, None), (8, "who")])
def test_a_file_names_nobody(make, method, rows, person, tmp_path):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(300), rows)
    X, y = people(len(who), rng)
    X = X.assign(
        race=np.array(list("ab"))[who % 2],
        contact=[f"secret{k}@example.org" for k in who],
        job=np.where(who < 3, "secret agent", np.array(["cook", "clerk", "nurse"])[who % 3]),
    )
    X.loc[0, "job"] = "Secret Agent"
    X.assign(**{person: who} if person else {}).to_csv(tmp_path / "rows.csv", index=False)
    model = make(method, person=person).fit(fd.read_table(tmp_path / "rows.csv"), y > 0)
    text = saved_text(model, tmp_path / "model").lower()
    assert "secret" not in text
    assert "cook" in text


def test_saving_says_what_is_exempt(make, X, outcomes, tmp_path, recwarn):
    from sklearn.tree import DecisionTreeClassifier

    y, path = outcomes["binary"], tmp_path / "model"
    fd.save_model(make("fair-ridge").fit(X, y), path)
    assert not recwarn.list
    X.loc[0, "race"] = "D"
    for model, said in (
        (make("neighbors"), "holds the training rows"),
        (make("fair-ridge"), "groups of fewer than 5 people"),
        (make("adjusted", estimator=DecisionTreeClassifier(), limit=None), "may name rare values"),
    ):
        with pytest.warns(UserWarning, match=said):
            fd.save_model(model.fit(X, y), path)
