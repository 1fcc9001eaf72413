"""An audit's figures depend on the people, and not on how their table comes."""

from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairdial as fd
from fairdial.files import engines, source

TABLES = ("overall", "metrics", "disparities", "criteria", "impact", "calibration")
NO_OUTCOME = ["count", "selection_rate", "conditional_selection_rate", "s_correlation"]
NO_OUTCOME += ["mean_prediction", "conditional_mean_prediction", "smd"]
JOBS = {
    "decisions": {"prediction": "decision", "outcome": "y", "positive": "in", "favorable": "out"},
    "scores": {"score": "score", "outcome": "y", "positive": "in", "threshold": 0.7},
    "low scores": {"score": "score", "outcome": "y", "positive": "in", "threshold": 0.3}
    | {"direction": "lower", "favorable": "high"},
    "both": {"score": "score", "prediction": "decision", "outcome": "y", "positive": "in"}
    | {"favorable": "low"},
    "classes": {"prediction": "tier", "outcome": "grade", "favorable": ["top", "mid"]},
    "numbers": {"prediction": "score", "outcome": "amount", "favorable": "high"},
}


def generated(seed, n=400):
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b", "c", "Unknown"], n, p=[0.5, 0.3, 0.15, 0.05])
    score = np.clip(rng.normal(0.5 + 0.15 * (group == "a"), 0.25), 0, 1).round(1)
    data = pd.DataFrame(
        {
            "group": group,
            "office": rng.choice(["north", "south"], n),
            "score": score,
            "decision": np.where(score + rng.normal(0, 0.1, n) > 0.5, "in", "out"),
            "y": np.where(rng.random(n) < score, "in", "out"),
            "tier": rng.choice(["top", "mid", "low"], n),
            "grade": rng.choice(["top", "mid", "low"], n),
            "amount": (score + rng.integers(3, size=n) / 4).round(2),
        }
    )
    return data.mask(rng.random(data.shape) < rng.choice([0, 0.03, 0.2], data.shape[1]))


def audited(data, job, **more):
    return fd.audit(data, **{"sensitive": "group", "given": "office"} | JOBS[job] | more)


def assert_same(found, expected, tables=TABLES):
    for name in tables:
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name), atol=1e-7)


def forms(data, folder):
    single = data.astype({"score": "float32"})
    data.to_csv(folder / "t.csv", index=False)
    data.to_json(folder / "t.jsonl", orient="records", lines=True)
    single.to_parquet(folder / "t.parquet")
    yield from (folder / name for name in ("t.csv", "t.jsonl", "t.parquet"))
    yield from (pl.from_pandas(single).lazy(), duckdb.from_df(single))


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("seed", range(3))
def test_the_form_of_the_table_changes_nothing(seed, job, tmp_path, monkeypatch):
    data = generated(seed)
    expected = audited(data, job)
    data.to_excel(tmp_path / "t.xlsx", index=False)
    for form in (
        data.sample(frac=1, random_state=seed),
        data.assign(unused="=1", more=np.nan)[::-1],
        data.astype({"score": "float32"}),
        pl.from_pandas(data),
        pa.table(data),
        tmp_path / "t.xlsx",
        *forms(data, tmp_path),
    ):
        assert_same(audited(form, job), expected)
    counts = data.groupby(list(data), dropna=False).size().reset_index(name="n")
    assert_same(audited(counts, job, count="n"), expected)
    renamed = audited(data.replace({"group": {"a": "z"}}), job)
    pair = expected.criteria[["higher", "lower"]]  # of two equal groups, either may be named
    renamed = replace(renamed, criteria=renamed.criteria.assign(**pair))
    assert_same(renamed, expected, ["overall", "criteria"])
    monkeypatch.setattr(engines, "LARGE_ROWS", 10)
    monkeypatch.setattr(source, "BATCH_ROWS", 70)
    for form in forms(data, tmp_path):
        assert_same(audited(form, job), expected)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("seed", range(5))
def test_an_outcome_changes_no_figure_that_needs_none(seed, job):
    data = generated(seed)
    task = {"task": "regression"} if job == "numbers" else {}
    with_it, without = audited(data, job), audited(data, job, outcome=None, **task)
    assert_same(with_it, without, ["impact"])
    for name in ("metrics", "disparities", "criteria", "curves"):
        own, expected = getattr(with_it, name), getattr(without, name)
        key = "criterion" if name == "criteria" else "metric"
        own = own if name == "curves" else own[own[key].isin(expected[key])]
        pd.testing.assert_frame_equal(own[list(expected)].reset_index(drop=True), expected)
    assert set(without.metrics["metric"]) <= set(NO_OUTCOME)


@pytest.mark.parametrize("seed", range(5))
def test_swapped_labels_change_no_finding(seed):
    data = generated(seed)
    swapped = data.replace({"in": "out", "out": "in"})
    expected = audited(data, "decisions")
    assert_same(audited(swapped, "decisions", positive="out", favorable="in"), expected)
    # Who is favoured does not depend on which label is positive.
    other = audited(data, "decisions", positive="out")
    assert_same(other, expected, ["impact"])
    pd.testing.assert_frame_equal(other.criteria[:2], expected.criteria[:2])


@pytest.mark.parametrize("seed", range(3))
def test_counts_of_the_selected_are_those_rows(seed, tmp_path, monkeypatch):
    data = generated(seed).dropna(subset="decision")
    data["hired"] = 1 * (data["decision"] == "in")
    options = {"sensitive": ["group", "office"]}
    expected = fd.audit(data, prediction="hired", favorable=1, **options)
    cells = data.groupby(["group", "office", data.index // 3], dropna=False)["hired"]
    cells.agg(["size", "sum"]).reset_index().to_csv(tmp_path / "t.csv", index=False)
    for most in (10**6, 3):
        monkeypatch.setattr(engines, "LARGE_ROWS", most)
        assert_same(fd.audit(tmp_path / "t.csv", count="size", selected="sum", **options), expected)
