"""Several rows a person: named, found by an identifier, or found as exact twins."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import fairdial as fd
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.unfairness import Unfairness
from fairdial.remedies.common.training import read_training
from fairdial.stats.columns import Target
from fairdial.stats.groups import Grouping

COMPAS = {"sensitive": "race", "outcome": "two_year_recid", "criterion": "demographic_parity"}


@pytest.fixture
def fourfold(compas):
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(1500), 4))
    return compas.iloc[rows].assign(who=rows).reset_index(drop=True)


def read(X, y=None, sensitive="race"):
    y = np.zeros(len(X)) if y is None else y
    options = {"sensitive": sensitive, "categorical": None, "person": None, "classes": False}
    return read_training(X, y, None, **options)


@pytest.mark.parametrize("told", ["named", "identifier", "twins"])
def test_the_error_is_that_on_new_people(fourfold, compas, told):
    data = {
        "named": fourfold,
        "identifier": fourfold.rename(columns={"who": "defendant_id"}),
        "twins": fourfold.drop(columns="who").assign(row_id=range(6000)),
    }[told]
    person = "who" if told == "named" else None
    found = fd.tradeoff(data, person=person, methods=["forest", "neighbors", "adjusted"], **COMPAS)
    new = compas[1500:]
    actual = 1 - found.model.score(new, new["two_year_recid"])
    assert found.held_out["loss"][1] == pytest.approx(actual, abs=0.05)
    assert found.candidates["loss"].min() > 0.18
    # 1,125 people, and not 4,500 rows, set the precision.
    assert found.candidates["loss_se"][0] == pytest.approx(np.sqrt(0.22 * 0.78 / 1125), rel=0.15)
    assert found.held_out["loss_high"][1] - found.held_out["loss_low"][1] > 0.08
    assert found.settings["set_aside_people"] == 375
    assert found.settings["features"] == [*compas.columns.drop(["race", "two_year_recid"])]
    assert any("person=" in note for note in found.notes) == (told != "named")
    assert found.notes[0].startswith('Warning: "defendant_id"') == (told == "identifier")
    assert clone(found.model).person == person


@pytest.mark.parametrize("person", ["who", None])
def test_a_persons_rows_are_in_or_out_of_a_bag_together(fourfold, person):
    X = fourfold if person else fourfold.drop(columns="who")
    y = X.pop("two_year_recid")
    model = fd.DeweightedForestClassifier(sensitive="race", person=person, n_estimators=60)
    scores = model.set_params(random_state=0).fit(X, y).oob_decision_function_[:, 1]
    assert 0.2 < np.mean((scores >= 0.5) != (y == "Yes")) < 0.27
    assert np.isfinite(model.predict_proba(X.drop(columns=["race", "who"], errors="ignore"))).all()


def test_rows_that_are_equal_by_chance_are_different_people(table):
    adult = table("adult.csv")
    y = 1.0 * (adult.pop("income") == ">50K")
    few = ["race", "age", "education", "education_num", "marital_status", "relationship"]
    for X in (adult, adult[few], adult[["race", "sex", "workclass"]]):
        assert read(X, y).target.person is None
    assert adult[few].duplicated(keep=False).mean() > 0.5
    # Rich columns that all describe one of a hundred areas.
    rng = np.random.default_rng(0)
    areas = pd.DataFrame(rng.normal(size=(100, 8))).iloc[rng.integers(100, size=3000)]
    assert read(areas.to_numpy(), 1.0 * rng.integers(2, size=3000), None).target.person is None


@pytest.mark.parametrize(
    ("name", "values", "dropped"),
    [
        ("person", lambda who: 7 * who, True),
        ("unit", lambda who: who + 100, True),
        ("unit", lambda who: [f"U{k}" for k in who], True),
        ("Case No", lambda who: np.where(who % 50, 3 * who, np.nan), True),
        ("first_salary", lambda who: 20_000 + 37 * who, False),
    ],
)
def test_a_repeated_identifier_is_recognised(name, values, dropped):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(300), 6)
    X = pd.DataFrame({"race": rng.choice(list("abc"), 300)[who], "x": rng.normal(size=1800)})
    training = read(X.assign(**{name: values(who)}))
    assert (name not in training.candidates) == dropped
    assert any(f'"{name}" looks like a repeated identifier' in note for note in training.notes)
    assert (training.target.person[6:300] == training.target.person[6:300:6].repeat(6)).all()


@pytest.mark.parametrize("name", ["first_birth", "subject", "job", "home_zip"])
def test_an_ordinary_column_is_no_identifier(name):
    rng, who = np.random.default_rng(0), np.repeat(np.arange(60), 30)
    race = rng.choice(list("ab"), 60)[who]
    X = pd.DataFrame({"race": race, "x": rng.normal(size=1800)})
    X[name] = {
        "first_birth": np.where(race == "a", rng.integers(18, 42, size=1800), np.nan),
        "subject": rng.integers(30, size=1800).astype(str),
        "job": [f"J{k}" for k in who // 2],
        "home_zip": [f"Z{k}" for k in who],
    }[name]
    training = read(X)
    assert name in training.candidates
    assert training.target.person is None


def test_no_public_table_but_the_panel_has_repeated_people(table):
    attributes = {
        "credit_data": "Marital",
        "nhanes": "Race1",
        "taiwan_credit": "SEX",
        "hmda": "race",
    }
    attributes |= {
        "german_credit": "Gender",
        "law_school_admissions": "race1",
        "mortgageSE": "black",
    }
    for name, attribute in (attributes | {"wage_panel": "race", "propublica": "race"}).items():
        person = read(table(f"{name}.csv"), sensitive=attribute).target.person
        assert (None if person is None else person.max() + 1) == (545 if "panel" in name else None)


@pytest.mark.parametrize("criterion", ["demographic_parity", "equal_opportunity", "s_correlation"])
@pytest.mark.parametrize("spans_groups", [False, True])
def test_standard_errors_cover_the_spread_between_samples(criterion, spans_groups):
    rng, who, found = np.random.default_rng(0), np.repeat(np.arange(150), 8), []
    for _ in range(300):
        group = rng.integers(2, size=1200) if spans_groups else rng.integers(2, size=150)[who]
        score = rng.normal(size=150)[who] + 0.5 * rng.normal(size=1200)
        target = Target(1 * (score + rng.normal(size=1200) > 0), 2, person=who)
        gauge = Unfairness(
            CRITERIA[criterion], [Grouping("s", group, [0, 1], 2, steering=np.arange(2))], target
        )
        contrasts = gauge.read(score[:, None], score[:, None] > 0)
        found.append((contrasts.value[0], contrasts.error[0]))
    values, errors = np.transpose(found)
    assert 0.9 * values.std() < errors.mean() < (4 if spans_groups else 1.5) * values.std()


@pytest.mark.parametrize(
    ("person", "message"),
    [("race", "another role"), ("browser", "only 3 values"), ("nobody", "not a column")],
)
def test_a_column_that_cannot_be_the_person(person, message):
    with pytest.raises(fd.InputError, match=message):
        fd.tradeoff(fd.datasets.make_loans(500), sensitive="race", outcome="repaid", person=person)


def test_the_hunt_does_not_recover_a_group_by_remembering_people():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(300), 8)
    data = pd.DataFrame(rng.normal(size=(300, 4))[who] + 0.01 * rng.normal(size=(2400, 4)))
    data = data.add_prefix("x").assign(race=rng.integers(2, size=300)[who])
    assert fd.find_proxies(data, sensitive="race").together["recovery"].item() > 0.9
    found = fd.find_proxies(data, sensitive="race", person=who)
    assert found.suggested == []
    assert found.together["low"].item() < 0.5 < found.together["high"].item()


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_a_few_repeated_rows_stay_with_their_twins(table, share):
    credit = table("credit_data.csv")
    credit = credit[~credit.drop(columns="Status").duplicated()]
    again = credit.sample(frac=share, random_state=0)
    data = pd.concat([credit, again])
    person = read(
        data.drop(columns="Status"), 1 * (data["Status"] == "good"), "Marital"
    ).target.person
    assert pd.Series(person).groupby(data.index).nunique().max() == 1
    assert person.max() + 1 == len(credit)


def test_a_few_addresses_are_no_levels(table):
    wages = table("wage_panel.csv")
    person = wages.pop("person")
    wages["contact"] = ("p" + person.astype(str) + "@example.org")[:120]
    assert "contact" not in read(wages).candidates


def test_counts_are_people_to_the_models_that_draw_rows(table):
    counts = table("berkeley.csv")
    X, y = counts[["gender", "department"]], counts["decision"] == "Admitted"
    people = counts.index.repeat(counts["applicants"])
    for model in (fd.DeweightedForestClassifier(), fd.AdjustedClassifier(limit=0.12)):
        model.set_params(sensitive="gender", random_state=0)
        expected = clone(model).fit(X.loc[people], y.loc[people]).predict_proba(X)
        assert (model.fit(X, y, counts["applicants"]).predict_proba(X) == expected).all()
    forest = fd.DeweightedForestClassifier(sensitive="gender", n_estimators=5)
    scores = forest.fit(X, y, 10**6 * counts["applicants"]).predict_proba(X)[:, 1]
    assert scores[X["department"] == "F"] == pytest.approx(46 / 714, abs=0.005)
