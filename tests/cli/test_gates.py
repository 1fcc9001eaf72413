"""No gate passes in silence."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairdial as fd


def people(**groups):
    """From each group's (selected, applicants)."""
    rows = [(g, int(k < hits)) for g, (hits, n) in groups.items() for k in range(n)]
    return pd.DataFrame(rows, columns=["group", "hired"])


@pytest.fixture
def audit(fairdial):
    def audit(data, options):
        data.to_csv("t.csv", index=False)
        ran = fairdial(f"audit t.csv --sensitive group --json {options}")
        ran.result = json.loads(ran.out) if ran.out else None
        return ran

    return audit


def column(ran, table, name):
    return [row[name] for row in ran.result[table]]


@pytest.mark.parametrize(
    ("hired", "gate", "status", "verdict"),
    [
        (600, "four_fifths", 0, "passed"),
        (300, "four_fifths", 1, "FAILED"),
        (300, "equal_opportunity", 2, "cannot be judged"),
    ],
)
def test_the_page_says_how_a_gate_came_out(audit, hired, gate, status, verdict):
    data = people(A=(600, 1000), B=(hired, 1000))
    ran = audit(data, f"--prediction hired --favorable 1 --fail-on {gate} --html page.html")
    text = re.sub("<[^>]+>|[:\\s]+", "", Path("page.html").read_text())
    assert (ran.status, f"Gate{gate}{verdict.replace(' ', '')}" in text) == (status, True)
    assert (f"The audit passes {gate}." in ran.err) == (status == 0)


def test_those_without_an_outcome_still_applied(audit):
    data = people(A=(600, 1000), B=(300, 1000))
    data["good"] = (data.index % 2).where(data["hired"] == 1)
    options = "--prediction hired --outcome good --favorable 1"
    ran = audit(data, f"{options} --fail-on four_fifths")
    assert ran.status == 1
    assert column(ran, "impact", "count") == [1000, 1000]
    assert column(ran, "impact", "ratio") == [1, 0.5]
    figures = {(x["group"], x["metric"]): (x["value"], x["n"]) for x in ran.result["metrics"]}
    assert figures["B", "precision"] == (0.5, 300)
    assert figures["B", "tpr"][0] is None
    assert audit(data, f"{options} --fail-on equal_opportunity").status == 2


def test_a_blank_may_be_the_other_decision(audit):
    data = people(A=(60, 100), B=(30, 100)).replace({"hired": {1: "Yes", 0: None}})
    ran = audit(data, "--prediction hired --favorable Yes --fail-on four_fifths")
    assert ran.status == 2
    assert 'only "Yes" and blanks' in ran.err


@pytest.mark.parametrize("more", ["", "--outcome tier", "--outcome tier --positive top"])
def test_several_favourable_labels(audit, more):
    data = pd.DataFrame({"group": [*"AAABBB"], "tier": ["top", "middle", "low"] * 2})
    data["n"] = [60, 20, 20, 10, 20, 70]
    options = f"--prediction tier --count n --favorable top --favorable middle {more}"
    ran = audit(data, f"{options} --fail-on four_fifths")
    assert ran.status == 1
    assert column(ran, "impact", "ratio") == pytest.approx([1, 0.375])
    assert column(ran, "criteria", "ratio")[0] == pytest.approx(0.375)
    assert "every decision" in audit(data, f"{options} --favorable low").err


@pytest.mark.parametrize("twice", ["--threshold 0.5 --threshold=0.6", "--outcome a --outcome b"])
def test_one_value_is_one(fairdial, twice):
    ran = fairdial(f"audit loans.csv --sensitive race --score model_score {twice}")
    assert ran.status == 2
    assert "takes one value" in ran.err


def test_selected_means_favoured(audit):
    data = people(A=(1000, 10_000), B=(700, 10_000))
    data["risk"] = 0.8 - 0.6 * data["hired"]
    data["default"] = data.index % 2
    options = {"score": "risk", "outcome": "default", "threshold": 0.5, "favorable": "low"}
    line = " ".join(f"--{name} {value}" for name, value in options.items())
    ran = audit(data, f"{line} --fail-on demographic_parity --strict")
    assert ran.status == 1
    assert column(ran, "criteria", "ratio")[0] == pytest.approx(0.7)
    result = fd.audit(data, sensitive="group", **options)
    at = result.curves[result.curves["threshold"] == 0.5]
    assert at["selection_rate"].tolist() == pytest.approx([0.1, 0.07])
    assert at["selected"].tolist() == [1000, 700]
    assert result.by_group()["tpr"].tolist() == pytest.approx([0.9, 0.93])
    text = " ".join(str(result).split())
    assert "7.0% of those with group B and 10% of those with group A were selected" in text
    assert "(they scored under 0.5)" in text
    assert "93% of those with group B scored 0.5 or more" in text
    assert min(result.plot("scores").lines[0].get_ydata()) >= 0


