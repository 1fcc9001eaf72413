"""Models against each other, on the same people."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairdial as fd
from fairdial.report.reported import summarise
from fairdial.report.tables import write_tables
from simulations import explaining

ROLES = {"sensitive": "group", "outcome": "outcome"}


@pytest.fixture(scope="module")
def scored():
    return explaining.scored(np.random.default_rng(0), 2000)


def figures(result, metric, group=1):
    rows = result.differences
    return rows[(rows["metric"] == metric) & (rows["group"] == group)].iloc[0]


@pytest.mark.parametrize(
    "more", [{}, {"weight": "new", "person": np.arange(2000) // 4}, {"outcome": "new"}]
)
def test_a_model_compared_with_itself_differs_by_0(scored, more):
    found = fd.compare(scored, **ROLES | more, scores={"a": "old", "b": "old"}).differences
    assert (found["difference"] == 0).all()
    assert ((found["low"] <= 0) & (found["high"] >= 0)).all()


def test_differences_are_those_of_the_audits(scored):
    table = scored.assign(outcome=scored["outcome"].astype(float).mask(scored.index % 7 == 0))
    result = fd.compare(table, **ROLES, scores=["old", "new"], favorable=0)
    before, after = (fd.audit(table, **ROLES, score=x, favorable=0) for x in ("old", "new"))
    assert result.audits["new"].metrics.equals(after.metrics)
    rows = result.differences.merge(after.metrics, on=["group", "metric"])
    assert len(rows) > 20
    assert_allclose(rows["after"], rows["value"])
    gaps = result.differences[result.differences["against"].notna()]
    assert_allclose(gaps["before"], before.criteria["gap"])
    own = table[table["group"] == 1]
    assert (
        figures(result, "gained")["difference"] == ((own["new"] < 0.5) & (own["old"] >= 0.5)).sum()
    )


def test_rates_take_newcombes_paired_interval():
    """Method 10 of Newcombe (1998), from its definition: Wilson's limits, and a corrected phi."""
    both, first, second, neither = 36, 12, 2, 10
    old, new = (np.repeat(x, [both, first, second, neither]) for x in ([1, 0, 1, 0], [1, 1, 0, 0]))
    row = figures(
        fd.compare(sensitive=np.ones(60, int), predictions={"a": old, "b": new}), "selection_rate"
    )
    (p, (p_low, p_high)), (q, (q_low, q_high)) = (
        (x.mean(), stats.binomtest(x.sum(), 60).proportion_ci(method="wilson")) for x in (new, old)
    )
    phi = (both * neither - first * second - 30) / (3600 * np.sqrt(p * (1 - p) * q * (1 - q)))
    reaches = [
        np.sqrt(x * x - 2 * phi * x * y + y * y)
        for x, y in ((p - p_low, q_high - q), (p_high - p, q - q_low))
    ]
    assert_allclose([row["low"], row["high"]], [p - q - reaches[0], p - q + reaches[1]])


def test_means_take_the_paired_t_interval(scored):
    own = scored[scored["group"] == 1]
    row = figures(fd.compare(scored, **ROLES, scores=["old", "new"]), "brier")
    expected = stats.ttest_rel(*((own[x] - own["outcome"]) ** 2 for x in ("new", "old")))
    assert_allclose([row["low"], row["high"]], expected.confidence_interval())


def test_squared_scores_are_no_improvement(scored):
    table = scored.assign(new=scored["old"] ** 2)
    assert "very different shares" in fd.compare(table, **ROLES, scores=["old", "new"]).notes[0]
    for cut in ({"selection_rate": 0.3}, {"threshold": {"old": 0.5, "new": 0.25}}):
        result = fd.compare(table, **ROLES, scores=["old", "new"], **cut)
        assert figures(result, "selection_rate")["difference"] == 0
        assert all(note.level != "warning" for note in result.notes)
    turned = fd.compare(
        table,
        **ROLES,
        scores=["old", "new"],
        selection_rate=0.3,
        favorable="low",
        direction="lower",
    )
    assert figures(turned, "selection_rate", "(everyone)")["after"] == pytest.approx(0.3)


def test_only_rows_that_every_model_scored_count(scored):
    table = scored.assign(
        new=scored["new"].mask(scored.index < 100), old=scored["old"].mask(scored.index > 1949)
    )
    found, exact = (fd.compare(x, **ROLES, scores=["old", "new"]) for x in (table, table.dropna()))
    pd.testing.assert_frame_equal(found.differences, exact.differences)
    assert any("150 rows that not every model scored" in note for note in found.notes)


