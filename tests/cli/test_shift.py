"""`predict` on a file that is unlike the training rows, and `fit` on one with a leak."""

import io
import os

import numpy as np
import pandas as pd
import pytest

import fairdial as fd
from fairdial.files import source

FIT = "fit loans.csv --sensitive race --outcome repaid --drop model_score --save m.fairdial"
SHIFTS = {
    "percent sign lost": (lambda d: d.assign(debt_ratio=100 * d["debt_ratio"]), "far larger"),
    "thousands as decimals": (lambda d: d.assign(income=d["income"] / 1000), "far smaller"),
    "blank number": (lambda d: d.assign(age=np.nan), '"age" is blank in every row'),
    "blank category": (lambda d: d.assign(browser=None), '"browser" is blank in every row'),
}


@pytest.fixture
def predict(fairdial, monkeypatch):
    monkeypatch.setattr(source, "BATCH_ROWS", 80)

    def predict(data, options=""):
        data.to_csv("new.csv", index=False)
        return fairdial(f"predict m.fairdial new.csv {options}")

    return predict


@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize("method", ["ridge", "forest --n-estimators 5", "adjusted --cv 2"])
def test_a_shifted_file_is_refused_before_any_output(fairdial, predict, loans, shift, method):
    change, said = SHIFTS[shift]
    fairdial(f"{FIT} --method {method}")
    for options in ("", "--output scored.csv"):
        ran = predict(change(loans[:100]), options)
        assert (ran.status, ran.out) == (2, "")
        assert said in ran.err
        assert "--allow-shift" in ran.err
        assert sorted(os.listdir()) == ["loans.csv", "m.fairdial", "new.csv"]
    for ran in (predict(change(loans[:99])), predict(change(loans), "--allow-shift")):
        assert ran.status == 0
        assert said in ran.err
    with pytest.warns(UserWarning, match=said):
        fd.load_model("m.fairdial").predict(change(loans))


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        (lambda d: d.assign(Height=d["Height"] / 2.54), 0, '100% of the numbers in "Height"'),
        (lambda d: d.assign(Weight=d["Weight"] * 2.2), 0, '"Weight" are above'),
        (lambda d: d.assign(TotChol=np.nan), 0, '"TotChol" is blank in every row'),
        (lambda d: d.assign(HealthGen=None), 0, '"HealthGen" is blank in every row'),
        (lambda d: d.assign(Age=d["Age"][:1]), 2, '"Age" is blank in 399 rows'),
        (lambda d: d[:1].assign(Age=np.nan), 0, '"Age" is blank in 1 row,'),
    ],
)
def test_units_and_blanks_on_nhanes(fairdial, predict, table, change, status, said):
    data = table("nhanes.csv").drop(columns="WTINT2YR").sample(frac=1, random_state=0)
    data[400:].to_csv("old.csv", index=False)
    fairdial("fit old.csv --sensitive Race1 --outcome Diabetes --method ridge --save m.fairdial")
    assert predict(data[:400]).err == ""
    ran = predict(change(data[:400]))
    assert ran.status == status
    assert said in ran.err


def test_other_people_are_not_another_scale(fairdial, predict, loans):
    loans["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(loans.index % 700, "D")
    loans["deposit"] = np.where(loans.index % 3, np.nan, np.exp(loans["age"] / 8))
    loans.to_csv("loans.csv", index=False)
    fairdial(f"{FIT} --method ridge")
    sorted_blanks = loans.assign(age=loans["age"].mask(loans.index < 900))
    for data in (loans.nlargest(100, "income"), sorted_blanks):
        assert predict(data).status == 0
    for data in (loans.nlargest(400, "income"), loans.assign(deposit=np.nan), loans[:30]):
        assert (predict(data).status, predict(data).err) == (0, "")
    later = predict(loans.assign(opened=loans["opened"] + pd.Timedelta(days=9000), browser="watch"))
    assert later.status == 0
    assert '"opened" are later' in later.err
    assert '"browser" has a value that the model never saw in 1,200 rows' in later.err


SPELLINGS = [("No", "Yes"), (False, True), (0, 1), ("N", "Y")]


@pytest.mark.parametrize("now", SPELLINGS, ids=str)
@pytest.mark.parametrize("before", SPELLINGS, ids=str)
def test_yes_and_no_in_any_spelling(fairdial, predict, loans, before, now):
    def spelt(pair):
        flags = pd.Series(np.array(pair, object)[1 * (loans["late_payments"] > 0)])
        return loans.assign(late_payments=flags.mask(loans.index % 50 == 0))

    spelt(before).to_csv("loans.csv", index=False)
    fairdial(f"{FIT} --method ridge")
    expected, found = (pd.read_csv(io.StringIO(predict(spelt(x)).out)) for x in (before, now))
    assert found["probability_Yes"].equals(expected["probability_Yes"])
    in_python = fd.load_model("m.fairdial").predict_proba(spelt(now).infer_objects())[:, 1]
    np.testing.assert_allclose(in_python, expected["probability_Yes"], atol=1e-12)


def test_fit_refuses_a_leak_until_it_is_dropped_or_named(fairdial, data_path):
    line = f"fit {data_path('propublica.csv')} --outcome two_year_recid --method ridge --save m"
    refused = fairdial(line)
    assert refused.status == 2
    assert '"is_recid" all but equals the outcome' in refused.err
    assert not os.path.exists("m")
    assert fairdial(f"{line} --drop is_recid").status == 0
    assert fairdial(f"{line} --features is_recid --features age").status == 0
