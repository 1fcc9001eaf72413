"""Aggregating in an engine gives the audit of the loaded table, which is the reference here."""

import gzip
import os
import re
import shutil
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit

import fairdial as fd
from fairdial.auditing.large import passes as aggregated
from fairdial.auditing.large import query as grouped
from fairdial.files import engines, large_file, source

GROUP, SCORE = 'group.a"; DROP', "^score (p)$"
RANKED = ["auc", "s_correlation"]
N = 12_000


@pytest.fixture(autouse=True)
def _everything_is_large(monkeypatch):
    monkeypatch.setattr(engines, "LARGE_ROWS", 1500)
    monkeypatch.setattr(engines, "HEAD_ROWS", 1000)
    monkeypatch.setattr(source, "BATCH_ROWS", 1000)
    monkeypatch.setattr(large_file, "LEAST_ROW_BYTES", 1)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(7)
    group = rng.choice(["a", "b", "NA", None], N, p=[0.5, 0.3, 0.15, 0.05])
    score = expit(rng.normal((group == "a") * 0.8, 1.2))
    score[::40], score[1::40] = 0.5, 0.7
    wage = 1e9 + rng.normal(0, 10, N)
    data = pd.DataFrame(
        {
            GROUP: group,
            "sex": rng.choice(["F", "T"], N),
            "age": rng.integers(18, 70, N),
            "repaid": np.where(rng.random(N) < score, "Yes", "No"),
            "approved": (score > 0.6).astype(int),
            SCORE: score,
            "points": 300 + 550 * score,
            "decile": np.ceil(score * 10),
            "wage": wage,
            "offer": wage + rng.normal((group == "b") * 2.0, 5),
            "stars": rng.integers(1, 6, N),
            "grade": rng.choice(["x", "y", "z"], N),
            "guess": rng.choice(["x", "y", "z"], N),
            "w": rng.gamma(2, size=N) * (rng.random(N) > 0.02),
            "n": rng.integers(0, 4, N),
        }
    )
    for name in (SCORE, "repaid", "wage", "offer"):
        data.loc[rng.random(N) < 0.02, name] = np.nan
    seconds = pd.to_timedelta(np.sort(rng.integers(120 * 86400, size=N)), "s")
    more = {"id": rng.integers(3000, size=N), "p": rng.beta(0.5, 0.5, N)}
    return data.assign(when=(pd.Timestamp("2025-11-01") + seconds).as_unit("us"), **more)


def arrow(data):
    """With NaN kept as NaN, which engines tell from null."""
    columns = {n: pa.array(c.to_numpy(), from_pandas=c.dtype != float) for n, c in data.items()}
    return pa.table(columns)


@pytest.fixture(scope="module")
def spark(missing):
    if shutil.which("java") is None and "JAVA_HOME" not in os.environ:
        missing("Spark needs Java")
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            SparkSession.builder.master("local[1]")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.shuffle.partitions", "1")
            .getOrCreate()
        )
    yield session
    session.stop()


@pytest.fixture
def held(tmp_path, request):
    """Puts a table into an engine."""

    def hold(data, engine):
        path = tmp_path / "it's [1].data"
        if engine == "duckdb":
            return duckdb.from_arrow(arrow(data))
        if engine == "polars":
            return pl.DataFrame(arrow(data)).lazy()
        if engine == "csv":
            data.to_csv(path, index=False, na_rep="")
            return path
        if engine == "spark":
            pq.write_table(arrow(data), tmp_path / "rows.parquet")
            return request.getfixturevalue("spark").read.parquet(str(tmp_path / "rows.parquet"))
        pq.write_table(arrow(data), path)
        return path

    return hold


