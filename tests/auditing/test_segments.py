"""`by` and `period`."""

import json

import numpy as np
import pandas as pd
import pytest

import fairdial as fd
from fairdial.report.tables import write_tables
from fairdial.results.gates import unjudged_segments
from simulations import designs

TABLES = (
    "overall",
    "metrics",
    "disparities",
    "criteria",
    "impact",
    "curves",
    "calibration",
    "strata",
)


@pytest.fixture(scope="module")
def staff():
    rng, n = np.random.default_rng(0), 900
    table = designs.probabilities(rng, 0.03)[:n].assign(
        job=rng.choice(["cook", "clerk", None], n),
        sex=rng.choice(["F", "M"], n),
        w=rng.gamma(2, size=n),
        id=rng.integers(200, size=n),
        pay=rng.normal(size=n),
        grade=rng.choice(list("xyz"), n),
    )
    table["outcome"] = table["outcome"].astype(float).mask(table.index % 11 == 0)
    table["score"] = table["score"].mask(table.index % 17 == 0)
    return table[(table["job"] != "cook") | (table["group"] != "c")]


@pytest.mark.parametrize(
    "arguments",
    [
        {"sensitive": ["group", "sex"], "outcome": "outcome", "score": "score", "favorable": 1},
        {"score": "score", "favorable": "high", "weight": "w", "person": "id", "reference": "rest"},
        {"outcome": "pay", "prediction": "score", "given": "sex"},
        {"prediction": "grade", "favorable": "x"},
        designs.PROBABLE | {"outcome": "outcome", "score": "score", "favorable": 0},
    ],
)
def test_a_segment_is_the_audit_of_its_rows(staff, arguments):
    arguments = {"sensitive": "group"} | arguments
    audit, whole = fd.audit(staff, by="job", **arguments), fd.audit(staff, **arguments)
    assert list(audit.segments) == ["clerk", "cook", "(missing)"]
    pd.testing.assert_frame_equal(audit.metrics, whole.metrics)
    for label, segment in audit.segments.items():
        exact = fd.audit(staff[staff["job"].fillna("(missing)") == label], **arguments)
        for name in TABLES:
            ours, theirs = (getattr(x, name) for x in (segment, exact))
            ours, theirs = (
                x.drop(columns=["finding", "disparity"], errors="ignore") for x in (ours, theirs)
            )
            pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6)


def jobs(first, n_clean=49):
    cells = [("j0", "a", 60, 100), ("j0", "b", first, 100)]
    cells += [(f"j{k + 1}", group, 60, 100) for k in range(n_clean) for group in "ab"]
    table = pd.DataFrame(cells, columns=["job", "group", "selected", "count"])
    return fd.audit(table, sensitive="group", by="job", selected="selected", count="count")


def test_only_a_disparity_is_corrected_over_segments():
    assert jobs(33, n_clean=0).segments["j0"].criteria["finding"][0] == "disparity"
    audit = jobs(33)
    assert audit.segments["j0"].criteria["finding"][0] == "inconclusive"
    assert any("one of 50 segments" in note for note in audit.segments["j0"].notes)
    assert audit.passes("demographic_parity")
    assert jobs(20).failures("demographic_parity") == ["j0"]


@pytest.mark.parametrize("gate", ["four_fifths", "impact_ratio"])
def test_a_segment_fails_an_impact_gate_only_beyond_chance(gate):
    assert jobs(45).segments["j0"].impact["below_four_fifths"].any()
    assert jobs(45).passes(gate)
    assert jobs(45).failures(gate, strict=True) == ["j0"]
    assert jobs(50).passes(gate, strict=True)
    assert jobs(30).failures(gate) == ["j0"]
    assert jobs(45, n_clean=0).failures(gate)[0] is None


def by_dates(dates, period):
    n = len(dates)
    audit = fd.audit(
        sensitive=np.arange(n) % 2, prediction=np.arange(n) % 2, by=dates, period=period
    )
    return {label: int(x.overall["value"][0]) for label, x in audit.segments.items()}


DAYS = pd.Series(pd.to_datetime(["2026-01-01 23:30", "2025-12-29 00:00", "2026-04-13 12:00", None]))


