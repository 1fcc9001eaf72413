"""The default learner against its definition, and as a neighbour of other threads."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import fairdial as fd
from fairdial.learners.trees import booster as boosters
from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.booster import Booster, Output, TreeShape
from fairdial.learners.trees.boosting import Boosting
from fairdial.remedies.common.training import read_training
from fairdial.stats.columns import Columns, Target
from fairdial.stats.folds import splits
from tests.untidy import untidy

SHAPE = TreeShape(n_leaves=7, min_leaf=5, rate=0.3)


def binned(columns):
    return Binning.of(columns).apply(columns)


@pytest.fixture(params=range(int(os.environ.get("FAIRDIAL_SEEDS", 8))))
def rows(request):
    """An untidy table: classes or a number, with weights or without."""
    seed, classes = request.param, request.param % 4 < 2
    data = untidy(seed, "binary" if classes else "regression", rows=400)
    weight = np.random.default_rng(seed).lognormal(size=len(data.y)) if seed % 2 else None
    options = {"sensitive": "group", "categorical": None, "person": data.person}
    training = read_training(data.X, data.y, weight, classes=classes, **options)
    return training.columns, training.target


@pytest.fixture
def in_shards(monkeypatch):
    """Lets even a small table be divided among any number of threads."""
    monkeypatch.setattr(boosters, "_CELLS_FOR_A_THREAD", 1)
    monkeypatch.setattr(boosters, "thread_count", lambda n_jobs: 8 if n_jobs == -1 else n_jobs)


def goes_left(bins, rule):
    column, shift, cut = rule // 512, rule // 256 % 2, rule % 256
    return (bins[column].astype(int) + shift) % 256 <= cut


def gain(g, h, left, slack):
    """The fall in the loss's quadratic model; 0 if a side is too light."""
    least = (SHAPE.min_leaf - 0.5) * h.mean() * (1 + slack)
    if min(h[left].sum(), h[~left].sum()) < max(least, 1e-3):
        return 0.0
    sides = [g[rows].sum() ** 2 / (h[rows].sum() + 1) for rows in (left, ~left, left | ~left)]
    return sides[0] + sides[1] - sides[2]


def best_gain(bins, g, h):
    """Over every column and cut, with the missing values on either side."""
    return max(
        gain(g, h, np.where(column == 255, missing_left, column <= cut), 1e-3)
        for column in bins
        for cut in np.unique(column)
        for missing_left in ((False, True) if 255 in column else (False,))
    )


@pytest.mark.kernels
def test_each_split_is_the_best_of_any_leaf_and_each_leaf_a_newton_step(rows):
    columns, target = rows
    train, test = np.arange(300), np.arange(300, columns.n_rows)
    booster = Booster(Output(binned(columns), target, 0), SHAPE, train, test, 1)
    booster.grow(4)
    trees, bins = booster.ensemble(4), booster._shards[0].by_column
    weight = np.ones(300) if target.weight is None else target.weight[train]
    weight, y = weight / weight.mean(), target.values[train]
    unit = trees.scale / 4
    start = np.average(y, weights=weight)
    score = np.full(300, special.logit(start) if target.n_classes else start)
    assert trees.centre == pytest.approx(score[0], rel=1e-5, abs=1e-6 * unit)
    for (first, first_leaf), (stop, _) in zip(trees.starts, trees.starts[1:], strict=False):
        mean = special.expit(score) if target.n_classes else score
        g = weight * (mean - y) / unit
        h = weight * (mean * (1 - mean) if target.n_classes else 1)
        nodes = {0: np.ones(300, bool)}
        for number, (rule, left, right) in enumerate(trees.splits[first:stop]):
            most = max(best_gain(bins[:, x], g[x], h[x]) for x in nodes.values())
            own, to_left = nodes.pop(number), goes_left(bins, rule)
            assert gain(g[own], h[own], to_left[own], -1e-3) >= most * (1 - 1e-3) > 0
            nodes |= {left: own & to_left, right: own & ~to_left}
        left_over = max(best_gain(bins[:, x], g[x], h[x]) for x in nodes.values())
        assert len(nodes) == SHAPE.n_leaves or left_over < 1e-4
        for leaf, own in nodes.items():
            step = -SHAPE.rate * g[own].sum() / (h[own].sum() + 1)
            step = np.clip(step, -1, 1) if target.n_classes else step
            assert trees.leaves[first_leaf + ~leaf, 0] == pytest.approx(step, abs=1e-4)
            score[own] += step * unit
    assert_allclose(booster.test_scores(), trees.predict(columns.take(test)), atol=1e-9 * unit)