def test_a_gap_that_reverses_or_moves_to_another_pair_is_not_called_better():
    group, u = np.repeat(list("abc"), 1000), np.tile(np.linspace(0, 1, 1000), 3)
    rates = {"old": [0.6, 0.4, 0.5], "reversed": [0.42, 0.58, 0.5], "moved": [0.5, 0.5, 0.1]}
    rates["overshot"] = [0.3, 0.6, 0.5]
    decided = {name: u < np.repeat(own, 1000) for name, own in rates.items()}
    for name, word in (
        ("reversed", "Reversed beyond chance"),
        ("overshot", "(from 20.0 points to 30.0 points the other way)"),
        ("moved", "sensitive c in the share selected (from 10.0 points to 40.0 points)"),
    ):
        text = " ".join(
            repr(
                fd.compare(sensitive=group, predictions={x: decided[x] for x in ("old", name)})
            ).split()
        )
        assert word in text
        assert "Better beyond" not in text


def test_tables_hold_each_models_audit(scored, tmp_path):
    write_tables(fd.compare(scored, **ROLES, scores=["old", "new"]), tmp_path)
    assert set(pd.read_csv(tmp_path / "audits_criteria.csv")["model"]) == {"old", "new"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": ["old"]}, "Name from 2"),
        ({"scores": ["old", "new"], "threshold": {"old": 0.5}}, "one for each"),
        ({"scores": ["old", "new"], "threshold": 0.5, "selection_rate": 0.5}, "in place of"),
        ({"predictions": ["old", "new"]}, 'Of the model "old".*holds scores'),
    ],
)
def test_what_cannot_be_compared_is_refused(scored, arguments, message):
    with pytest.raises(fd.InputError, match=message):
        fd.compare(scored, **ROLES, **arguments)


def test_the_searchs_changes_are_compares():
    loans, later = (fd.datasets.make_loans(3000, random_state=seed) for seed in (0, 1))
    roles = {"sensitive": "race", "outcome": "repaid"}
    features = ["income", "age"]
    baseline = make_pipeline(StandardScaler(), LogisticRegression())
    baseline.fit(loans[features], loans["repaid"])
    limit = {"criterion": "demographic_parity", "limit": 0.15}
    found = fd.tradeoff(
        loans, test=later, **roles, **limit, features=features, estimator=FrozenEstimator(baseline)
    )
    scores = {
        "before": baseline.predict_proba(later[features])[:, 1],
        "after": found.model.predict_proba(later)[:, 1],
    }
    assert np.ptp(scores["before"] - scores["after"]) > 0.01
    cuts = {"before": found.before.settings["threshold"], "after": found.model.threshold_}
    exact = fd.compare(later, **roles, scores=scores, threshold=cuts).differences
    pd.testing.assert_frame_equal(found.changes, exact, atol=1e-6)


def test_models_of_equal_merit_are_rarely_called_better_or_worse():
    rng, called = np.random.default_rng(0), 0
    for _ in range(60):
        merit, group = rng.normal(size=600), rng.integers(2, size=600)
        scores = {x: 1 / (1 + np.exp(group - merit - rng.normal(size=600))) for x in "ab"}
        outcome = merit - group + rng.normal(size=600) > 0
        found = fd.compare(sensitive=group, outcome=outcome, scores=scores)
        called += "cannot tell" not in summarise(found, 5).sentences[0]
    assert called <= 5


def _two_large_groups_and_two_tiny(seed=0):
    rng = np.random.default_rng(seed)
    group = np.repeat(list("abcd"), [3000, 3000, 6, 6])
    merit = rng.normal(size=len(group)) + 9 * (group == "c") - 9 * (group == "d")
    return group, merit, merit + rng.normal(size=len(group)) > 0


def test_tiny_groups_do_not_hide_a_gap_that_widens_between_large_ones():
    group, merit, _ = _two_large_groups_and_two_tiny()
    models = {"old": merit > 0, "new": merit - 0.5 * (group == "b") > 0}
    found = fd.compare(sensitive=group, predictions=models)
    first, second = found.differences.query("metric == 'demographic_parity'").itertuples()
    assert (first.group, first.against, second.group, second.against) == tuple("cdab")
    assert second.after == pytest.approx(
        models["new"][group == "a"].mean() - models["new"][group == "b"].mean()
    )
    assert summarise(found, 5).sentences[0].startswith("new is worse than old")


def test_a_gap_from_nothing_is_worse_whichever_way_it_points():
    group = np.repeat(["a", "b"], 500)
    for favoured in "ab":
        models = {"old": np.arange(1000) % 2 == 0, "new": group == favoured}
        sentences = summarise(fd.compare(sensitive=group, predictions=models), 5).sentences
        assert sentences[1].startswith("Worse beyond chance")


@pytest.mark.parametrize("threshold", [-99, 99])
def test_an_old_model_cut_off_its_scale_gets_a_warning(threshold):
    group, merit, outcome = _two_large_groups_and_two_tiny()
    cuts = {"old": threshold, "new": 0}
    found = fd.compare(
        sensitive=group, outcome=outcome, scores={"old": merit, "new": merit}, threshold=cuts
    )
    assert "give threshold= on that scale" in " ".join(str(found).split())
    assert "<h1>" in found.to_html()
