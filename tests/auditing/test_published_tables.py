"""Tables that others have published, on every kind of frame."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fairdial as fd


def selections(rows, attributes=("group",)):
    """Counted decisions from rows of (*groups, selected, applicants)."""
    cells = [
        (*groups, decision, count)
        for *groups, selected, applicants in rows
        for decision, count in (("hired", selected), ("rejected", applicants - selected))
    ]
    return pd.DataFrame(cells, columns=[*attributes, "decision", "people"])


def impact(data, sensitive="group", **options):
    return fd.audit(
        data,
        sensitive=sensitive,
        prediction="decision",
        favorable="hired",
        count="people",
        **options,
    )


def test_propublica(table, frame):
    audit = fd.audit(
        frame(table("propublica.csv")),
        sensitive="race",
        outcome="two_year_recid",
        score="decile_score",
        threshold=5,
    )
    cells = ["tn", "fp", "fn", "tp"]
    assert audit.overall.set_index("metric")["value"][cells].tolist() == [2681, 1282, 1216, 2035]
    groups = audit.by_group(*cells, "fpr").loc["race"]
    assert groups.loc["African-American"].round(4).tolist() == [990, 805, 532, 1369, 0.4485]
    assert groups.loc["Caucasian"].round(4).tolist() == [1139, 349, 461, 505, 0.2345]
    assert not audit.passes("predictive_equality")


def test_berkeley(table, frame):
    audit = fd.audit(
        frame(table("berkeley.csv")),
        sensitive="gender",
        prediction="decision",
        positive="Admitted",
        count="applicants",
        given="department",
    )
    found = audit.disparities.set_index("metric")
    assert found["difference"]["selection_rate"] == pytest.approx(-0.14164543, abs=1e-8)
    assert found["difference"]["conditional_selection_rate"] == pytest.approx(0.018425196, abs=1e-9)
    assert found["p_value"]["conditional_selection_rate"] == pytest.approx(0.2169237, abs=1e-7)
    assert not audit.passes("demographic_parity")
    # Department A admitted 89 of 108 women, and 512 of 825 men.
    assert not audit.passes("conditional_parity")
    assert any('"department" is "A", "Female" is 20.3 points above' in x for x in audit.notes)
    flagged = audit.strata[audit.strata["disparity"]]
    assert flagged["stratum"].tolist() == ["A", "A"]
    assert_allclose(flagged["value"], [89 / 108, 512 / 825])
    assert "department is A" in " ".join(repr(audit).split())


def test_four_fifths_rule(frame):
    audit = impact(
        frame(selections([("a", 60, 100), ("b", 45, 100), ("c", 48, 100), ("d", 51, 100)]))
    )
    assert_allclose(audit.impact["ratio"], [1, 0.75, 0.8, 0.85])
    assert audit.impact["below_four_fifths"].tolist() == [False, True, False, False]
    assert not audit.passes("four_fifths")


def test_four_fifths_tests(frame):
    row = impact(frame(selections([("a", 48, 80), ("b", 12, 40)]))).impact.iloc[1]
    assert row["ratio"] == pytest.approx(0.5)
    assert row["z"] == pytest.approx(3.0984, abs=5e-5)
    assert row["p_value"] == pytest.approx(0.003409, abs=5e-7)


LOCAL_LAW_144 = [
    ("Hispanic", "Male", 90, 205, 0.841),
    ("Hispanic", "Female", 82, 190, 0.827),
    ("White", "Male", 215, 412, 1.0),
    ("White", "Female", 197, 385, 0.981),
    ("Black", "Male", 95, 226, 0.806),
    ("Black", "Female", 75, 164, 0.876),
    ("Pacific Islander", "Male", 37, 87, 0.815),
    ("Pacific Islander", "Female", 15, 32, 0.898),
    ("Asian", "Male", 167, 321, 0.997),
    ("Asian", "Female", 135, 295, 0.877),
    ("Native American", "Male", 11, 24, 0.878),
    ("Native American", "Female", 7, 17, 0.789),
    ("Two or more", "Male", 52, 115, 0.866),
    ("Two or more", "Female", 44, 98, 0.860),
]


def test_local_law_144(frame):
    rows = [row[:4] for row in LOCAL_LAW_144] + [("Decline to state", "Male", 0, 0)]
    found = impact(frame(selections(rows, ("race", "sex"))), ["race", "sex"]).impact.set_index(
        "group"
    )
    for race, sex, selected, applicants, ratio in LOCAL_LAW_144:
        row = found.loc[f"{race} × {sex}"]
        assert (row["selected"], row["count"], round(row["ratio"], 3)) == (
            selected,
            applicants,
            ratio,
        )
    by_sex = found.loc[["Male", "Female"], ["selected", "count", "ratio"]].round(3)
    assert by_sex.to_numpy().tolist() == [[667, 1390, 1], [555, 1181, 0.979]]


def test_local_law_144_leaves_out_small_and_unknown_groups(frame):
    rows = [row[:4] for row in LOCAL_LAW_144] + [("Decline to state", "Male", 240, 250)]
    data = frame(selections(rows, ("race", "sex")))
    found = impact(data, ["race", "sex"], unknown="Decline to state", min_share=0.02).impact
    both = found[found["attribute"] == "race × sex"].set_index("group")
    assert set(both.index[both["excluded"]]) == {
        "(missing)",
        "Native American × Male",
        "Native American × Female",
        "Pacific Islander × Female",
    }
    assert both.loc["(missing)", ["count", "rate"]].tolist() == [250, 0.96]
    assert both["ratio"]["White × Male"] == 1
    assert both["ratio"].isna().equals(both["excluded"])


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize(("favorable", "selected"), [("high", [0, 2]), ("low", [2, 0])])
def test_scoring_rate_is_strictly_beyond_the_median(favorable, selected, direction):
    audit = fd.audit(
        sensitive=list("aaabbb"), score=[1, 2, 5, 5, 8, 9], favorable=favorable, direction=direction
    )
    assert audit.impact["selected"].tolist() == selected
    assert audit.settings["median"] == 5
