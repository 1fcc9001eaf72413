"""The audit against other libraries, on generated data and every kind of frame."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats import proportion
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import CompareMeans

import fairdial as fd


@pytest.fixture(params=[0, 1])
def people(request):
    rng, n = np.random.default_rng(request.param), 900
    group = rng.choice(list("abcd"), n, p=[0.5, 0.3, 0.17, 0.03])
    signal = rng.normal(size=n) + 0.5 * (group == "b")
    score = (1 / (1 + np.exp(-signal))).round(2)
    return pd.DataFrame(
        {
            "group": group,
            "outcome": (signal + rng.normal(size=n) > 0).astype(int),
            "score": score,
            "decision": (score >= 0.5).astype(int),
            "amount": 50 + 5 * signal + rng.normal(size=n),
            "estimate": 50 + 4 * signal,
            "kind": np.array(list("xyz"))[np.digitize(signal + rng.normal(size=n), [-0.5, 0.5])],
            "guess": np.array(list("xyz"))[np.digitize(signal, [-0.5, 0.5])],
            "stratum": rng.integers(4, size=n),
            "weight": rng.uniform(0.2, 3, n),
        }
    )


@pytest.fixture(params=[None, "weight"])
def weight(request):
    return request.param


def by_group(people, weight, metric, actual, predicted):
    return [
        metric(part[actual], part[predicted], sample_weight=weight and part[weight])
        for _, part in people.groupby("group")
    ]


def binary(data, **options):
    return fd.audit(data, sensitive="group", outcome="outcome", score="score", **options)


def test_binary_metrics(people, weight, frame):
    found = binary(frame(people), weight=weight).by_group()
    peers = {
        "selection_rate": fairlearn.selection_rate,
        "tpr": fairlearn.true_positive_rate,
        "fpr": fairlearn.false_positive_rate,
        "fnr": fairlearn.false_negative_rate,
        "tnr": fairlearn.true_negative_rate,
        "precision": sk.precision_score,
        "npv": partial(sk.precision_score, pos_label=0),
        "f1": sk.f1_score,
        "mcc": sk.matthews_corrcoef,
        "error_rate": sk.zero_one_loss,
    }
    for name, metric in peers.items():
        assert_allclose(
            found[name], by_group(people, weight, metric, "outcome", "decision"), err_msg=name
        )
    for name, metric in {"auc": sk.roc_auc_score, "brier": sk.brier_score_loss}.items():
        assert_allclose(found[name], by_group(people, weight, metric, "outcome", "score"))


def test_gaps(people, weight, frame):
    criteria = binary(frame(people), weight=weight).criteria.set_index("criterion")
    arguments = {"sensitive_features": people["group"], "sample_weight": weight and people[weight]}
    for name in ("demographic_parity", "equal_opportunity", "equalized_odds"):
        for ours, theirs in (("gap", "difference"), ("ratio", "ratio")):
            expected = getattr(fairlearn, f"{name}_{theirs}")(
                people["outcome"], people["decision"], **arguments
            )
            assert criteria[ours][name] == pytest.approx(expected)


def test_regression_metrics(people, weight, frame):
    audit = fd.audit(
        frame(people), sensitive="group", outcome="amount", prediction="estimate", weight=weight
    )
    peers = {
        "mae": sk.mean_absolute_error,
        "mse": sk.mean_squared_error,
        "mean_prediction": fairlearn.mean_prediction,
    }
    for name, metric in peers.items():
        assert_allclose(
            audit.by_group(name)[name], by_group(people, weight, metric, "amount", "estimate")
        )


def test_multiclass_metrics(people, weight, frame):
    audit = fd.audit(
        frame(people), sensitive="group", outcome="kind", prediction="guess", weight=weight
    )
    rows = audit.metrics
    for label in "xyz":
        recall = partial(sk.recall_score, labels=[label], average="macro")
        found = rows[(rows["metric"] == "tpr") & (rows["label"] == label)]["value"]
        assert_allclose(found, by_group(people, weight, recall, "kind", "guess"))
    errors = by_group(people, weight, sk.zero_one_loss, "kind", "guess")
    assert_allclose(rows[(rows["metric"] == "error_rate") & rows["label"].isna()]["value"], errors)
    gaps = audit.criteria.set_index("criterion")["gap"]
    assert gaps["error_parity"] == pytest.approx(np.ptp(errors))
    assert gaps["equal_opportunity"] == pytest.approx(
        rows.query("metric == 'tpr'").groupby("label")["value"].agg(np.ptp).max()
    )


def test_rate_intervals_and_tests(people, weight, frame):
    audit = binary(frame(people), weight=weight)
    people["w"] = people[weight] if weight else 1.0
    parts = [part for _, part in people.groupby("group")]
    sizes = np.array([part["w"].sum() ** 2 / (part["w"] ** 2).sum() for part in parts])
    hits = sizes * [np.average(part["decision"], weights=part["w"]) for part in parts]
    rates = audit.metrics.query("metric == 'selection_rate'")
    assert_allclose(
        rates[["low", "high"]].T, proportion.proportion_confint(hits, sizes, method="wilson")
    )

    found = audit.disparities.query("metric == 'selection_rate'")
    pairs = [(hits[g], sizes[g], hits[0], sizes[0]) for g in (1, 2, 3)]
    newcombe = [proportion.confint_proportions_2indep(*pair, method="newcomb") for pair in pairs]
    assert_allclose(found[["difference_low", "difference_high"]], newcombe)
    raw = [proportion.proportions_ztest([a, b], [n, m])[1] for a, n, b, m in pairs]
    assert_allclose(found["p_value"], multipletests(raw, method="holm")[1])


@pytest.mark.parametrize(
    "cells", [(1, 9, 40, 60), (0, 6, 3, 500), (4, 4, 4, 4), (3, 20_000, 0, 900)]
)
def test_small_expected_counts_take_fishers_test(cells):
    audit = fd.audit(sensitive=list("aabb"), prediction=[1, 0, 1, 0], count=cells)
    expected = stats.fisher_exact(np.reshape(cells, (2, 2))).pvalue
    assert audit.disparities["p_value"].item() == pytest.approx(expected)


def test_welch(people, frame):
    audit = fd.audit(frame(people[people["group"] < "c"]), sensitive="group", prediction="estimate")
    a, b = (people["estimate"][people["group"] == g] for g in "ab")
    found, peer = audit.disparities.set_index("metric"), CompareMeans.from_data(b, a)
    limits = found.loc["mean_prediction", ["difference_low", "difference_high"]].tolist()
    assert_allclose(limits, peer.tconfint_diff(usevar="unequal"))
    assert found["p_value"]["mean_prediction"] == pytest.approx(peer.ttest_ind(usevar="unequal")[1])
    assert found["difference"]["smd"] == pytest.approx(
        (b.mean() - a.mean()) / pd.concat([a, b]).std()
    )


def test_mantel_haenszel(people, frame):
    two = people[people["group"] < "c"]
    audit = binary(frame(two), given="stratum")
    found = audit.disparities.set_index("metric").loc["conditional_selection_rate"]
    tables = [
        pd.crosstab(p["group"], p["decision"]).to_numpy()[::-1, ::-1]
        for _, p in two.groupby("stratum")
    ]
    peer = StratifiedTable(tables)
    assert found["ratio"] == pytest.approx(peer.riskratio_pooled)
    assert found["p_value"] == pytest.approx(peer.test_null_odds().pvalue)


def test_a_numeric_confounder_explains_a_gap():
    rng = np.random.default_rng(0)
    merit = rng.normal(size=200_000)
    group = rng.random(len(merit)) < 1 / (1 + np.exp(-merit))
    decision = rng.random(len(merit)) < 1 / (1 + np.exp(-merit))
    audit = fd.audit(sensitive=group, prediction=decision, given=merit)
    findings = audit.criteria.set_index("criterion")["finding"].to_dict()
    assert findings == {"demographic_parity": "disparity", "conditional_parity": "within tolerance"}


def test_rest_is_everyone_else(people, weight, frame):
    found = binary(frame(people), reference="rest", weight=weight, given="stratum").disparities
    pair = binary(
        people.assign(group=people["group"] == "b"), reference=False, weight=weight, given="stratum"
    )
    numbers = [
        "difference",
        "difference_low",
        "difference_high",
        "ratio",
        "ratio_low",
        "ratio_high",
    ]
    assert_allclose(found[found["group"] == "b"][numbers], pair.disparities[numbers])


def test_roc_and_calibration(people, weight, frame):
    from sklearn.calibration import calibration_curve

    audit = binary(frame(people), weight=weight)
    part, curve = people[people["group"] == "b"], audit.curves.query("group == 'b'")
    fpr, tpr, cuts = sk.roc_curve(
        part["outcome"], part["score"], sample_weight=weight and part[weight]
    )
    assert_allclose(
        curve.set_index("threshold").loc[cuts, ["fpr", "tpr"]].T, [fpr, tpr], atol=1e-12
    )

    people["score"] += np.linspace(0, 1e-4, len(people)) * np.where(people["score"] > 0.5, -1, 1)
    part = people[people["group"] == "b"][:100]
    found = binary(frame(part)).calibration
    expected = calibration_curve(part["outcome"], part["score"], n_bins=10, strategy="quantile")
    assert_allclose(found[["value", "score"]].T, expected)


def test_curves_of_many_scores_are_exact_at_their_thresholds(people):
    people["score"] = people["estimate"]
    row = binary(people, direction="lower").curves.iloc[77]
    at = (
        binary(people, direction="lower", threshold=row["threshold"])
        .by_group()
        .loc["group", row["group"]]
    )
    assert (
        row[["tp", "fp", "tpr", "precision"]].tolist()
        == at[["tp", "fp", "tpr", "precision"]].tolist()
    )


def test_continuous_attribute(people, frame):
    audit = fd.audit(
        frame(people), sensitive="amount", outcome="outcome", score="score", bins=[48, 52]
    )
    tau = audit.metrics.query("metric == 's_correlation'")
    assert tau["value"].item() == pytest.approx(
        stats.kendalltau(people["amount"], people["score"]).statistic
    )
    counts = audit.metrics.query("metric == 'count'").set_index("group")["value"]
    assert list(counts.index) == ["under 48", "48 to under 52", "52 and over"]
    assert counts.tolist() == np.histogram(people["amount"], [0, 48, 52, 99])[0].tolist()