def assert_same(found, exact):
    assert list(found.segments) == list(exact.segments)
    for label, segment in found.segments.items():
        assert_same(segment, exact.segments[label])
    # The ranges of scores end where buckets do, so a few rows are in the next one.
    for column in ("score", "value", "n"):
        ours, theirs = (
            x.calibration[column] * x.calibration["n"] ** (column != "n") for x in (found, exact)
        )
        if column == "n" or exact.settings["weight"] is None:
            assert ours.sum() == pytest.approx(theirs.sum(), rel=1e-7)
    for name in ("overall", "metrics", "disparities", "criteria", "impact", "strata"):
        ours, theirs = getattr(found, name), getattr(exact, name)
        ranked = (
            theirs["metric"].isin(RANKED) if "metric" in theirs else pd.Series(False, ours.index)
        )
        pd.testing.assert_frame_equal(ours[~ranked], theirs[~ranked], rtol=1e-7, atol=1e-10)
        if "value" in theirs and ranked.any():
            stated = re.search(r"within ([\d.]+) of", " ".join(found.notes))
            bound = float(stated[1]) if stated else 1e-12
            assert bound <= 1e-3
            np.testing.assert_allclose(ours["value"][ranked], theirs["value"][ranked], 0, bound)
    assert found.metrics["n"].tolist() == exact.metrics["n"].tolist()
    assert found.impact["selected"].tolist() == exact.impact["selected"].tolist()
    assert found.settings == exact.settings
    assert set(exact.notes) <= set(found.notes)


CASES = {
    "decisions": {"outcome": "repaid", "prediction": "approved", "favorable": 1},
    "probabilities": {"outcome": "repaid", "score": SCORE},
    "weights": {"outcome": "repaid", "score": SCORE, "weight": "w", "count": "n"},
    "regression": {"outcome": "wage", "prediction": "offer", "favorable": "high"},
    "lower": {"outcome": "repaid", "positive": "No", "score": SCORE, "direction": "lower"},
    "threshold": {"outcome": "repaid", "score": SCORE, "threshold": 0.7, "given": ["grade", "age"]},
    "median": {"score": "points", "favorable": "high", "min_share": 0.2},
    "median lower": {"score": "points", "favorable": "low", "direction": "lower", "count": "n"},
    "deciles": {"outcome": "repaid", "score": "decile", "threshold": 5, "reference": "rest"},
    "both": {"outcome": "repaid", "score": SCORE, "prediction": "approved", "unknown": "NA"},
    "intersection": {"sensitive": [GROUP, "SEX"], "outcome": "repaid", "score": SCORE},
    "continuous": {"sensitive": "age", "outcome": "repaid", "score": SCORE, "bins": 3},
    "classes": {"outcome": "grade", "prediction": "guess", "weight": "w"},
    "one class": {"outcome": "grade", "score": SCORE, "positive": "y"},
    "few numbers": {"outcome": "stars", "score": "points", "given": "sex", "weight": "w"},
    "no outcome": {"prediction": "offer"},
    "months": {"outcome": "repaid", "score": SCORE, "by": "when", "period": "month", "weight": "w"},
    "weeks": {"prediction": "approved", "by": ["when", "sex"], "period": "week", "favorable": 1},
    "medians": {"score": "points", "favorable": "high", "by": "grade"},
    "person": {"outcome": "repaid", "score": SCORE, "person": "id"},
    "estimated": {"sensitive": fd.GroupProbabilities({"x": "p"}), "prediction": "approved"},
    "fitted": {"prediction": "approved", "given": ["age", "stars", "grade", "guess", "decile"]},
    "class scores": {"outcome": "grade", "prediction": "guess", "score": {"x": SCORE}},
}
EVERYWHERE = ["decisions", "probabilities", "weights", "regression", "months", "person"]


@pytest.mark.parametrize(
    ("engine", "case"),
    [("parquet", case) for case in CASES]
    + [(engine, case) for engine in ("csv", "duckdb", "polars", "spark") for case in EVERYWHERE],
)
def test_engines_give_the_audit_of_the_loaded_table(people, held, engine, case):
    arguments = {"sensitive": GROUP} | CASES[case]
    assert_same(fd.audit(held(people, engine), **arguments), fd.audit(people, **arguments))


