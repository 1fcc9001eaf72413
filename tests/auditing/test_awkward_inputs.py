import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fairdial as fd

TABLES = ("overall", "metrics", "disparities", "criteria", "impact", "curves", "calibration")


@pytest.fixture
def people():
    rng, n = np.random.default_rng(0), 400
    score = rng.random(n).round(2)
    return pd.DataFrame(
        {
            "s": rng.choice(list("abc"), n, p=[0.5, 0.3, 0.2]),
            "y": (rng.random(n) < score).astype(int),
            "score": score,
            "d": (score >= 0.5).astype(int),
            "z": rng.integers(3, size=n),
        }
    )


def run(data, **options):
    return fd.audit(data, **{"sensitive": "s", "outcome": "y", "score": "score"} | options)


def assert_same(first, second, skip=()):
    for name in set(TABLES) - set(skip):
        assert_frame_equal(
            getattr(first, name), getattr(second, name), rtol=1e-9, atol=1e-12, obj=name
        )


def findings(audit):
    return audit.criteria.set_index("criterion")["finding"]


@pytest.mark.parametrize(
    "column",
    [
        list,
        lambda v: np.array(v, object),
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda v: pa.chunked_array([v]),
    ],
)
def test_a_missing_group_is_shown_but_never_compared(column):
    audit = fd.audit(
        sensitive=column(["a", "a", None, None, None, "b"]), prediction=[1, 0, 1, 1, 1, 0]
    )
    assert audit.by_group("count")["count"].droplevel(0).to_dict() == {
        "a": 2,
        "b": 1,
        "(missing)": 3,
    }
    assert audit.disparities[["group", "reference"]].to_numpy().tolist() == [["b", "a"]]
    assert audit.criteria["gap"].item() == 0.5


def test_a_figure_uses_the_rows_that_have_what_it_needs(people, frame):
    holed = people.astype({"y": float})
    a, b = people.index[people["s"] == "a"], people.index[people["s"] == "b"]
    holed.loc[a[:2], "y"], holed.loc[b[:3], "score"] = np.nan, np.nan
    audit = run(frame(holed))
    plain = ["count", "selection_rate", "s_correlation", "smd"]
    figures, complete = audit.by_group(), run(holed.dropna()).by_group()
    assert figures.drop(columns=plain).equals(complete.drop(columns=plain))
    assert figures[plain].equals(run(people.drop(b[:3])).by_group(*plain))
    for rows in ('2 of "a"', '3 of "b"'):
        assert any(rows in note for note in audit.notes)


def test_a_group_without_positives_blocks_within_tolerance():
    cells = pd.DataFrame(
        {"s": list("aabbc"), "y": [1, 1, 1, 1, 0], "d": [1, 0, 1, 0, 0], "n": 10**5}
    )
    options = {"sensitive": "s", "outcome": "y", "prediction": "d", "count": "n"}
    assert findings(fd.audit(cells[:4], **options))["equal_opportunity"] == "within tolerance"
    audit = fd.audit(cells, **options)
    assert np.isnan(audit.by_group("recall")["tpr"]["s", "c"])
    assert findings(audit)["equal_opportunity"] == "inconclusive"
    assert audit.passes("equal_opportunity")
    assert not audit.passes("equal_opportunity", strict=True)
    assert any("equal opportunity" in note and '"c"' in note for note in audit.notes)


def test_every_decision_negative(people):
    audit = run(people.assign(d=0), score=None, prediction="d", favorable=1)
    assert (audit.by_group("selection_rate") == 0).all(axis=None)
    assert audit.disparities.query("metric == 'selection_rate'")["ratio"].isna().all()
    assert audit.impact["ratio"].isna().all()
    assert json.loads(json.dumps(audit.to_dict(), allow_nan=False))["impact"][0]["ratio"] is None
    with pytest.raises(fd.InputError, match="cannot be computed"):
        audit.passes("four_fifths")


def test_one_row_one_group_no_rows(people):
    assert run(people[:1]).by_group("selection_rate").iloc[0, 0] == people["d"][0]
    audit = run(people.assign(s="a"), reference="rest", given="z")
    assert audit.disparities.empty
    assert any("nothing can be compared" in note for note in audit.notes)
    with pytest.raises(fd.InputError, match="cannot be computed"):
        audit.passes("demographic_parity")
    with pytest.raises(fd.InputError, match="no rows"):
        run(people[:0])


@pytest.mark.parametrize(
    ("labels", "listed"), [(["bad", "good"], '"bad", "good"'), ([1, 2], "1, 2")]
)
def test_ambiguous_labels_are_listed(people, labels, listed):
    with pytest.raises(fd.InputError, match=f"{listed}.*positive="):
        run(people.assign(y=np.array(labels)[people["y"]]))


