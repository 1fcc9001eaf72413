import importlib
import json
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairdial as fd
from fairdial.remedies.methods import METHODS
from fairdial.search.parts import Roles
from fairdial.search.splitting import split
from fairdial.tables.table import Table

LINEAR = ["ridge", "bounded-correlation"]


@pytest.fixture(scope="module")
def loans():
    return fd.datasets.make_loans(3000)


@pytest.fixture(scope="module")
def result(loans):
    return search(loans)


def search(data, **options):
    return fd.tradeoff(data, **{"sensitive": "race", "outcome": "repaid"} | options)


def set_aside(loans):
    roles = Roles("race", "repaid", *[None] * 6)
    numbered = Table(loans.assign(place=np.arange(len(loans))))
    return split(numbered, None, roles, None, 0).aside.frame["place"].to_numpy()


def test_methods_tried_side_by_side_give_what_they_give_in_turn(loans, monkeypatch):
    monkeypatch.setattr("fairdial.search.exploring._PROBING_ROWS", 0)
    found, in_turn = (search(loans[:1200], n_jobs=n_jobs) for n_jobs in (-1, 1))
    assert any("Tried only a few settings" in note for note in found.notes)
    assert_frame_equal(found.candidates, in_turn.candidates)


def test_the_default_search(result):
    table, chosen = result.candidates, result.chosen
    assert set(table["method"]) == {*METHODS, "constant"} - {"dropped"}
    assert set(table["method"][table["needs_sensitive"]]) == {"fair-ridge", "group-thresholds"}
    assert any(len(set(s.get("deweight", {}).values())) > 1 for s in table["settings"])
    baseline = table[table["baseline"]].iloc[0]
    cheap = table[
        (table["loss"] <= baseline["loss"] + baseline["loss_se"]) & ~table["needs_sensitive"]
    ]
    assert chosen["unfairness"] == cheap["unfairness"].min() < baseline["unfairness"] / 2
    assert table["cost"][table["method"] == "constant"].item() == 1
    assert result.options["budget"].tolist() == ["no measurable cost", "10%", "25%"]
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["chosen"]["method"]
        == chosen["method"]
    )


def test_the_delivered_model_is_the_one_audited(result, loans):
    aside = loans.iloc[set_aside(loans)]
    assert len(aside) == 750
    score = result.model.predict_proba(aside.drop(columns="race"))[:, 1]
    assert_frame_equal(
        fd.audit(
            aside, sensitive="race", outcome="repaid", score=score, threshold=result.model.threshold
        ).metrics,
        result.after.metrics,
    )


def test_the_set_aside_rows_features_change_nothing(result, loans):
    changed, rows = loans.copy(), set_aside(loans)
    changed.loc[rows, "income"] *= -3
    changed.loc[rows, "postcode"] = "elsewhere"
    changed.loc[rows, "debt_ratio"] = np.nan
    other = search(changed)
    assert_frame_equal(other.candidates, result.candidates, check_exact=True)
    assert_frame_equal(other.proxies.ranking, result.proxies.ranking)
    assert (other.model.predict_proba(loans) == result.model.predict_proba(loans)).all()
    assert not other.after.metrics.equals(result.after.metrics)


def test_the_same_seed_gives_the_same_result(loans, frame):
    options = {"methods": ["forest", "adjusted"], "proxies": "income", "cv": 2}
    expected = search(loans[:1200], random_state=7, **options).to_dict()
    assert search(frame(loans[:1200]), random_state=7, n_jobs=1, **options).to_dict() == expected


def test_the_seed_matters(loans):
    assert (
        search(loans, methods="ridge", random_state=1).chosen
        != search(loans, methods="ridge").chosen
    )


def test_losses_are_out_of_sample(loans):
    noise = loans.assign(repaid=np.random.default_rng(5).random(len(loans)) < 0.5)
    found = search(noise, criterion="demographic_parity", proxies="postcode", cv=2)
    assert found.candidates["loss"].min() > 0.46


def test_deweighting_that_widens_the_gap_is_not_chosen():
    rng, n = np.random.default_rng(0), 6000
    group, merit = rng.random(n) < 0.5, rng.normal(size=n)
    # The proxy corrects a bias in the test score, so without it the gap opens.
    data = pd.DataFrame(
        {"race": group, "proxy": group + rng.normal(0, 0.2, n), "test": merit + group}
    )
    data["repaid"] = merit + rng.normal(size=n) > 0
    found = search(
        data, methods="ridge", proxies="proxy", criterion="demographic_parity", max_cost=1
    )
    assert found.candidates["unfairness"].max() > 0.3
    assert found.chosen["baseline"]


def test_an_unreachable_limit_chooses_nothing_and_says_why(loans):
    options = {"criterion": "demographic_parity", "methods": [*LINEAR, "adjusted"]}
    found = search(loans, limit=0.005, **options)
    assert (found.chosen, found.model, found.after) == (None, None, None)
    smallest, group = re.search(
        r'supports a limit of ([\d.]+), set by the group "(\w)"', found.reason
    ).groups()
    assert group in "BC"
    assert search(loans, limit=float(smallest), **options).chosen["supported_limit"] <= float(
        smallest
    )


def test_max_cost(loans):
    found = search(loans, methods=LINEAR, max_cost=0.1)
    within = found.candidates[found.candidates["cost"] <= 0.1]
    assert found.chosen["unfairness"] == within["unfairness"].min()


def test_models_that_need_s_are_chosen_only_when_allowed(loans):
    assert search(loans, methods="fair-ridge", limit=0.06).chosen is None
    found = search(loans, methods="fair-ridge", limit=0.06, allow_sensitive=True)
    assert isinstance(found.model, fd.FairRidgeClassifier)
    assert "needs the sensitive attributes" in found.notes[0]


