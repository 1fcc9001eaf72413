import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairdial.report import formats as fmt


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0.0%"),
        (1, "100.0%"),
        (0.4485, "44.9%"),
        (0.00014, "0.014%"),
        (0.99996, "99.996%"),
        (math.nan, "n/a"),
    ],
)
def test_only_none_and_all_look_like_none_and_all(value, text):
    assert fmt.percent(value) == text


@given(st.floats(0.79, 0.81))
def test_a_ratio_is_shown_on_its_own_side_of_four_fifths(value):
    if abs(value - 0.8) > 1e-12:
        assert (float(fmt.ratio(value)) < 0.8) == (value < 0.8)


@given(st.floats(-1e20, 1e20, allow_subnormal=False))
def test_an_amount_keeps_four_digits(value):
    assert float(fmt.amount(value).replace(",", "")) == pytest.approx(value, rel=5.001e-4, abs=0)


def test_zero_has_no_sign():
    assert [fmt.signed(value) for value in (-1e-9, 1e-9, -0.2)] == ["0.000", "0.000", "-0.200"]


def test_long_labels_stay_distinct_at_their_ends():
    first, second = (fmt.name("x" * 500 + end) for end in "12")
    assert first != second
    assert len(first) == fmt.LONGEST_LABEL