def test_swapping_positive_trades_tpr_and_tnr(people):
    one, zero = (run(people, score=None, prediction="d", positive=p).by_group() for p in (1, 0))
    assert one["tpr"].tolist() == zero["tnr"].tolist()
    assert one["tnr"].tolist() == zero["tpr"].tolist()


@pytest.mark.parametrize("kind", [int, bool, float])
def test_yes_and_no_match_other_truth_values(people, kind):
    spelt = people.assign(y=np.array(["No", "Yes"])[people["y"]], d=people["d"].astype(kind))
    assert_same(run(spelt, score=None, prediction="d"), run(people, score=None, prediction="d"))


@pytest.mark.parametrize("decisions", [[0, 1], ["bad", "fine"], ["no", "yes"]])
def test_other_mismatched_labels_are_refused(people, decisions):
    data = people.assign(
        y=np.array(["bad", "good"])[people["y"]], d=np.array(decisions)[people["d"]]
    )
    with pytest.raises(fd.InputError, match="same labels"):
        run(data, score=None, prediction="d", positive="good")


def test_probabilities_as_prediction_point_to_score(people):
    with pytest.raises(fd.InputError, match="score="):
        run(people, score=None, prediction="score")


def test_scores_outside_the_unit_interval_are_never_cut_by_default(people):
    audit = run(people.assign(score=300 + 550 * people["score"]))
    assert set(audit.metrics["metric"]) == {"count", "base_rate", "auc", "s_correlation", "smd"}
    assert any("need a threshold" in note for note in audit.notes)
    with pytest.raises(fd.InputError, match="threshold="):
        audit.passes("demographic_parity")


def test_a_reversed_score_gets_a_prominent_note(people):
    assert run(people, positive=0).notes[0].startswith("Warning: the AUC")


def test_a_small_gap_can_be_a_disparity_by_its_ratio():
    audit = fd.audit(
        sensitive=list("aabb"), prediction=[1, 0, 1, 0], count=[40_000, 960_000, 20_000, 980_000]
    )
    assert audit.criteria["high"].item() < 0.05
    assert findings(audit)["demographic_parity"] == "disparity"


def test_direction_lower_is_the_negated_score(people):
    lower = run(people, direction="lower", threshold=0.3)
    negated = run(people.assign(score=-people["score"]), threshold=-0.3)
    assert_same(lower, negated, skip=["curves"])
    assert_frame_equal(lower.curves, negated.curves.assign(threshold=-negated.curves["threshold"]))


def test_unknown_labels_are_missing(people):
    declined = people.assign(s=people["s"].replace("c", "Decline to state"))
    audit = run(declined, unknown=["decline to state"], favorable=1)
    assert_same(audit, run(people.assign(s=people["s"].replace("c", None)), favorable=1))


def test_opposite_gaps_do_not_cancel():
    count = [70, 30, 20, 80, 50, 50, 40, 60]
    audit = fd.audit(
        sensitive=list("aaaabbbb"), outcome=[1, 1, 0, 0] * 2, prediction=[1, 0] * 4, count=count
    )
    assert audit.criteria.set_index("criterion")["gap"]["equalized_odds"] == pytest.approx(0.2)


def test_series_in_different_orders_are_never_paired_by_position(people):
    with pytest.raises(fd.InputError, match="another order"):
        fd.audit(sensitive=people["s"], prediction=people["d"][::-1])
    with pytest.raises(fd.InputError, match="another order"):
        run(people, score=people["score"][::-1])


def test_row_order_index_and_integer_names_do_not_matter(people):
    expected = run(people, given="z", favorable="high")
    shuffled = people.sample(frac=1, random_state=0)
    assert_same(run(shuffled, given="z", favorable="high"), expected)
    assert_same(run(shuffled.set_axis([7] * len(people)), given="z", favorable="high"), expected)
    numbered = fd.audit(
        people.set_axis([4, 3, 2, 1, 0], axis=1), sensitive=4, outcome=3, score=2, given=0
    )
    assert numbered.metrics["value"].equals(expected.metrics["value"])


def test_renamed_levels_keep_their_figures(people):
    renamed = run(people.assign(s=people["s"].map({"a": "z", "b": "y", "c": "x"})))
    np.testing.assert_allclose(renamed.by_group()[::-1], run(people).by_group())
    restored = renamed.criteria.replace({"z": "a", "y": "b", "x": "c"})
    assert_frame_equal(restored, run(people).criteria)


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        ([7, 0, 2, 7], [0, 2, 7]),
        ([True, False, True, True], [False, True]),
        (pd.cut([1, 25, 2, 3], [0, 10, 20, 30]), [pd.Interval(0, 10), pd.Interval(20, 30)]),
        (pd.Categorical(list("baab"), list("cba")), ["b", "a"]),
    ],
)
def test_groups_keep_their_labels(values, groups):
    found = fd.audit(sensitive=values, prediction=[1, 0, 1, 0]).metrics.query("metric == 'count'")
    assert [(type(g), g) for g in found["group"]] == [(type(g), g) for g in groups]


