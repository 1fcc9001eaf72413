"""Columns that are the sensitive attribute over again."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fairdial as fd
from fairdial.remedies.methods import estimator_methods


def mistyped(labels):
    rng = np.random.default_rng(0)
    wrong = labels.str[:-1] + rng.choice(list("qwxyz"), len(labels))
    return labels.mask(rng.random(len(labels)) < 0.02, wrong)


RACES = {
    "capitals": lambda race: race.str.upper(),
    "codes": lambda race: pd.factorize(race)[0] * 10,
    "typos": mistyped,
    "slips": lambda race: race.mask(race.index % 70 == 0, "Other"),
    "blanks": lambda race: race.mask(race.index % 3 == 0),
    "declined": lambda race: race.mask(race.index % 12 == 0, "Declined"),
    "indicator": lambda race: race == "Caucasian",
    "small indicator": lambda race: 1.0 * (race == "Native American"),
    "finer": lambda race: race + (race.index % 2).astype(str),
}
AGES = {
    "months": lambda age: 12 * age + age.index % 12,
    "year of birth": lambda age: (2014 - age).mask(age.index % 100 == 0, 1900),
    "date of birth": lambda age: pd.Timestamp("2014-01-01") - pd.to_timedelta(365 * age, "D"),
    "band": lambda age: pd.cut(age, [0, 25, 45, 99], labels=["young", "middle", "old"]).astype(str),
    "over 40": lambda age: 1 * (age >= 40),
}


@pytest.mark.parametrize(
    ("attribute", "copy"),
    [
        pytest.param(s, f, id=name)
        for s, all_ in (("race", RACES), ("age", AGES))
        for name, f in all_.items()
    ],
)
def test_a_copy_is_left_out(compas, attribute, copy):
    y = compas.pop("two_year_recid")
    model = fd.DeweightedRidgeClassifier(sensitive=attribute)
    expected = model.fit(compas, y).predict_proba(compas)
    model.fit(compas.assign(again=copy(compas[attribute])), y)
    assert_array_equal(model.predict_proba(compas), expected)
    assert (
        f'"again" is "{attribute}" under another name or code, so it is left out.' in model.notes_
    )


def test_a_number_of_which_the_groups_are_ranges_is_a_copy(table):
    X = table("propublica.csv").drop(columns="is_recid")
    y = X.pop("two_year_recid")
    features = fd.DeweightedRidgeClassifier(sensitive="age_cat").fit(X, y).features_
    assert set(X) - {feature.name for feature in features} == {"age", "age_cat"}


@pytest.mark.parametrize("method", estimator_methods())
def test_every_remedy_leaves_it_out(make, method, X, outcomes):
    model = make(method).fit(X.assign(ethnicity=X["race"].str.lower()), outcomes["binary"])
    assert "ethnicity" not in [feature.name for feature in model.features_]


def test_the_search_leaves_it_out_and_the_hunt_names_it(compas):
    data = compas.assign(ethnicity=compas["race"].str.upper())
    options = {"sensitive": "race", "outcome": "two_year_recid"}
    found = fd.tradeoff(data, methods="ridge", proxies=["ethnicity", "age"], **options)
    assert "ethnicity" not in found.settings["features"]
    hunt = fd.find_proxies(data, **options)
    assert hunt.suggested[0] == "ethnicity"
    assert all(any('"ethnicity" is "race"' in x for x in each.notes) for each in (found, hunt))


@pytest.mark.parametrize(
    ("name", "sensitive"),
    [
        ("adult.csv", ["sex", "race", "age"]),
        ("nhanes.csv", ["Gender", "Race1", "Age"]),
        ("communities_and_crime.csv", ["racepctblack"]),
        ("credit_data.csv", ["Marital", "Age"]),
        ("german_credit.csv", ["Gender", "Age"]),
        ("national_longitudinal_survey.csv", ["gender", "age", "race"]),
    ],
)
def test_a_proxy_is_no_copy(table, name, sensitive):
    X = table(name)
    model = fd.DeweightedRidgeRegressor(sensitive=sensitive).fit(X, np.arange(len(X)) % 7)
    assert not any("another name" in note for note in model.notes_)
