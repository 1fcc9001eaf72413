"""Quick runs of the simulations. docs/validation.md has the full ones."""

import functools

import pytest

from simulations import designs, explaining, intervals, limits


def split(covered):
    simultaneous = covered.index.str.startswith("gap")
    assert simultaneous.sum() == 3
    assert len(covered) > 30
    return covered[~simultaneous], covered[simultaneous]


def test_coverage_at_200_rows_a_group():
    plain, gaps = split(intervals.coverage(200, repeats=400))
    assert plain.between(0.93, 0.97).all(), plain.to_string()
    assert (gaps >= 0.95).all()


def test_coverage_at_15_rows_a_group():
    plain, gaps = split(intervals.coverage(15, repeats=400))
    assert (plain >= 0.9).all(), plain.to_string()
    assert (gaps >= 0.95).all()


def test_false_alarms():
    assert (intervals.false_alarms(repeats=100) <= 0.05).all()


def test_a_real_gap_is_found():
    # Beyond the tolerance of 0.05, 80% power takes about 2.8 standard errors of 0.021.
    assert intervals.detectable_gap(1000, 0.3, repeats=60) == pytest.approx(0.11, abs=0.02)


@pytest.mark.parametrize(
    ("name", "repeats"),
    [("given, a price sheet", 40), ("segments", 4), ("person", 30), ("probabilities, by both", 20)],
)
def test_designs_cover_the_truth_and_tell_a_gap_from_none(name, repeats, monkeypatch):
    monkeypatch.setattr(designs, "POPULATION", 300_000)
    design = designs.DESIGNS[name]
    assert 0.9 <= designs.covered(design, repeats)["held"].mean() < 1
    assert designs.alarms(design, 0, 4)["any"] == 0
    assert designs.alarms(design, design.most, 2)["criterion"] == 1


def test_noise_gives_no_subgroup_and_a_planted_one_is_found():
    assert explaining.false_alarms(20, "flat") <= 0.1
    planted = functools.partial(explaining.pocket, share=0.03, depth=2)
    assert explaining.power(explaining.flat, planted, 0.25, 3)["found"] == 1


def test_shares_and_paired_differences_cover_the_truth():
    assert 0.88 <= explaining.share_coverage(50, 500, 1, 40) < 1
    assert 0.92 <= explaining.paired_coverage(300, 1, 25).mean() < 0.99


@pytest.mark.parametrize("remedy", ["adjusted", "retrained", "search"])
def test_a_limit_holds_about_as_often_as_confidence_says(remedy):
    sure, even = (
        limits.repeat(
            limits.Case(remedy, 2, min_ratio=0.87, confidence=x, people=3000), 12, 100_000
        )
        for x in (0.9, 0.5)
    )
    assert sure["claimed"] == even["claimed"] == 1
    assert sure["met"] >= 0.75
    assert 0.25 <= even["met"] < 1
    assert even["figure"] == pytest.approx(0.87, abs=0.025)
    assert sure["figure"] > even["figure"] + 0.015
    assert sure["share"] == pytest.approx(0.6, abs=0.015)