@pytest.mark.parametrize("gap", [" ", " × "])
def test_intersections_do_not_collide(gap):
    audit = fd.audit(sensitive={"x": [f"a{gap}b", "a"], "y": ["c", f"b{gap}c"]}, prediction=[1, 0])
    assert audit.metrics.query("attribute == 'x × y'")["group"].nunique() == 2


@pytest.mark.parametrize(
    "options",
    [
        {"given": "z", "favorable": "high"},
        {"outcome": "z", "task": "regression"},
        {"sensitive": "score"},
    ],
)
def test_counts_repeat_rows_and_weights_have_no_scale(people, options):
    times = np.random.default_rng(1).integers(4, size=len(people))
    assert_same(
        run(people, count=times, **options), run(people.loc[people.index.repeat(times)], **options)
    )
    assert_same(
        run(people, weight=times * 1000.0, **options), run(people, weight=times / 7, **options)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitive": "ss"}, 'sensitive="ss" is not a column. Did you mean "s"'),
        ({"weight": np.r_[-1, np.ones(399)]}, "-1.0 in row 1 .* not a weight"),
        ({"count": np.full(400, 0.5)}, "not a count"),
        ({"score": np.r_[np.zeros(399), np.inf]}, "row 400"),
        ({"score": "s"}, "is not a number"),
        ({"score": [0.5] * 3}, "has 3 values"),
        ({"score": None}, "nothing to audit"),
        ({"reference": "q"}, "not a group"),
        ({"favorable": "best"}, "not one of"),
        ({"positive": "maybe"}, "does not occur"),
        ({"direction": "up"}, "higher"),
        ({"confidence": 95}, "from 0.5"),
        ({"outcome": np.arange(400).astype(str), "positive": "1"}, "limit is 100"),
    ],
)
def test_bad_input_is_named(people, options, message):
    with pytest.raises(fd.InputError, match=message):
        run(people, **options)


def test_group_limits():
    codes, decisions = np.arange(2000), np.arange(2000) % 2
    with pytest.raises(fd.InputError, match="limit is 1,000"):
        fd.audit(sensitive=codes.astype(str), prediction=decisions)
    audit = fd.audit(
        sensitive={"a": (codes % 40).astype(str), "b": (codes // 40).astype(str)},
        prediction=decisions,
    )
    assert set(audit.criteria["attribute"]) == {"a", "b"}
    assert any("intersection" in note and "skipped" in note for note in audit.notes)


def test_min_group_size_keeps_rates_but_not_gaps(people):
    audit = run(people, min_group_size=100)
    assert_frame_equal(audit.metrics, run(people).metrics)
    assert_frame_equal(audit.criteria, run(people[people["s"] != "c"]).criteria)
    assert any('under 100 rows: "c"' in note for note in audit.notes)


def test_an_audit_can_be_pickled(people):
    assert_same(pickle.loads(pickle.dumps(run(people))), run(people))


ROW = st.tuples(
    st.sampled_from(["a", "b", "c", None]),
    st.booleans(),
    st.sampled_from([0, 0.2, 0.5, 1]),
    st.integers(0, 2),
    st.sampled_from([0.5, 1, 30]),
)


@given(
    st.lists(ROW, min_size=1, max_size=25),
    st.sampled_from([None, "rest"]),
    st.sampled_from([None, "w"]),
    st.booleans(),
)
def test_intervals_hold_their_figures_on_any_small_table(rows, reference, weight, numeric):
    data = pd.DataFrame(rows, columns=["s", "y", "score", "z", "w"])
    options = {"task": "regression"} if numeric else {}
    audit = run(data, reference=reference, weight=weight, given="z", favorable="low", **options)
    json.dumps(audit.to_dict(), allow_nan=False)
    for table, value, low, high in [
        (audit.metrics, "value", "low", "high"),
        (audit.disparities, "difference", "difference_low", "difference_high"),
        (audit.disparities, "ratio", "ratio_low", "ratio_high"),
        (audit.criteria, "gap", "low", "high"),
        (audit.criteria, "ratio", "ratio_low", "ratio_high"),
    ]:
        assert not ((table[low] > table[value] + 1e-9) | (table[high] < table[value] - 1e-9)).any()
    assert not (audit.disparities["p_value"] > 1).any()


def test_nobody_got_the_favourable_label():
    audit = fd.audit(sensitive=list("ab"), prediction=["rejected"] * 2, favorable="hired")
    assert audit.impact["rate"].tolist() == [0, 0]
    assert audit.notes[0].startswith('Warning: every row is "rejected"')


def test_a_side_of_the_scores_is_not_read_off_separate_decisions():
    audit = fd.audit(
        sensitive=list("aabb"), prediction=[0, 0, 1, 1], score=[9, 8, 2, 1], favorable="high"
    )
    assert audit.impact["rate"].tolist() == [1, 0]