def test_the_users_model_is_the_baseline_and_is_adjusted(loans):
    estimator = make_pipeline(StandardScaler(), LogisticRegression())
    found = search(
        loans, estimator=estimator, methods="adjusted", criterion="demographic_parity", limit=0.07
    )
    assert found.candidates["method"][found.candidates["baseline"]].item() == "estimator"
    assert found.chosen["method"] == "adjusted"
    assert found.model.estimator is estimator
    assert not hasattr(estimator[-1], "coef_")
    assert clone(found.model).fit(loans.drop(columns="repaid"), loans["repaid"]).limit_met_


@pytest.mark.parametrize("criterion", ["s_correlation", "equalized_odds", "error_parity"])
def test_multiclass(loans, criterion):
    data = loans.assign(
        grade=np.where(loans["repaid"] == "No", "c", np.where(loans["age"] > 45, "a", "b"))
    )
    found = search(
        data.drop(columns="repaid")[:1500],
        outcome="grade",
        criterion=criterion,
        proxies="age",
        cv=2,
    )
    assert {note.split(":")[0] for note in found.notes} >= {
        "Skipped adjusted",
        "Skipped bounded-correlation",
    }
    assert found.after.settings["task"] == "multiclass"
    assert set(found.model.predict(data)) == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("criterion", "limit"), [("s_correlation", 0.06), ("demographic_parity", 0.2)]
)
def test_regression_with_several_attributes(loans, criterion, limit):
    noise = np.random.default_rng(0).normal(size=len(loans))
    data = loans.assign(amount=np.log(loans["income"]) + loans["late_payments"] + noise)
    options = {
        "sensitive": ["race", "age"],
        "criterion": criterion,
        "limit": limit,
        "methods": [*LINEAR, "adjusted"],
    }
    found = search(data, outcome="amount", **options)
    assert found.chosen["supported_limit"] <= limit < found.candidates["unfairness"][0]
    assert found.held_out["unfairness"].is_monotonic_decreasing
    assert set(found.after.criteria["attribute"]) == {"race", "age", "race × age"}


def test_positive_and_threshold_reach_the_model_and_its_audit(loans):
    found = search(
        loans, methods=LINEAR, positive="No", threshold=0.4, criterion="equal_opportunity"
    )
    aside = loans.iloc[set_aside(loans)]
    again = fd.audit(
        aside,
        sensitive="race",
        outcome="repaid",
        prediction=found.model.predict(aside),
        positive="No",
    )
    assert_frame_equal(again.criteria, found.after.criteria.query("criterion != 'calibration'"))
    assert (
        found.held_out["unfairness"][1]
        == again.criteria.set_index("criterion")["gap"]["equal_opportunity"]
    )


def test_small_groups_are_audited_but_do_not_steer(loans):
    data = loans.assign(race=loans["race"].mask(loans.index < 30, "D").mask(loans.index == 40, "E"))
    found = search(
        data,
        methods=["ridge", "fair-ridge"],
        criterion="conditional_parity",
        given="employment",
        allow_sensitive=True,
    )
    assert found.settings["steering"] == {"race": ["A", "B", "C"]}
    assert any('do not steer: "D", "E"' in note for note in found.notes)
    assert "D" in set(found.after.metrics["group"])


def test_large_tables_are_screened_and_the_finalists_confirmed(monkeypatch):
    monkeypatch.setattr(
        importlib.import_module("fairdial.search.exploring"), "SCREENING_ROWS", 2000
    )
    found = search(fd.datasets.make_loans(12_000), methods=[*LINEAR, "adjusted"], limit=0.04, cv=2)
    assert set(found.candidates["rows"]) == {2000, 9000}
    assert found.chosen["rows"] == 9000
    assert found.chosen["supported_limit"] <= 0.04


def test_leaks_and_identifiers(table):
    data = table("propublica.csv").assign(name=lambda rows: [f"person {i}" for i in rows.index])
    options = {"outcome": "two_year_recid", "methods": "ridge"}
    with pytest.raises(fd.InputError, match=r'"is_recid" all but equals.*features='):
        search(data, **options)
    assert "name" not in search(data.drop(columns="is_recid"), **options).settings["features"]
    named = search(data, features=["is_recid", "age"], **options)
    assert named.notes[0].startswith('Warning: "is_recid"')


def test_adult_by_sex(table):
    options = {"criterion": "demographic_parity", "limit": 0.05, "methods": "adjusted"}
    after = search(
        table("adult.csv"), sensitive="sex", outcome="income", positive=">50K", **options
    ).held_out.iloc[1]
    assert after["loss"] <= 0.16
    assert after["unfairness_low"] <= 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "forrest"}, 'Did you mean "forest"'),
        ({"criterion": "parity"}, "not known"),
        ({"criterion": "conditional_parity"}, "given="),
        ({"outcome": "age", "criterion": "equalized_odds"}, "outcome of classes"),
        ({"outcome": "race"}, "also a sensitive"),
        ({"proxies": "race"}, "not among the features"),
        ({"features": ["age", "race"]}, "sensitive attribute or the outcome"),
        ({"min_group_size": 1000}, "min_group_size="),
        ({"limit": -1}, "at least 0"),
        ({"loss": "mae"}, "error_rate"),
        ({"methods": "adjusted", "criterion": "predictive_parity"}, "None of methods="),
    ],
)
def test_bad_arguments_are_named(loans, options, message):
    with pytest.raises(fd.InputError, match=message):
        search(loans, **options)
