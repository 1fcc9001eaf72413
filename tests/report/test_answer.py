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


def by_job(cells, **arguments):
    table = pd.DataFrame(cells, columns=["job", "sex", "people", "hired"])
    return fd.audit(table, sensitive="sex", count="people", selected="hired", **arguments)


def test_a_failing_segment_goes_before_a_clean_whole():
    clean = [("Clerk", "Female", 40_000, 20_000), ("Clerk", "Male", 40_000, 20_000)]
    said = opening(
        by_job([*clean, ("Cook", "Female", 300, 90), ("Cook", "Male", 300, 180)], by="job")
    )
    assert said[0].startswith("In job Cook, the clearest disparity is against Female. Overall, 30%")
    assert said[1].startswith("Taking everyone together, every gap is within tolerance")
    assert said[2].startswith("Next: find what is different about job Cook")


REVERSAL = [
    *(("Clerk", "Female", 200, 164), ("Clerk", "Male", 1600, 990)),
    *(("Cook", "Female", 1600, 320), ("Cook", "Male", 400, 80)),
]


def test_a_gap_that_no_segment_has_is_not_left_as_the_answer():
    said = opening(by_job(REVERSAL, by="job"))
    assert "everyone together, the clearest disparity is against Female" in said[0]
    assert said[1].startswith("In job Clerk, the clearest disparity is against Male")
    assert said[2].startswith("No single job confirms the overall gap")
    assert said[3].startswith("Next: compare like with like")


def test_with_confounders_it_says_where_a_disparity_remains_and_what_to_do():
    audit = by_job(REVERSAL, given="job")
    assert opening(audit)[2].startswith("Next: look into the disparity that remains")
    assert "a disparity within job Clerk" in audit.to_html()


@pytest.mark.parametrize(("real", "fair_ground"), [(0.2, True), (0.6, False)])
def test_a_gap_stands_beside_what_really_happened(real, fair_ground):
    rank, sex = np.tile(np.arange(1000) / 1000, 2), np.repeat(["Female", "Male"], 1000)
    outcome, decision = (1 * (rank < np.where(sex == "Male", 0.6, x)) for x in (real, 0.2))
    said = opening(fd.audit(sensitive=sex, outcome=outcome, prediction=decision, favorable=1))
    assert said[0].endswith(f"In fact outcome was 1 for {real:.0%} of Female and 60% of Male.")
    assert any("the outcomes differ about as much" in text for text in said) == fair_ground
    assert said[1].startswith("The errors differ too") != fair_ground


def test_a_regression_gap_stands_beside_the_real_means():
    noise, sex = np.tile([-1.0, 1.0], 500), np.repeat(["Female", "Male"], 500)
    paid, predicted = (
        100 + gap * (sex == "Male") + noise * np.arange(1000) / 99 for gap in (30, 9)
    )
    said = opening(fd.audit(sensitive=sex, outcome=paid, prediction=predicted))
    assert said[0].endswith("The real mean of outcome was 100.0 for Female and 130.0 for Male.")


def test_it_says_how_many_are_in_no_comparison():
    said = opening(hiring([("White", 600, 300), ("Black", 200, 100), ("Unknown", 200, 20)]))
    assert "For 20% of the rows (200), race is not known. They are in no comparison." in said


def test_a_criterion_names_its_pair_and_of_equal_groups_the_largest():
    found = hiring([("A", 100, 50), ("B", 400, 200), ("C", 300, 30), ("D", 50, 20)]).criteria
    assert found[["higher", "lower", "higher_n", "lower_n"]].values.tolist() == [
        ["B", "C", 400, 300]
    ]
