"""The search for pockets of harm."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairdial as fd
from fairdial.stats.significance import fisher_p
from simulations import explaining


def planted(seed, n=8000):
    rng = np.random.default_rng(seed)
    table, errors = explaining.flat(rng, n)
    inside = explaining.pocket(table, 0.06, 2).to_numpy()
    return table, errors | (inside & (rng.random(n) < 0.6)), inside


def test_a_planted_subgroup_is_found_with_the_other_halfs_figures():
    table, errors, inside = planted(0)
    result = explaining.search(table, errors)
    row, members = result.found.iloc[0], result.members(0, table)
    assert (members & inside).sum() > 0.85 * (members | inside).sum()
    assert (row["size"], len(result.found)) == (members.sum(), 1)
    assert row["n"] == pytest.approx(members.sum() / 2, rel=0.15)
    assert row["low"] < errors[members].mean() - errors[~members].mean() < row["high"]


@pytest.mark.parametrize(
    "column",
    [
        lambda x, rng: pd.Series(
            np.where(x, 'a\' and "b" or `c`', rng.choice(["d", "D", "=1+1"], len(x)))
        ),
        lambda x, rng: pd.Series(rng.normal(size=len(x))).mask(x),
        lambda x, rng: pd.Series(rng.choice(["p", "q"], len(x))).mask(x),
        lambda x, rng: pd.Series(np.float32(np.where(x, 0.7, rng.choice([0.1, 0.6, 0.8], len(x))))),
        lambda x, rng: pd.Series(np.where(x, 1e-9, -1e-9) + rng.uniform(0, 1e-9, len(x))),
        lambda x, rng: (
            pd.Timestamp("2025-01-01")
            + pd.to_timedelta(pd.Series(100 * x + rng.integers(90, size=len(x))), "D")
        ),
        lambda x, rng: pd.Series(x),
        lambda x, rng: pd.Series(np.where(x, 7, rng.integers(5, size=len(x)))).astype("category"),
    ],
)
@pytest.mark.parametrize("name", ["my column", "class"])
def test_a_description_selects_exactly_its_members(column, name):
    rng = np.random.default_rng(0)
    inside, age = rng.random(3000) < 0.25, rng.integers(18, 70, 3000)
    table = pd.DataFrame({name: column(inside, rng), "age": age})
    result = explaining.search(table, rng.random(3000) < 0.1 + 0.5 * (inside & (age > 40)))
    assert name in result.found["description"][0]
    for i, row in enumerate(result.found.itertuples()):
        members = result.members(i, table)
        assert table.query(row.description).index.tolist() == np.flatnonzero(members).tolist()
        assert members.sum() == row.size


def test_no_description_singles_out_a_few_people():
    rng = np.random.default_rng(0)
    person = np.arange(6000) // 20
    table = pd.DataFrame({"name": [f"n{k}" for k in person], "age": rng.permutation(300)[person]})
    errors = (table["age"] < 8) | (rng.random(6000) < 0.05)
    result = explaining.search(table, errors, person=person, features=["name", "age"])
    assert all(len(set(person[result.members(i, table)])) >= 60 for i in range(len(result.found)))
    assert not result.found["description"].str.contains("name").any()


def test_a_large_dull_subgroup_does_not_hide_a_small_one():
    rng = np.random.default_rng(1)
    table, errors = explaining.flat(rng)
    small = ((table["kind2"] == 0) & (table["x0"] < 0.3)).to_numpy()
    errors |= (rng.random(len(table)) < 0.25 * (table["x5"] > 0.5)) | (
        small & (rng.random(len(table)) < 0.45)
    )
    result = explaining.search(table, errors)
    assert (result.found["size"] > 0.3 * len(table)).any()
    assert any(
        (result.members(i, table) & small).sum() > 0.6 * max(small.sum(), result.found["size"][i])
        for i in range(len(result.found))
    )


def test_the_harmful_side_follows_the_metric_and_favorable():
    table, flagged, inside = planted(2)
    for favorable, share in ((False, 1), (True, 0)):
        result = fd.find_subgroups(table, prediction=flagged, favorable=favorable, depth=2)
        assert inside[result.members(0, table)].mean() == pytest.approx(share, abs=0.15)
    amounts = np.random.default_rng(0).normal(size=len(table)) - 2.0 * inside
    arguments = {
        "outcome": table["x7"].to_numpy(),
        "prediction": amounts + table["x7"],
        "features": ["x0", "kind0"],
    }
    assert fd.find_subgroups(table, **arguments, metric="mean_error").found["difference"][0] < -1.7
    assert fd.find_subgroups(table, **arguments).settings["metric"] == "mae"


def test_weights_count():
    table, errors, inside = planted(3)
    weight = np.where(errors & inside, 0.1, 1.0)
    assert explaining.search(table, errors, weight=weight).found.empty


def test_finding_nothing_says_what_could_have_been_missed():
    result = explaining.search(*explaining.flat(np.random.default_rng(0), 4000))
    assert result.found.empty
    assert "could well have been missed" in " ".join(repr(result).split())
    assert result.reach["difference"].dropna().is_monotonic_decreasing


@pytest.mark.parametrize("counts", [(9, 30, 40, 300), (0, 40, 10, 50), (30, 30, 0, 1000)])
def test_fishers_one_sided_test(counts):
    a, n, b, m = counts
    for side, name in ((1, "greater"), (-1, "less")):
        expected = stats.fisher_exact([[a, n - a], [b, m - b]], name).pvalue
        assert fisher_p(a / n, n, b / m, m, side) == pytest.approx(expected, rel=1e-6)


def test_compas_false_positives(table):
    compas = table("propublica.csv")
    result = fd.find_subgroups(
        compas, outcome="two_year_recid", score="decile_score", threshold=5, metric="fpr"
    )
    assert {"is_recid", "score_text"}.isdisjoint(result.settings["features"])
    assert "priors_count >=" in result.found["description"][0]
    assert result.found["value"][0] > 0.58 > 0.33 > result.overall
    assert result.found["description"].str.contains("African-American").any()


def test_a_repeated_identifier_is_taken_for_the_person():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(500), 8)
    table = pd.DataFrame({"patient_id": 7 * person, "x": rng.random(500)[person]})
    errors = (rng.random(500) < 0.3)[person]
    found, named = (explaining.search(table, errors, person=x) for x in (None, "patient_id"))
    assert found.found.empty
    assert found.settings["features"] == ["x"]
    assert "repeated identifier" in found.notes[0]
    pd.testing.assert_frame_equal(found.reach, named.reach)
