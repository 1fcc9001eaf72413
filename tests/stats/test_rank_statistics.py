import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import fairdial as fd
from fairdial.stats.auc import group_auc
from fairdial.stats.concordance import numeric_tau_estimate
from fairdial.stats.ranks import rank
from fairdial.stats.tau import cross_tau_estimate, group_tau_estimate
from fairdial.stats.weights import Weights


@pytest.mark.filterwarnings("ignore:One or more sample arguments is too small")
@given(
    st.integers(0, 10**6), st.sampled_from([1, 2, 3, 40, 500]), st.sampled_from([1, 2, 5, 10**6])
)
def test_tau_equals_scipys(seed, n, distinct):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.integers(distinct, size=n) / 2,
            "c": rng.choice(list("uvw"), n),
            "s": rng.choice(list("abcd"), n),
        }
    )
    expected = {
        g: stats.kendalltau(data["x"], data["s"] == g).statistic for g in sorted(set(data["s"]))
    }
    assert fd.s_correlation(data["x"], data["s"]).to_dict() == pytest.approx(
        expected, nan_ok=True, abs=1e-12
    )
    for row in fd.find_proxies(data, sensitive="s").correlations.itertuples():
        column = data["x"] if row.feature == "x" else data["c"] == row.level
        tau = stats.kendalltau(column, data["s"] == row.group).statistic
        assert row.tau == pytest.approx(tau, nan_ok=True, abs=1e-12)


@given(st.integers(0, 10**6), st.sampled_from([2, 7, 10**6]), st.sampled_from([30, 10**6]))
def test_tau_of_a_continuous_attribute_equals_scipys(seed, distinct, other):
    rng = np.random.default_rng(seed)
    x = rng.integers(distinct, size=400)
    s = rng.integers(other, size=400) + (x > distinct // 2) * other // 3
    assert fd.s_correlation(x, s).item() == pytest.approx(
        stats.kendalltau(x, s).statistic, abs=1e-12
    )


def by_pairs(x, s, w):
    """Tau, and its variance by differentiating with respect to each row's weight."""
    dx, ds = np.sign(x[:, None] - x), np.sign(s[:, None] - s)

    def tau(w):
        return (w @ (dx * ds) @ w) / np.sqrt((w @ dx**2 @ w) * (w @ ds**2 @ w))

    slopes = np.array([tau(w + 1e-20j * unit).imag * 1e20 for unit in np.eye(len(w))])
    p = w / w.sum()
    spread = [p @ (d @ p) ** 2 / (p @ d**2 @ p) for d in (dx, ds)]
    return tau(w), ((w * slopes) ** 2).sum(), 4 * spread[0] * spread[1] * (p**2).sum()


@pytest.mark.parametrize("distinct", [2, 6, 50, 10**6])
@pytest.mark.parametrize("weighted", [False, True])
def test_tau_variance_is_that_of_the_influence_values(distinct, weighted):
    rng, n, z2 = np.random.default_rng(distinct), 90, stats.norm.isf(0.025) ** 2
    codes = rng.integers(3, size=n)
    x = (rng.integers(distinct, size=n) + (codes == 1) * (distinct // 3)).astype(float)
    w = rng.uniform(0.2, 3, n) if weighted else np.ones(n)
    weights = Weights.of(None, w if weighted else None)
    ranked = rank(x, weights)
    found = [group_tau_estimate(ranked, codes, weights.tally(codes, 3), 0.95).take(1)]
    found.append(numeric_tau_estimate(ranked, rank(1.0 * (codes == 1), weights), 0.95).take(0))
    if distinct == 2:
        table = weights.tally(3 * x.astype(int) + codes, 6).reshape(3, 2, 3)
        found.append(cross_tau_estimate(table, 0.95).take((1, 1)))
    for estimate in found:
        tau, variance, unrelated = by_pairs(x, 1.0 * (codes == 1), w)
        assert estimate.value == pytest.approx(tau)
        blended = (estimate.size * variance + z2 * unrelated) / (estimate.size + z2)
        assert estimate.variance == pytest.approx(blended, rel=1e-9)


@pytest.mark.parametrize("distinct", [4, 60, 10**6])
def test_auc_variance_is_delongs(distinct):
    rng = np.random.default_rng(0)
    codes, outcome = rng.integers(3, size=200), rng.random(200) < 0.4
    score = (rng.integers(distinct, size=200) + outcome * (distinct // 3)).astype(float)
    found = group_auc(rank(score, Weights()), outcome, codes, 3, 0.95)
    for group in range(3):
        own, positive = score[codes == group], outcome[codes == group]
        wins = (np.sign(own[positive][:, None] - own[~positive]) + 1) / 2
        variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
        assert_allclose([found.value[group], found.variance[group]], [wins.mean(), variance])