@pytest.mark.parametrize(
    "dates",
    [
        DAYS,
        DAYS.dt.tz_localize("America/New_York"),
        DAYS.dt.date,
        DAYS.astype("category"),
        DAYS.dt.strftime("%d/%m/%Y"),
        DAYS.dt.strftime("%b %d, %Y"),
        DAYS.dt.strftime("%d%b%Y:%H:%M:%S"),
        DAYS.dt.strftime("%Y-%m-%dT%H:%M:%S-05:00").fillna(""),
        DAYS.dt.strftime("%Y%m%d").astype(float),
    ],
)
def test_periods(dates):
    expected = {
        "day": {"2025-12-29": 1, "2026-01-01": 1, "2026-04-13": 1},
        "week": {"2026-W01": 2, "2026-W16": 1},
        "month": {"2025-12": 1, "2026-01": 1, "2026-04": 1},
        "quarter": {"2025-Q4": 1, "2026-Q1": 1, "2026-Q2": 1},
        "year": {"2025": 1, "2026": 2},
    }
    for period, counts in expected.items():
        assert list(by_dates(dates, period).items()) == [*counts.items(), ("(missing)", 1)]


@pytest.mark.parametrize(
    "form", ["%Y-%m", "%Y%m", "%m/%Y", "%B %Y", "%b-%y", "%Y-%m-%d %H:%M-05:00"]
)
def test_months_as_a_file_has_them(form, tmp_path):
    moments = pd.to_datetime(["2025-12-31 23:00", "2025-02-28 23:00", "2025-02-01 00:00"])
    pd.DataFrame({"g": list("aba"), "d": 1, "m": moments.strftime(form)}).to_csv(tmp_path / "m.csv")
    audit = fd.audit(tmp_path / "m.csv", sensitive="g", prediction="d", by="m", period="month")
    assert list(audit.segments) == ["2025-02", "2025-12"]


@pytest.mark.parametrize(
    ("by", "period", "message"),
    [
        (["01/02/2026", "03/04/2026"], "month", "may have the day or the month first"),
        (["cook", "clerk"], "month", "holds none"),
        ([2025, 2026], "month", "tells only the year"),
        (pd.date_range("2020-01-01", periods=3000), None, "limit is 1,000.*period="),
        (pd.date_range("2020-01-01", periods=3000), "day", "limit is 1,000.*longer period="),
        (np.arange(3000), None, "segments, and the limit is 1,000"),
        ([1, 2], "fortnight", "period="),
    ],
)
def test_what_makes_no_segments_is_refused(by, period, message):
    with pytest.raises(fd.InputError, match=message):
        by_dates(by, period)


def test_the_latest_month_may_have_no_outcomes_and_a_job_one_group(staff):
    table = staff.assign(outcome=staff["outcome"].mask(staff["job"] == "cook"))
    table = table[(table["job"] != "clerk") | (table["group"] == "a")]
    audit = fd.audit(table, **designs.SCORED, by="job", favorable=1)
    assert "tpr" not in set(audit.segments["cook"].metrics["metric"])
    assert audit.segments["clerk"].criteria["gap"].isna().all()
    assert audit.passes("equal_opportunity")
    assert {"cook", "clerk"} <= set(audit.failures("equal_opportunity", strict=True))
    assert unjudged_segments(audit, "equal_opportunity") == ["clerk", "cook"]
    assert any('no outcome is known in "cook"' in note for note in audit.notes)
    assert "not all judged" in audit.to_html()


def test_tables_and_json_hold_the_segments_and_none_stays_behind(tmp_path):
    audit = jobs(30, n_clean=2)
    assert list(json.loads(json.dumps(audit.to_dict()))["segments"]) == ["j0", "j1", "j2"]
    write_tables(audit, tmp_path)
    written = pd.read_csv(tmp_path / "segments_impact.csv")
    assert written[["segment", "ratio"]].equals(
        audit.by_segment("impact")[["segment", "ratio"]].astype(
            written[["segment", "ratio"]].dtypes
        )
    )
    write_tables(fd.audit(sensitive=list("ab"), prediction=[0, 1]), tmp_path)
    assert pd.read_csv(tmp_path / "segments_impact.csv").empty


def test_nhanes_by_period_with_its_weights(table):
    people = table("nhanes.csv")
    arguments = {"sensitive": "Race1", "prediction": "BPSysAve", "weight": "WTINT2YR"}
    found = fd.audit(people, **arguments, by="SurveyYr").by_segment("metrics")
    found = found[found["metric"] == "mean_prediction"].set_index(["segment", "group"])["value"]
    for key, own in people.dropna(subset="BPSysAve").groupby(["SurveyYr", "Race1"]):
        assert found[key] == pytest.approx(np.average(own["BPSysAve"], weights=own["WTINT2YR"]))