def test_the_ratio_to_a_reference(audit):
    data = people(White=(700, 1000), Black=(600, 1000), Asian=(850, 1000))
    options = "--prediction hired --favorable 1 --reference White --fail-on"
    ran = audit(data, f"{options} four_fifths")
    assert ran.status == 1
    assert column(ran, "impact", "reference_ratio") == pytest.approx([85 / 70, 6 / 7, 1])
    assert any("stays at 0.8" in note for note in ran.result["notes"])
    assert audit(data, f"{options} impact_ratio").status == 0
    assert audit(data, f"{options} impact_ratio --min-ratio 0.9").status == 1
    rest = audit(data, "--prediction hired --favorable 1 --reference rest")
    assert column(rest, "impact", "reference_ratio")[1] == pytest.approx(1200 / 1550)
    near = people(A=(1000, 1000), B=(843, 1000))
    options = "--prediction hired --favorable 1 --min-ratio 0.9 --fail-on"
    assert [audit(near, f"{options} {x}").status for x in ("four_fifths", "impact_ratio")] == [0, 1]


@pytest.mark.parametrize(
    ("scale", "threshold"), [(100, "--threshold 0.5"), (1, "--threshold 50"), (0.1, "")]
)
def test_a_threshold_on_another_scale(audit, scale, threshold):
    data = people(A=(0, 1000), B=(0, 1000)).assign(score=np.linspace(0, scale, 2000))
    ran = audit(data, f"--score score {threshold} --fail-on demographic_parity")
    assert (ran.status, ran.result["criteria"]) == (2, [])
    assert f"from 0 to {scale}" in ran.result["notes"][0]
    if threshold:
        options = f"--score score {threshold} --favorable high --fail-on four_fifths"
        assert audit(data, options).status == 2
    assert audit(data, "--prediction hired --fail-on demographic_parity").status == 0


def test_unknown_is_no_group(audit):
    data = people(F=(50, 100), M=(50, 100), Unknown=(1, 1), **{"Prefer not to say": (2, 2)})
    options = "--prediction hired --favorable 1 --fail-on four_fifths"
    ran = audit(data, options)
    assert ran.status == 0
    assert column(ran, "impact", "count") == [100, 100, 3]
    assert any("taken as not known" in note for note in ran.result["notes"])
    assert audit(data, f"{options} --unknown=").status == 1
    assert audit(data, f"{options} --unknown Unknown").status == 1
    groups = pd.Series(["Other", "None", "NA", "Unknown tribe"])
    assert fd.s_correlation(range(4), groups).index.tolist() == sorted(groups)


def test_unknown_in_the_models(loans):
    X, y = loans.drop(columns=["repaid", "model_score"]), loans["repaid"]
    labelled, blank = (
        X.assign(race=X["race"].mask(X.index % 6 == 0, x)) for x in ("Refused", None)
    )
    for kind in (fd.FairRidgeClassifier, fd.BoundedCorrelationClassifier):
        scores = [kind(sensitive="race").fit(x, y).predict_proba(x) for x in (labelled, blank)]
        assert (scores[0] == scores[1]).all()
        own = kind(sensitive="race", unknown=[]).fit(labelled, y)
        assert not any("not known" in note for note in own.notes_)
    for unknown, expected in ((None, False), ([], True)):
        options = {"sensitive": "race", "outcome": y, "unknown": unknown}
        found = fd.tradeoff(labelled, methods="ridge", **options)
        assert ("Refused" in found.settings["steering"]["race"]) == expected
        assert ("Refused" in set(found.before.metrics["group"])) == expected
        assert (
            "Refused" in set(fd.find_proxies(labelled, **options).correlations["group"])
        ) == expected


