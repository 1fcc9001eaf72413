"""`fit`, then `predict`, against the same estimator in Python."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairdial as fd
from fairdial.files import source
from fairdial.files.csv_text import as_text
from fairdial.remedies.methods import estimator_methods

FIT = "fit loans.csv --sensitive race --outcome repaid --drop model_score --save m.fairdial"


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(source, "BATCH_ROWS", 500)


def text_of(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


@pytest.mark.parametrize(
    ("method", "options", "settings"),
    [
        (
            "forest",
            "--deweight postcode=0.1 --n-estimators 10 --max-features 2 --random-state 1",
            {
                "deweight": {"postcode": 0.1},
                "n_estimators": 10,
                "max_features": 2,
                "random_state": 1,
            },
        ),
        ("neighbors", "--deweight 0.5 --proxies age", {"deweight": 0.5, "proxies": ["age"]}),
        ("ridge", "--categorical late_payments", {"categorical": ["late_payments"]}),
        ("fair-ridge", "--unfairness 0.1 --reference B", {"unfairness": 0.1, "reference": "B"}),
        ("bounded-correlation", "--unfairness 0.1", {"unfairness": 0.1}),
        (
            "adjusted",
            "--limit 0.1 --cv 2 --random-state 1",
            {"limit": 0.1, "cv": 2, "random_state": 1},
        ),
    ],
)
def test_each_method_predicts_as_in_python(fairdial, loans, method, options, settings):
    fitted = fairdial(f"{FIT} --method {method} {options}")
    assert fitted.status == 0, fitted.err
    assert ("holds the training rows" in fitted.err) == (method == "neighbors")
    assert fairdial("predict m.fairdial loans.csv --output scored.csv").status == 0
    features = loans.drop(columns=["repaid", "model_score"])
    model = (
        estimator_methods()[method]
        .classifier(sensitive="race", **settings)
        .fit(features, loans["repaid"])
    )
    scored = text_of("scored.csv")
    pd.testing.assert_frame_equal(scored[list(loans)], text_of("loans.csv"))
    assert scored["prediction"].tolist() == model.predict(features).tolist()
    shares = scored[["probability_No", "probability_Yes"]].astype(float)
    np.testing.assert_allclose(shares, model.predict_proba(features), rtol=0, atol=1e-12)


def test_regression_with_weights_to_parquet(fairdial, loans):
    line = "fit loans.csv --outcome income --features age --features browser --method ridge"
    assert fairdial(f"{line} --sample-weight debt_ratio --save m.fairdial").status == 0
    loans.to_parquet("new.parquet")
    assert fairdial("predict m.fairdial new.parquet --output scored.parquet").status == 0
    features = loans[["age", "browser"]]
    model = fd.DeweightedRidgeRegressor().fit(features, loans["income"], loans["debt_ratio"])
    expected = loans.assign(prediction=model.predict(features))
    pd.testing.assert_frame_equal(pd.read_parquet("scored.parquet"), expected, rtol=1e-12)


def test_new_rows_are_read_with_the_types_of_the_fit(fairdial):
    train = pd.DataFrame(
        {
            "zip": ["007", "7", "x", "NA"] * 30,
            "band": pd.Categorical([1.5, 2.0, 2.5] * 40),
            "pay": np.arange(120) * 100.5,
            "day": pd.date_range("2024-01-01", periods=120)[::-1].sort_values(key=lambda d: d.day),
        }
    )
    y = np.random.default_rng(0).normal(size=120)
    model = fd.DeweightedRidgeRegressor().fit(train, y)
    fd.save_model(model, "m.fairdial")
    lines = ["Day;note;ZIP;band;pay", "31.01.2024;=A1;007;1,50;1.200,5", "01.02.2024;;7;2;NA"]
    Path("new.csv").write_text("\n".join(["New clients", *lines, "02.02.2024;a b;8;2;3,0"]))
    ran = fairdial("predict m.fairdial new.csv")
    new = {"zip": ["007", "7", "8"], "band": [1.5, 2, 2], "pay": [1200.5, None, 3]}
    new["day"] = pd.to_datetime(["2024-01-31", "2024-02-01", "2024-02-02"])
    inert = [line.replace("=A1", "'=A1") for line in lines]
    assert [line.rpartition(";")[0] for line in ran.out.splitlines()[:3]] == inert
    found = pd.read_csv(io.StringIO(ran.out), sep=";", decimal=",")["prediction"]
    np.testing.assert_allclose(found, model.predict(pd.DataFrame(new)), rtol=1e-12)
    assert '"zip" has a value that the model never saw in 1 row' in ran.err


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.assign(age=[*d["age"][:-1], "old"]), "", '"old" in row 1,201 of "age"'),
        (lambda d: d.drop(columns="age"), "", 'needs one column called "age"'),
        (lambda d: d.assign(prediction=1), "", "--prefix"),
        (lambda d: d.head(0), "", "no rows"),
        (lambda d: d, "--output m.fairdial", "over the input"),
        (lambda d: d, "--output scored.xlsx", ".csv"),
    ],
)
def test_a_failure_leaves_the_old_output(fairdial, loans, change, options, message):
    fairdial(f"{FIT} --method ridge")
    change(loans).to_csv("loans.csv", index=False)
    Path("scored.csv").write_text("old")
    output = "" if "--output" in options else "--output scored.csv"
    ran = fairdial(f"predict m.fairdial loans.csv {output} {options}")
    assert ran.status == 2
    assert message in ran.err
    assert Path("scored.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["loans.csv", "m.fairdial", "scored.csv"]


def test_a_foreign_model_needs_trust(fairdial, loans):
    from sklearn.naive_bayes import GaussianNB

    model = fd.AdjustedClassifier(estimator=GaussianNB(), sensitive="race", cv=2)
    fd.save_model(model.fit(loans[["race", "income", "age"]], loans["repaid"]), "m.fairdial")
    refused = fairdial("predict m.fairdial loans.csv")
    assert refused.status == 2
    assert "--trust:" in refused.err
    assert (
        fairdial("predict m.fairdial loans.csv --trust sklearn.naive_bayes.GaussianNB").status == 0
    )


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_the_text_reads_back_cell_for_cell(delimiter):
    texts = ["a", "", 'say "b"', "c,d;e\tf", "g\nh", "i\rj", "Zoë", "-1.5", "=1+1", " @x"]
    numbers = [1.0, -2.0, 0.1, 1e-7, 1e22, None, 1 / 3, -0.0, 5e-324, 123456789012345.0]
    table = pa.table({"=a,": texts, "b": numbers, "c": [True, None] * 5, "d": range(10)})
    mark = "," if delimiter == ";" else "."
    text = b"".join(as_text(iter([table[:4], table[4:]]), delimiter, mark)).decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    a, b, c, d = map(list, zip(*rows, strict=True))
    assert header == ["'=a,", "b", "c", "d"]
    assert a == [*texts[:-2], "'=1+1", "' @x"]
    assert [float(cell.replace(mark, ".")) if cell else None for cell in b] == numbers
    assert b[:3] == [f"1{mark}0", f"-2{mark}0", f"0{mark}1"]
    assert (c, d) == (["True", ""] * 5, list("0123456789"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("output", ["out.csv", "out.tsv.gz", "out.parquet"])
def test_what_is_written_is_read_back(fairdial, loans, seed, output):
    rng = np.random.default_rng(seed)
    texts = ["=1+1", "'=A1", "-x", "@a", "+1 555 0100", "'tis", 'a "b", c', "two\nlines", "Sum"]
    data = loans[:200].assign(
        note=rng.choice(texts, 200),
        change=rng.choice(["-¥300", "¥20", "-¥1"], 200),
        debt=rng.choice(["-1\u00a0234,5", "-1 234,5", "7,25"], 200),
    )
    data.to_csv("new.csv", index=False, **[{}, {"sep": ";", "decimal": ","}][seed % 2])
    fairdial("fit loans.csv --outcome repaid --method ridge --save m.fairdial")
    assert fairdial(f"predict m.fairdial new.csv --output {output}").status == 0
    before, after = fd.read_table("new.csv"), fd.read_table(output)
    pd.testing.assert_frame_equal(after[list(before)], before)
    model = fd.load_model("m.fairdial")
    assert after["probability_Yes"].tolist() == model.predict_proba(before)[:, 1].tolist()
    assert after["change"].min() == -300
    assert "'+1 555" not in fairdial("predict m.fairdial new.csv").out
