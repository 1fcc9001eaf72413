"""Quick runs of the simulations. docs/validation.md has the full ones."""

import numpy as np
import pytest

from simulations import intervals, limits


def split(covered):
    simultaneous = covered.index.str.startswith("gap")
    assert simultaneous.sum() == 3
    assert len(covered) > 30
    return covered[~simultaneous], covered[simultaneous]


def test_coverage_at_200_rows_a_group():
    plain, gaps = split(intervals.coverage(200, repeats=800))
    assert plain.between(0.93, 0.97).all(), plain.to_string()
    assert (gaps >= 0.95).all()


def test_coverage_at_15_rows_a_group():
    plain, gaps = split(intervals.coverage(15, repeats=800))
    assert (plain >= 0.9).all(), plain.to_string()
    assert (gaps >= 0.95).all()


def test_false_alarms():
    assert (intervals.false_alarms(repeats=200) <= 0.05).all()


def test_a_real_gap_is_found():
    # Beyond the tolerance of 0.05, 80% power takes about 2.8 standard errors of 0.021.
    assert intervals.detectable_gap(1000, 0.3, repeats=60) == pytest.approx(0.11, abs=0.02)


def test_the_chosen_model_meets_its_limit_in_the_population():
    found = limits.repeat("demographic_parity", 0.06, 3000, True, 20, methods="adjusted")
    assert np.mean(~np.isnan(found)) >= 0.9
    assert np.mean(found[~np.isnan(found)] <= 0.06) >= 0.9
