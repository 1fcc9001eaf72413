"""What an audit's first sentences say."""

import numpy as np
import pandas as pd
import pytest

import fairdial as fd
from fairdial.report.reported import summarise

LONG = "Black or African American (Not Hispanic or Latino)"


def hiring(cells, **arguments):
    table = pd.DataFrame(cells, columns=["race", "people", "hired"])
    arguments = {"favorable": True} | arguments
    return fd.audit(table, sensitive="race", count="people", selected="hired", **arguments)


def opening(audit):
    return summarise(audit, 50).sentences


def test_it_opens_with_the_best_supported_disparity_and_names_the_widest_pair():
    audit = hiring([("White", 2000, 1000), ("Asian", 1500, 750), (LONG, 600, 180), ("Tiny", 6, 0)])
    first = opening(audit)[0]
    assert first.startswith(f"The clearest disparity is against {LONG}. Overall, 30% of {LONG} and")
    assert "50% of White" in first
    assert "a gap of 20.0 points" in first
    assert opening(audit)[1].startswith("Next:")
    assert "over Tiny (n=6)" in audit.to_html()


def test_two_groups_on_either_side_of_the_reference_are_named():
    audit = hiring([("White", 90_000, 18_000), ("Asian", 9000, 2115), ("Black", 9000, 1530)])
    assert "against Black. Overall, 17% of Black and 24% of Asian" in opening(audit)[0]


@pytest.mark.parametrize(
    ("favorable", "who"), [("low", "against Older"), ("high", "against Young"), (None, "between")]
)
def test_who_is_worse_off_follows_what_people_want(favorable, who):
    age = np.repeat(["Young", "Older"], 500)
    price = 300 + 40 * (age == "Older") + np.random.default_rng(0).normal(0, 20, 1000)
    audit = fd.audit(sensitive=age, prediction=price, task="regression", favorable=favorable)
    assert opening(audit)[0].startswith(f"The clearest disparity is {who}")
    assert f"deviations: {0.05 * price.std():.3f} for demographic parity" in audit.to_html()


@pytest.mark.parametrize(
    ("size", "hired", "words"),
    [
        (20_000, 10_000, "Every gap is within tolerance"),
        (100, 48, "do not rule one out"),
        (100, 38, "ratio of 0.760 (95% interval"),
    ],
)
def test_without_a_disparity_it_says_what_the_rows_can_tell(size, hired, words):
    assert words in opening(hiring([("White", 20_001, 10_000), ("Black", size, hired)]))[0]


def test_scores_alone_open_with_their_rates():
    race = np.repeat(["White", "Black"], 1000)
    score = np.tile(np.arange(1000), 2) + 300 * (race == "White")
    first = opening(fd.audit(sensitive=race, score=score, favorable="high"))[0]
    assert first.startswith("The scoring rate is 35.0% for Black and 65.0% for White")


def test_charts_wrap_a_long_label_and_cut_nothing():
    ax = hiring([("White", 2000, 1000), (LONG, 600, 180)]).plot("rates")
    assert any(LONG in " ".join(tick.get_text().split()) for tick in ax.get_yticklabels())


def test_no_number_has_more_digits_than_anyone_reads():
    rng = np.random.default_rng(0)
    group, y = rng.integers(2, size=400), rng.normal(1000, 300, 400)
    means = pd.Series(y).groupby(group).transform("mean").to_numpy() + 1e-10
    assert "e-1" not in str(fd.audit(sensitive=group, outcome=y, prediction=means))
    audit = fd.audit(sensitive=group, score=rng.random(400), threshold=1 / 3)
    assert "selected at about 0.3333333 or more" in summarise(audit, 50).subject
