"""What holds for every remedy."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import fairdial as fd

DEWEIGHTED = ["forest", "neighbors", "ridge"]
TASKS = ["binary", "multiclass", "regression"]


def test_a_row_is_predicted_alike_however_it_comes(case, X, output, frame):
    model, y = case
    model.fit(X, y)
    new = X[:40].copy()
    new.loc[0, "postcode"], new.loc[1, "age"], new.loc[2, "browser"] = "unseen", np.nan, None
    batch = output(model, new)
    assert np.isfinite(batch).all()
    rearranged = new.assign(extra="x").iloc[:, ::-1]
    rearranged = rearranged if model.needs_sensitive else rearranged.drop(columns="race")
    assert_array_equal(output(model, frame(rearranged)), batch)
    for row in range(4):
        assert_array_equal(output(model, frame(rearranged[row : row + 1])), batch[row : row + 1])
    # polars lists a categorical's levels in another order, which rounds differently.
    assert_allclose(output(clone(model).fit(frame(X), y.to_numpy()), new), batch, atol=1e-10)


def test_fitting_repeats_itself_and_touches_nothing(case, X, output):
    model, y = case
    before, parameters = X.copy(), model.get_params()
    first = output(model.fit(X, y), X)
    assert_array_equal(output(model, X), first)
    assert_array_equal(output(pickle.loads(pickle.dumps(model)), X), first)
    assert_array_equal(output(model.fit(X, y), X), first)
    assert_frame_equal(X, before)
    assert model.get_params() == parameters


def test_level_names_do_not_matter(case, X, output):
    model, y = case
    renamed = X.assign(postcode=X["postcode"].str[::-1], browser=X["browser"].str[::-1])
    assert_allclose(
        output(clone(model).fit(renamed, y), renamed), output(model.fit(X, y), X), atol=1e-6
    )


def test_useless_columns_leave_a_sound_fit(case, X, output):
    model, y = case
    padded = X.assign(
        same=1.5, one="x", empty=np.nan, nothing=None, copy=X["debt_ratio"], again=X["browser"]
    )
    found, plain = output(clone(model).fit(padded, y), padded), output(model.fit(X, y), X)
    if hasattr(model, "coefficients_"):
        assert_allclose(found, plain, atol=1e-5)
    else:
        assert np.corrcoef(*(a.reshape(len(X), -1)[:, 0] for a in (found, plain)))[0, 1] > 0.7


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", DEWEIGHTED)
class TestDeweighted:
    def test_weight_0_is_dropping_the_column(self, make, method, task, X, outcomes, output):
        dropped = X.drop(columns=["postcode", "income"])
        zero = make(method, task, deweight={"postcode": 0, "income": 0, "age": 0.4}).fit(
            X, outcomes[task]
        )
        without = make(method, task, deweight={"age": 0.4}).fit(dropped, outcomes[task])
        assert_array_equal(output(zero, dropped), output(without, dropped))

    def test_the_sensitive_values_have_no_effect(self, make, method, task, X, outcomes, output):
        y, options = outcomes[task], {"proxies": ["age", "postcode"], "deweight": 0.3}
        expected = output(make(method, task, **options).fit(X, y), X)
        changed = X.assign(race=y)
        assert_array_equal(output(make(method, task, **options).fit(changed, y), changed), expected)
        unaware = make(method, task, sensitive=None, deweight={"age": 0.3, "postcode": 0.3})
        assert_array_equal(output(unaware.fit(X.drop(columns="race"), y), X), expected)

    def test_with_every_column_dropped_it_is_a_constant(
        self, make, method, task, X, outcomes, output
    ):
        model = make(method, task, deweight={"age": 0}).fit(X[["race", "age"]], outcomes[task])
        y = outcomes[task]
        expected = y.mean() if task == "regression" else y.value_counts(normalize=True).sort_index()
        assert np.ptp(output(model, X), axis=0).max() == 0
        assert_allclose(output(model, X)[0], expected, rtol=0.03)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", ["neighbors", "ridge", "fair-ridge"])
def test_weights_are_repeated_rows_in_any_order(make, method, task, X, outcomes, output):
    options = {"unfairness": 0.01} if method == "fair-ridge" else {"deweight": {"postcode": 0.3}}
    times = np.random.default_rng(0).integers(4, size=len(X))
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(len(X)), times))
    weighted = make(method, task, **options).fit(X, outcomes[task], sample_weight=times)
    repeated = make(method, task, **options).fit(X.iloc[rows], outcomes[task].iloc[rows])
    assert_allclose(output(weighted, X), output(repeated, X), atol=1e-7)


@pytest.mark.parametrize("method", ["forest", "ridge", "adjusted"])
def test_an_unseen_level_is_neutral(make, method):
    X = pd.DataFrame({"race": ["a", "b"] * 900, "kind": np.repeat(["low", "mid", "top"], 600)})
    y = np.repeat([0.0, 5.0, 10.0], 600)
    model = make(method, "regression").fit(X, y)
    assert model.predict(pd.DataFrame({"kind": ["new"]})) == pytest.approx(5, abs=0.1)


def test_levels_are_matched_however_they_are_typed(make, X, outcomes):
    X["branch"] = np.arange(len(X)) % 4 + 100
    model = make("ridge", categorical="branch").fit(X, outcomes["binary"])
    retyped = X.assign(branch=X["branch"].astype(str), browser=X["browser"].str.upper() + " ")
    assert_array_equal(model.predict_proba(retyped), model.predict_proba(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deweight": {"postcod": 0.5}}, 'Did you mean "postcode"'),
        ({"deweight": {"race": 0.5}}, "sensitive attribute"),
        ({"deweight": {"repaid": 0.5}}, "is the outcome"),
        ({"deweight": {"age": 1.5}}, '"age".*1.5.*from 0 to 1'),
        ({"deweight": {"age": np.nan}}, "from 0 to 1"),
        ({"deweight": 0.5}, "proxies="),
        ({"deweight": {"age": 0.5}, "proxies": "age"}, "one number"),
        ({"sensitive": "rase"}, 'Did you mean "race"'),
        ({"positive": "Maybe"}, "does not occur"),
    ],
)
def test_bad_arguments_are_named(make, X, outcomes, options, message):
    with pytest.raises(fd.InputError, match=message):
        make("ridge", **options).fit(X, outcomes["binary"])


def test_bad_tables_are_named(make, X, outcomes):
    y = outcomes["binary"]
    with pytest.raises(fd.InputError, match="another order"):
        make("ridge").fit(X, y[::-1])
    model = make("ridge").fit(X, y)
    with pytest.raises(fd.InputError, match='"age" is not a column'):
        model.predict(X.drop(columns="age"))
    with pytest.raises(fd.InputError, match="held dates"):
        model.predict(X.assign(opened=3))
    with pytest.raises(fd.InputError, match="n_neighbors=25 is more than"):
        make("neighbors").fit(X[:20], y[:20]).predict(X)
    codes = np.arange(50_005)
    wide = pd.DataFrame({"race": "a", "zip": codes % 10_001, "job": codes % 7000}).astype(str)
    with pytest.raises(fd.InputError, match=r'17,001 coded columns, 7,000 of them.*"zip"'):
        make("ridge").fit(wide, np.arange(50_005) % 2)


def test_identifiers_are_left_out_and_leaks_named(make, X, outcomes):
    y, rows = outcomes["binary"], np.arange(len(X))
    extended = X.assign(
        customer_id=rows + 1000, remark=[f"call {i}" for i in rows], settled=y == "Yes"
    )
    model = make("ridge").fit(extended, y)
    assert model.notes_[0].startswith('Warning: "settled"')
    assert '"customer_id", "remark"' in model.notes_[1]
    assert [feature.name for feature in model.features_] == [*X.columns[1:], "settled"]
    assert make("ridge").fit(X.drop(columns="postcode"), y).notes_ == []


def test_threshold_and_positive_set_the_decision(make, X, outcomes):
    model = make("neighbors", positive="No", threshold=0.2).fit(X, outcomes["binary"])
    noes = (model.predict_proba(X)[:, 0] * 25).round(6)
    assert (noes == 5).any()
    assert_array_equal(model.predict(X) == "No", noes >= 5)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    "odd", [3, 1.5, None, True, "2.5", "text", np.inf, pd.Timestamp(0), pd.Timedelta(hours=36)]
)
def test_a_wide_row_is_read_as_in_a_long_table(convert, odd):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 12))).add_prefix("x")
    model = fd.DeweightedRidgeRegressor().fit(X, X.sum(axis=1))

    def first(n_rows):
        try:
            return model.predict(convert(X.iloc[[0] * n_rows].assign(x3=odd)))[0]
        except fd.InputError as error:
            return str(error)

    assert first(1) == first(2001)