@pytest.mark.kernels
@pytest.mark.parametrize("most_asleep", [np.inf, -1], ids=["apart", "joined"])
def test_the_trees_are_the_same_for_any_threads(rows, in_shards, most_asleep, monkeypatch):
    monkeypatch.setattr(boosters, "_MOST_ASLEEP", most_asleep)
    (columns, target), found = rows, []
    for n_jobs in (1, 2, 3):
        every = np.arange(columns.n_rows)
        booster = Booster(Output(binned(columns), target, 0), SHAPE, every, every[:0], n_jobs)
        assert len(booster._shards) == n_jobs
        booster.grow(25)
        assert len(booster._shards) == (n_jobs if most_asleep > 0 else 1)
        found.append(booster.ensemble(25))
    for other in found[1:]:
        assert_array_equal(other.splits, found[0].splits)
        assert_array_equal(other.leaves, found[0].leaves)


def test_an_adjusted_model_is_the_same_for_any_threads(in_shards):
    X = fd.datasets.make_loans(3000)
    y, model = X.pop("repaid"), fd.AdjustedClassifier(sensitive="race", limit=0.1, random_state=0)
    one, two = (model.set_params(n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 2))
    assert_array_equal(one, two)


@pytest.mark.kernels
@pytest.mark.parametrize("case", ["separable", "rare", "outlier", "constant", "weights", "exact"])
def test_the_whole_numbers_never_overflow(case):
    """Were they to, a leaf would go the wrong way, and the training loss would rise."""
    rng, n = np.random.default_rng(0), 20_000
    x, every = rng.normal(size=(3, n)), np.arange(n)
    target = {
        "separable": Target(1 * (x[0] > 0), 2),
        "rare": Target(1 * (x[0] > 3.6), 2),
        "outlier": Target(np.where(every == 5, 1e9, x[0]), 0),
        "constant": Target(np.zeros(n, int), 2),
        "weights": Target(1 * (x[0] > x[1]), 2, np.exp(6 * x[2])),
        "exact": Target(1e12 + 1e3 * (x[0] > 0), 0),
    }[case]
    output = Output(binned(Columns(list(x.round(1)), [0] * 3, n)), target, 0)
    booster = Booster(output, SHAPE, every, every, 1)
    losses = [booster.test_loss()]
    for _ in range(30):
        booster.grow(10)
        losses.append(booster.test_loss())
    assert (np.diff(losses) <= 1e-6 * losses[0] + 1e-9).all()
    assert case in ("constant", "outlier") or losses[-1] < 0.5 * losses[0]


@pytest.mark.parametrize("n_levels", [30, 400, 2000])
def test_a_level_does_not_show_a_row_its_own_outcome(n_levels):
    rng, n = np.random.default_rng(0), 4000
    columns = Columns([rng.integers(n_levels, size=n).astype(np.int32)], [n_levels], n)
    y, every = rng.integers(2, size=n), np.arange(n)
    booster = Booster(Output(binned(columns), Target(y, 2), 0), SHAPE, every, every[:0], 1)
    assert np.corrcoef(booster._shards[0].by_column[0], y)[0, 1] < 3 / np.sqrt(n)


def test_it_stops_at_once_on_noise_and_late_on_a_pattern():
    rng, n = np.random.default_rng(0), 3000
    x = rng.normal(size=(5, n))
    columns, folds = binned(Columns(list(x), [0] * 5, n)), list(splits(np.arange(n) % 5))
    noise = Boosting(columns, Target(rng.integers(2, size=n), 2), folds, 0)
    pattern = Boosting(columns, Target(np.sin(2 * x[0]) * x[1], 0), folds, 0)
    assert noise.rounds == [0]
    assert np.ptp(noise.fit(np.arange(n)).predict(columns.columns)) == 0
    assert pattern.rounds[0] >= 200
    for model, tested, (_, test) in zip(pattern.models, pattern.tested, folds, strict=True):
        assert_allclose(model.predict(columns.columns.take(test)), tested, atol=1e-9)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_stops_it_promptly():
    program = """
import numpy as np
from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.booster import Booster, Output, TreeShape
from fairdial.stats.columns import Columns, Target
x, every = np.random.default_rng(0).normal(size=(20, 300_000)), np.arange(300_000)
columns = Columns(list(x), [0] * 20, len(every))
output = Output(Binning.of(columns).apply(columns), Target(x[0] * x[1], 0), 0)
booster = Booster(output, TreeShape(31, 20, 0.001), every, every[:0], -1)
booster.grow(1)
print(flush=True)
booster.grow(100_000)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=5)[1]
        finally:
            process.kill()
