import pickle

import numpy as np
import pandas as pd
import pytest

import fairdial as fd

PLANTED = {"income", "postcode", "age"}


def hunt(data, **options):
    return fd.find_proxies(data, **{"sensitive": "race", "outcome": "repaid"} | options)


@pytest.mark.parametrize(
    ("n", "seed"), [(1500, 0), (1500, 1), (5000, 2), (10_000, 0), (120_000, 3)]
)
def test_the_planted_proxies_are_suggested_and_no_others(n, seed):
    assert set(hunt(fd.datasets.make_loans(n, seed)).suggested) == PLANTED


def test_tau_alone_would_miss_two_of_them():
    ranking = hunt(fd.datasets.make_loans()).ranking.set_index("feature")
    assert abs(ranking["tau"]["age"]) < 0.03
    assert abs(ranking["tau"]["postcode"]) < 0.15 < abs(ranking["tau"]["income"])
    assert ranking["outcome_r2"]["debt_ratio"] > 0.05 > 0.002 > ranking["outcome_r2"]["browser"]


def test_identifiers_and_many_level_noise_are_not_suggested(frame):
    loans = fd.datasets.make_loans(4000).sort_values("race")
    rng, n = np.random.default_rng(0), len(loans)
    loans = loans.assign(
        applicant=np.arange(n),
        reference=[f"R{i}" for i in range(n)],
        branch=rng.integers(800, size=n).astype(str),
        constant=1,
        empty=np.nan,
    )
    proxies = hunt(frame(loans))
    assert set(proxies.suggested) == PLANTED
    assert any('"applicant", "reference"' in note for note in proxies.notes)
    assert proxies.correlations.query("feature in ('constant', 'empty')")["tau"].isna().all()


def test_proxies_that_work_only_jointly():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(4000, 5)), columns=list("abcde"))
    proxies = fd.find_proxies(data, sensitive=data["a"] * data["b"] > 0)
    assert set(proxies.suggested) == {"a", "b"}
    assert proxies.ranking["recovery"].max() < 0.55
    assert proxies.together["recovery"].item() > 0.95


def test_a_continuous_attribute_is_recovered_by_r2():
    rng = np.random.default_rng(0)
    age = rng.normal(size=5000)
    data = pd.DataFrame(
        {"age": age, "tenure": age + rng.normal(size=5000), "noise": rng.normal(size=5000)}
    )
    proxies = fd.find_proxies(data, sensitive="age")
    assert proxies.suggested == ["tenure"]
    assert proxies.ranking["recovery"][0] == pytest.approx(0.5, abs=0.04)


def test_a_leak_gets_a_prominent_note(table):
    proxies = fd.find_proxies(table("propublica.csv"), sensitive="race", outcome="two_year_recid")
    assert proxies.notes[0].startswith('Warning: "is_recid" all but equals')


def test_the_ranking_is_of_the_rows_as_they_were():
    loans = fd.datasets.make_loans(2000)
    columns = {name: loans[name].to_numpy(copy=True) for name in loans}
    proxies = hunt(columns)
    columns["income"][:] = 0
    assert set(pickle.loads(pickle.dumps(proxies)).suggested) == PLANTED


@pytest.mark.parametrize("n", [1, 2, 30])
def test_tiny_tables_suggest_nothing(n):
    assert hunt(fd.datasets.make_loans(n)).suggested == []


def test_numbers_held_as_text_are_not_taken_for_categories():
    loans = fd.datasets.make_loans(500).astype({"age": str})
    loans.loc[3, "age"] = "about 40"
    with pytest.raises(fd.InputError, match=r'"age" looks numeric.*"about 40"'):
        hunt(loans)
    assert "age" in hunt(loans, categorical="age").settings["categorical"]