def test_segments_take_one_pass(people, held, monkeypatch):
    passes, plain = [], grouped.Grouped.__init__
    monkeypatch.setattr(grouped.Grouped, "__init__", lambda *x: passes.append(plain(*x)))
    found = fd.audit(held(people, "duckdb"), sensitive=GROUP, **CASES["months"])
    assert (len(passes), list(found.segments)) == (1, ["2025-11", "2025-12", "2026-01", "2026-02"])


def test_the_order_of_day_and_month_may_show_late_in_a_large_file(people, held):
    written = people.assign(when=people["when"].dt.strftime("%d/%m/%Y %H:%M"))
    arguments = {"sensitive": "sex", "prediction": "approved", "by": "when", "period": "month"}
    assert_same(fd.audit(held(written, "csv"), **arguments), fd.audit(people, **arguments))
    with pytest.raises(fd.InputError, match="day or the month first"):
        fd.audit(held(written[people["when"].dt.day < 13], "csv"), **arguments)


@pytest.mark.parametrize("engine", ["parquet", "csv", "duckdb", "polars"])
def test_a_small_table_is_loaded_and_exact(people, held, engine):
    small = people[[GROUP, "repaid", SCORE]].head(300)
    arguments = {"sensitive": GROUP, "outcome": "repaid", "score": SCORE}
    found, exact = (fd.audit(x, **arguments).to_dict() for x in (held(small, engine), small))
    assert found | {"notes": []} == exact | {"notes": []}


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_curves_count_exactly_at_their_thresholds(people, held, direction):
    arguments = {"outcome": "repaid", "score": SCORE, "direction": direction, "threshold": 0.61}
    curve = fd.audit(held(people, "parquet"), sensitive="sex", **arguments).curves
    curve = curve[curve["group"] == "F"]
    scores = people.dropna(subset=SCORE).query("sex == 'F'")[SCORE]
    passing = scores.ge if direction == "higher" else scores.le
    assert len(curve) > 150
    assert 0.61 in curve["threshold"].tolist()
    assert curve["selected"].tolist() == [passing(cut).sum() for cut in curve["threshold"]]


@pytest.mark.parametrize("shape", ["sorted", "rare", "clusters", "zeros first", "outliers"])
def test_ranks_stay_close_however_the_scores_lie(held, shape):
    rng = np.random.default_rng(1)
    hidden = (
        np.sort(rng.normal(size=N)) if shape in ("sorted", "zeros first") else rng.normal(size=N)
    )
    score = {
        "rare": expit(3 * hidden - 12),
        "clusters": np.round(hidden) + 1e-9 * hidden,
        "zeros first": np.maximum(hidden, 0),
        "outliers": np.where(hidden > 2.5, 1e12, 1) * hidden,
    }.get(shape, hidden)
    outcome = hidden + rng.normal(size=N) > (3.5 if shape == "rare" else 0)
    data = pd.DataFrame({"s": hidden + rng.normal(size=N) > 1, "y": outcome, "p": score})
    arguments = {"sensitive": "s", "outcome": "y", "score": "p"}
    assert_same(fd.audit(held(data, "parquet"), **arguments), fd.audit(data, **arguments))


def saved(people, **options):
    return people[["age", "sex", "repaid", SCORE]].to_csv(index=False, **options)


def with_line(text, line):
    lines = text.splitlines()
    return "\n".join([*lines[:5000], line, *lines[5000:]]) + "\n"


MESSY = {
    "title": lambda p: ("Loans of 2024\n\n" + saved(p)).encode(),
    "semicolons": lambda p: saved(p, sep=";", decimal=",", lineterminator="\r\n").encode(
        "utf-8-sig"
    ),
    "NA": lambda p: saved(p, na_rep="N/A").encode(),
    "blank rows": lambda p: with_line(saved(p), ",,,\n").encode(),
    "case": lambda p: saved(p).replace(",F,", ",f ,", 900).encode(),
    "total": lambda p: (saved(p) + "Total,,6000,7000.5\n").encode(),
    "gzip": lambda p: gzip.compress(saved(p).encode()),
    "utf-16": lambda p: saved(p).encode("utf-16"),
    "two headers": lambda p: with_line(saved(p), f"age,sex,repaid,{SCORE}").encode(),
    "percent": lambda p: saved(p, float_format=lambda x: f"{100 * x:.17f}%").encode(),
}