def test_the_base_of_min_share_is_everyone(audit):
    data = people(A=(300, 685), B=(1, 15), Unknown=(100, 300))
    ran = audit(data, "--prediction hired --favorable 1 --min-share 0.02")
    assert column(ran, "impact", "excluded") == [False, True, True]


def test_each_pair_of_attributes(loans):
    names = ["race", "employment", "browser"]
    result = fd.audit(loans, sensitive=names, prediction="repaid", favorable="Yes")
    for pair in itertools.combinations(names, 2):
        own = fd.audit(loans, sensitive=list(pair), prediction="repaid", favorable="Yes").impact
        name = " × ".join(pair)
        tables = (x[x["attribute"] == name].reset_index(drop=True) for x in (result.impact, own))
        pd.testing.assert_frame_equal(*tables)
        assert f"By {name}" in result.to_html()


def test_a_published_table(audit):
    data = pd.DataFrame({"group": [*"ABC"], "applicants": [200, 100, 50], "selected": [120, 30, 0]})
    ran = audit(data, "--count applicants --selected selected --fail-on four_fifths")
    assert ran.status == 1
    assert column(ran, "impact", "ratio") == [1, 0.5, 0]
    assert "--selected" in audit(data, "--count applicants --prediction selected").err
    assert "from 0 to" in audit(data, "--count selected --selected applicants").err


def test_a_level_of_one_person_is_not_shown(loans):
    loans["name"] = [f"n{k}" if k < 400 else "withheld" for k in loans.index]
    table = fd.find_proxies(loans, sensitive="race").correlations
    assert set(table["level"][table["feature"] == "name"]) == {"withheld"}
    loans["name"] = [f"n{k}" for k in loans.index]
    assert "n7" not in fd.find_proxies(loans, sensitive="race", features=["name"]).to_html()


def test_a_page_hides_the_outcomes_of_a_tiny_group():
    data = people(Large=(300, 1000), Larger=(400, 2000), Tiny=(1, 3))
    data["ill"] = np.where(data["group"] == "Tiny", [1, 1, 0] * 1001, data.index % 10 == 0)
    result = fd.audit(data, sensitive="group", prediction="hired", outcome="ill", favorable=1)
    for page in (result.to_html(), result._repr_html_()):
        assert "66.7%" not in page
        assert "33.3%" in page
        assert "This page hides" in page
    assert "66.7%" in result.to_html(show_small=True)
    assert result.by_group()["base_rate"].iloc[2] == pytest.approx(2 / 3)


def test_too_many_groups_and_classes_are_refused():
    rows = np.arange(5000)
    with pytest.raises(fd.InputError, match="with 100 classes the limit is 100"):
        fd.audit(sensitive=(rows % 1000).astype(str), prediction=(rows % 100).astype(str))
    X = np.random.default_rng(0).normal(size=(300, 2100))
    with pytest.raises(fd.InputError, match="for 300 rows the limit is 2,000"):
        fd.DeweightedRidgeRegressor().fit(X, rows[:300] % 7)


CHOICES = [
    [
        *(f"--prediction {x}" for x in ("hired", "word", "word --positive in", "yes_or_blank")),
        *(f"--prediction hired --score {x}" for x in ("score", "late_score")),
        *(f"--score score {x}" for x in ("", "--threshold 0.5", "--threshold 50")),
        *(f"--score points {x}" for x in ("", "--threshold 0.5", "--threshold 50")),
        "--score score --direction lower",
        "--count one --selected hired",
    ],
    ["", "", "--outcome good", "--outcome late_good", "--outcome good --positive 0"],
    ["", *(f"--favorable {x}" for x in (1, 0, "in", "out", "high", "low"))],
    ["", "--reference A", "--reference B", "--reference rest"],
    ["", "--weight weight", "--given office", "--sensitive office", "--categorical hired"],
    ["", "--min-share 0.02", "--min-group-size 30", "--confidence 0.999", "--task regression"],
    [f"--fail-on {x}" for x in ("four_fifths", "impact_ratio", "demographic_parity")],
]


