import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fairdial as fd
from fairdial.learners.neighbors.indexes import Scanner


def by_definition(train, y, new, weights, k):
    n, squared = len(train), 0
    for name, w in weights.items():
        a, b = new[name].to_numpy()[:, None], train[name].to_numpy()
        if train[name].nunique() == 1:
            continue
        if b.dtype == object:
            shares = train[name].value_counts(normalize=True)
            squared = squared + (a != b) * 2 * w**2 * (n - 1) / (n * (1 - (shares**2).sum()))
        else:
            squared = squared + (w * (a - b) / b.std(ddof=1)) ** 2
    squared = squared + np.zeros((len(new), n))
    last = np.sort(squared, axis=1)[:, [k - 1]]
    tied = np.isclose(squared, last, rtol=1e-11, atol=1e-20)
    nearer = (squared < last) & ~tied
    places = nearer + tied * ((k - nearer.sum(axis=1)) / tied.sum(axis=1))[:, None]
    return places @ y / k


@given(
    st.integers(0, 10**6),
    st.sampled_from([30, 700]),
    st.sampled_from([1, 4, 25]),
    st.sampled_from([1, 3, 1000]),
)
def test_neighbors_equal_the_definition(seed, n, k, distinct):
    rng = np.random.default_rng(seed)

    def draw(size, levels):
        numbers = {name: rng.integers(distinct, size=size) / 10 for name in "ab"}
        return pd.DataFrame(
            numbers | {"c": rng.choice(levels, size), "d": rng.choice(["u", "v"], size)}
        )

    train, new = draw(n, list("pqrs")), draw(60, list("pqrst"))
    weights = dict(zip("abcd", rng.choice([0, 0.1, 0.5, 1], 4), strict=True))
    options = {"deweight": weights, "n_neighbors": k}
    amount, kind = rng.normal(size=n), rng.permutation(np.arange(n) % 3)
    found = fd.DeweightedNeighborsRegressor(**options).fit(train, amount).predict(new)
    assert_allclose(found, by_definition(train, amount, new, weights, k), atol=1e-10)
    found = fd.DeweightedNeighborsClassifier(**options).fit(train, kind).predict_proba(new)
    assert_allclose(found, by_definition(train, np.eye(3)[kind], new, weights, k), atol=1e-11)


def test_the_order_of_a_heavily_tied_file_does_not_matter(table):
    census = table("svcensus.csv")
    X = census[["educ", "occ", "wkswrkd"]]

    def predicted(rows):
        model = fd.DeweightedNeighborsRegressor(categorical="occ")
        return model.fit(X.loc[rows], census["wageinc"][rows]).predict(X)

    order = census["wageinc"].sort_values().index
    assert_array_equal(predicted(order), predicted(order[::-1]))
    assert predicted(order).mean() == pytest.approx(census["wageinc"].mean(), rel=0.02)


def test_extremely_skewed_values_still_make_a_tree():
    X = pd.DataFrame({"a": 2.0 ** np.arange(-200, 200)})
    y = np.arange(400.0)
    assert (
        fd.DeweightedNeighborsRegressor(n_neighbors=1).fit(X, y).predict(X[-9:]).tolist()
        == y[-9:].tolist()
    )


def test_many_dimensions_take_the_scan_and_equal_the_definition():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.integers(3, size=(3300, 24)) / 10, columns=[f"x{j}" for j in range(24)]
    )
    table["kind"] = rng.choice(list("abc"), len(table))
    table.loc[3299, ["x0", "kind"]] = 1e3, "unseen"
    train, new, y = table.iloc[[*range(3000), *range(50)]], table[3000:], rng.normal(size=3050)
    model = fd.DeweightedNeighborsRegressor().fit(train, y)
    assert_allclose(
        model.predict(new), by_definition(train, y, new, dict.fromkeys(table, 1), 25), atol=1e-10
    )
    assert isinstance(model.neighbors_._finder, Scanner)
    assert model.predict(new[:1].assign(x0=1e40)) == pytest.approx(y.mean())


def test_a_wide_table_that_needs_no_tree_has_the_true_neighbours():
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(4500, 60)), rng.normal(size=4500), rng.normal(size=(40, 60))
    distances = (((new[:, None] - X) / X.std(axis=0)) ** 2).sum(axis=2)
    expected = y[np.argsort(distances, axis=1)[:, :25]].mean(axis=1)
    found = fd.DeweightedNeighborsRegressor().fit(X, y).predict(new)
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_the_scale_of_a_surveys_weights_changes_nothing(table):
    data = table("nhanes.csv").dropna(subset="Diabetes")[:2000]
    X, y, weight = data[["Age", "BMI", "Height", "Poverty"]], data["Diabetes"], data["WTINT2YR"]
    model = fd.DeweightedNeighborsClassifier()
    expected = model.fit(X, y, weight / weight.mean()).predict_proba(X)
    for scaled in (weight, weight / weight.sum()):
        assert model.fit(X, y, scaled).predict_proba(X) == pytest.approx(expected)