@pytest.mark.parametrize("form", MESSY)
def test_a_large_messy_file_gives_the_clean_result(people, tmp_path, form):
    people = people.round({SCORE: 3}).assign(**{SCORE: lambda p: p[SCORE] * 0.99 + 0.0001})
    (tmp_path / "a.csv").write_bytes(MESSY[form](people))
    arguments = {"sensitive": "sex", "outcome": "repaid", "score": SCORE}
    assert_same(fd.audit(tmp_path / "a.csv", **arguments), fd.audit(people, **arguments))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("40,F,Yes,about 0.4", r'"about 0.4" in row 5,001 of'),
        ('40,F,Yes,"0,4"', r'"0,4" in row 5,001 of'),
        ("40,F,Yes,inf", "not a finite number"),
        ("40,F,Yes", "Row 5,001 has 3 cells"),
        ("40,F,Yes,0.4,7", "Row 5,001 has 5 cells"),
        ('40,"F,Yes,0.4', "Row 5,001 has a quote"),
    ],
)
def test_a_fault_deep_in_a_large_file_is_named(people, tmp_path, line, message):
    (tmp_path / "a.csv").write_text(with_line(saved(people), line))
    with pytest.raises(fd.InputError, match=message):
        fd.audit(tmp_path / "a.csv", sensitive="sex", outcome="repaid", score=SCORE)


def test_a_partitioned_folder(people, tmp_path):
    pq.write_to_dataset(arrow(people), tmp_path / "sex=other", partition_cols=["grade"])
    arguments = {"sensitive": ["grade", "sex"], "outcome": "repaid", "prediction": "approved"}
    assert_same(fd.audit(tmp_path / "sex=other", **arguments), fd.audit(people, **arguments))


@pytest.mark.parametrize("engine", ["parquet", "polars"])
@pytest.mark.parametrize(
    ("role", "value"), [("weight", -1), ("weight", np.nan), ("weight", np.inf), ("count", 1.5)]
)
def test_a_bad_weight_is_refused(people, held, engine, role, value):
    data = people.assign(w=np.where(np.arange(N) == 9000, value, 1.0))
    with pytest.raises(fd.InputError, match=f'in "w" is not a {role}'):
        fd.audit(held(data, engine), sensitive="sex", prediction="approved", **{role: "w"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sensitive": "sx", "score": SCORE}, 'Did you mean "sex"'),
        ({"sensitive": np.zeros(N), "score": SCORE}, "must name its columns"),
        ({"outcome": "repaid", "prediction": SCORE}, "Give it as score="),
        ({"score": "grade"}, "is not a number"),
        ({"sensitive": "points", "prediction": "approved"}, "over 500 different values"),
        ({"score": SCORE, "given": "age"}, "over 5,000 combinations.* limit for that is 10,000"),
    ],
)
def test_what_cannot_be_aggregated_is_refused(people, held, monkeypatch, arguments, message):
    monkeypatch.setattr(aggregated, "MAX_VALUES", 500)
    monkeypatch.setattr(grouped, "MAX_CELLS", 5000)
    monkeypatch.setattr(aggregated, "MAX_LOADED", 10_000)
    with pytest.raises(fd.InputError, match=message):
        fd.audit(held(people, "duckdb"), **{"sensitive": "sex"} | arguments)


@pytest.mark.parametrize(("n_rows", "bucketed"), [(1000, False), (N, True)])
def test_a_text_file_is_large_by_its_rows_not_its_width(people, tmp_path, n_rows, bucketed):
    people[:n_rows].assign(remark="x" * 500).to_csv(tmp_path / "wide.csv", index=False)
    result = fd.audit(tmp_path / "wide.csv", sensitive=GROUP, score=SCORE)
    assert any("narrow ranges" in note for note in result.notes) == bucketed