def test_no_options_let_a_gross_disparity_pass(fairdial):
    rng = np.random.default_rng(0)
    data = people(A=(400, 500), B=(100, 500))
    hired, n = data["hired"] == 1, len(data)
    data["score"] = 0.5 * hired + 0.49 * rng.random(n)
    data.assign(
        word=np.where(hired, "in", "out"),
        yes_or_blank=np.where(hired, "Yes", ""),
        points=100 * data["score"],
        late_score=data["score"].where(hired),
        good=rng.integers(2, size=n),
        late_good=np.where(hired, rng.integers(2, size=n), np.nan),
        weight=1 + rng.random(n),
        office=rng.choice(["north", "south"], n),
        one=1,
    ).to_csv("t.csv", index=False)
    statuses = []
    for _ in range(200):
        options = " ".join(rng.choice(each) for each in CHOICES)
        ran = fairdial(f"audit t.csv --sensitive group --json {options}")
        statuses.append(ran.status)
        if ran.status == 0:
            # A ratio to the group that is itself the worst off is asked for on purpose.
            worst = min(json.loads(ran.out)["impact"][:2], key=lambda row: row["rate"])
            assert "impact_ratio" in options, options
            assert f"--reference {worst['group']}" in options, options
        else:
            assert ran.err, options
    assert statuses.count(1) > 30


def test_rows_that_add_up_others_are_no_group(audit):
    data = pd.DataFrame({"group": ["All", "A", "B"], "n": [300, 200, 100], "k": [150, 120, 30]})
    assert column(audit(data, "--count n --selected k"), "impact", "count") == [200, 100]
    data.loc[0, "n"] = 400
    assert column(audit(data, "--count n --selected k"), "impact", "count") == [200, 400, 100]


def test_subtotals_of_a_pivot_table(audit):
    data = pd.DataFrame({"group": ["All applicants", "A", "A", "A Total", "B", "B Total"]})
    data = data.assign(n=[300, 150, 50, 200, 100, 100], k=[150, 100, 20, 120, 30, 30])
    assert column(audit(data, "--count n --selected k"), "impact", "count") == [200, 100]


def test_labels_written_once(audit):
    data = people(A=(60, 100), B=(30, 100))
    data["group"] = data["group"].mask(data["group"].duplicated())
    assert "each label once" in audit(data, "--prediction hired").err
    counts = pd.DataFrame({"group": ["A", None, "B", None], "n": 400, "k": [200, 200, 200, 10]})
    assert "each label once" in audit(counts, "--count n --selected k").err


def test_an_assumed_threshold_that_selects_next_to_nobody(audit):
    data = people(A=(2, 1000), B=(2, 1000))
    data["score"] = 0.1 + 0.8 * data["hired"]
    assert audit(data, "--score score --fail-on demographic_parity").status == 2
    assert audit(data, "--score score --threshold 0.5 --fail-on demographic_parity").status == 0
    assert "give 0.05" in audit(data, "--prediction hired --tolerance 5").err


def test_blanks_that_fall_on_one_group_pass_no_gate(audit):
    data = people(A=(250, 500), B=(50, 500)).assign(good=lambda x: x.index % 2)
    data["hired"] = data["hired"].mask(data.index >= 600)
    ran = audit(data, "--prediction hired --favorable 1 --fail-on four_fifths")
    assert (ran.status, column(ran, "impact", "ratio")) == (2, [1, 1])
    assert 'too many of "B" have no decision' in ran.err
    data = people(A=(50, 100), B=(50, 100), C=(50, 100))
    data["good"] = (data.index % 2).where(data["group"] != "C")
    options = "--prediction hired --outcome good --fail-on"
    assert audit(data, f"{options} equal_opportunity").status == 2
    assert audit(data, f"{options} demographic_parity").status == 0


def test_spellings_are_merged_in_a_frame_as_in_a_file(audit):
    data = people(White=(500, 1000), Black=(1, 35), **{"black ": (0, 30)})
    data["hired"] = np.where(data["hired"], np.where(data.index % 3, "Hired", "hired"), "Not")
    result = fd.audit(data, sensitive="group", prediction="hired", favorable="Hired")
    ran = audit(data, "--prediction hired --favorable Hired")
    assert result.to_dict()["impact"] == ran.result["impact"]
    assert result.impact["selected"].tolist() == [1, 500]


def test_a_name_with_an_equals_sign(fairdial):
    people(A=(5, 10)).assign(**{"Age >= 62": [0, 0, 0, 1, 1] * 2}).to_csv("t.csv", index=False)
    words = ["--sensitive", "Age >= 62", "--reference", "Age >= 62=1"]
    ran = fairdial("audit t.csv --prediction hired --json", *words)
    assert json.loads(ran.out)["settings"]["reference"] == {"Age >= 62": 1}
