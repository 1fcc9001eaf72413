"""Each compiled kernel against a slow definition, on untidy tables."""

import os
import re
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fairdial as fd
from fairdial.learners.linear import design as designs
from fairdial.learners.neighbors.indexes import KdTree, Scanner
from fairdial.learners.neighbors.model import _place, place_neighbors
from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.forest import grow_forest
from fairdial.learners.trees.growing import draw_rows, grow
from fairdial.learners.trees.levels import order_levels, score_levels
from fairdial.learners.trees.walking import bin_levels
from fairdial.remedies.common.training import read_training
from tests.untidy import TASKS, untidy

pytestmark = pytest.mark.kernels

MASK = 2**64 - 1


@pytest.fixture(params=range(int(os.environ.get("FAIRDIAL_SEEDS", 9))))
def rows(request):
    """Coded columns, and a target that has weights for every other seed."""
    seed = request.param
    data = untidy(seed, TASKS[seed % 3], rows=400)
    weight = np.random.default_rng(seed).lognormal(size=len(data.y)) if seed % 2 else None
    options = {"sensitive": "group", "categorical": None, "person": data.person}
    training = read_training(data.X, data.y, weight, classes=seed % 3 < 2, **options)
    return training.columns, training.target


def test_every_kernel_is_known_here():
    sources = "".join(x.read_text() for x in Path(fd.__file__).parent.rglob("*.py"))
    marked = r"^@(?:kernel|subroutine|summing)\ndef (\w+)|\bkernel\(_(\w+)\)"
    found = {"".join(names) for names in re.findall(marked, sources, re.MULTILINE)}
    assert found == {
        *("bin_numbers", "bin_levels", "walk", "walk_all", "draw_rows", "grow", "_gather"),
        *("grow_trees", "_pack_gradients", "_sum_rows", "_best_cut", "_divide_rows"),
        *("_weigh_node", "_split_node", "_finish_tree"),
        *("order_levels", "score_levels", "_add_level_products", "_add_level_effects"),
        *("_add_level_sums", "build", "search", "scan", "_distance", "_lowest_floors"),
    }


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="NUMBA_BOUNDSCHECK is not set")
def test_bounds_are_really_checked():
    with pytest.raises(IndexError):
        bin_levels(
            np.full((1, 1), 7, np.uint32), np.zeros(2, np.uint8), 0, 1, np.zeros((1, 1), np.uint8)
        )


def uniform(z):
    """SplitMix64's output for the state z."""
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return ((z ^ z >> 31) >> 11) / 2**53


def people_of(target):
    n = len(target.values)
    person = (
        np.arange(n) if target.person is None else np.unique(target.person, return_inverse=True)[1]
    )
    return person.astype(np.uint32)


def bag(target, seed=5):
    """A bootstrap: the sample, the rows with the drawn ones first, how many, and the left out."""
    n, person = len(target.values), people_of(target)
    sample, order, left_out = np.empty((n, 2), np.float32), np.empty(n, np.uint32), np.zeros(n)
    sample[:, 1] = target.values
    weight = np.ones(n) if target.weight is None else target.weight
    state = np.array([seed], np.uint64)
    drawn = draw_rows(state, person, int(person.max()) + 1, weight, sample, order, left_out)
    return sample, order, drawn, left_out


def slow_bins(binning, columns, level_bins):
    """Shape (columns, rows), categories first."""
    bins, first, edges = [], 0, iter(binning.edges)
    for j in binning.order:
        array = columns.arrays[j]
        if columns.n_levels[j]:
            bins.append(level_bins[first + 1 + array])
            first += columns.n_levels[j] + 1
        else:
            bins.append(np.where(np.isnan(array), 255, (next(edges) < array[:, None]).sum(axis=1)))
    return np.array(bins, np.uint8)


def goes_right(rule, bins):
    return (bins[rule // 512].astype(int) + rule // 256 % 2) % 256 > rule % 256


def slow_leaves(splits, bins, members, node=0):
    """Pairs of a leaf and its rows."""
    if node < 0:
        yield ~node, members
        return
    right = goes_right(splits[node, 0], bins[:, members])
    yield from slow_leaves(splits, bins, members[~right], splits[node, 1])
    yield from slow_leaves(splits, bins, members[right], splits[node, 2])


def test_the_bootstrap_draws_whole_people(rows):
    target = rows[1]
    sample, order, drawn, left_out = bag(target)
    person = people_of(target)
    size = person.max() + 1
    picks = [int(uniform(5 + k * 0x9E3779B97F4A7C15 & MASK) * size) for k in range(1, size + 1)]
    times = np.bincount(picks, minlength=size)[person]
    assert_allclose(sample[:, 0], times * (1 if target.weight is None else target.weight), 1e-6)
    assert_array_equal(order[:drawn], np.flatnonzero(times))
    assert_array_equal(np.sort(order[drawn:]), np.flatnonzero(times == 0))
    assert_array_equal(left_out, times == 0)


def test_binning_and_walking(rows):
    columns, target = rows
    forest = grow_forest(columns, target, np.ones(len(columns)), seed=0, n_trees=4).forest
    # New rows have blanks and levels where training had none.
    gaps = np.random.default_rng(0).random((len(columns), columns.n_rows)) < 0.1
    arrays = [np.where(g, -1 if k else np.nan, x) for g, (x, k) in zip(gaps, columns, strict=True)]
    new = type(columns)(arrays, columns.n_levels, columns.n_rows)
    sums = np.zeros((new.n_rows, target.n_outputs))
    for tree, level_bins in enumerate(forest.level_bins):
        splits, leaves = (
            forest.splits[forest.starts[tree, 0] :],
            forest.leaves[forest.starts[tree, 1] :],
        )
        bins = slow_bins(forest.binning, new, level_bins)
        for leaf, members in slow_leaves(splits, bins, np.arange(new.n_rows)):
            sums[members] += leaves[leaf]
    assert np.isfinite(sums).all()
    assert_allclose(forest.predict(new), forest.outputs(sums / 4), rtol=1e-12)


@pytest.mark.parametrize("room", [0, 60])
def test_each_node_takes_the_best_split(rows, room):
    columns, target = rows
    n, binning = columns.n_rows, Binning.of(columns)
    bins = slow_bins(binning, columns, np.arange(binning.slots.sum()) % 250)
    sample, order, drawn, _ = bag(target)
    weight = sample[:, 0].astype(float)
    actual = target.matrix() if target.n_classes else sample[:, 1:].astype(float)
    splits, leaves = np.empty((n, 3), np.int32), np.empty((n, target.n_outputs), np.float32)
    importance, expected_importance = np.zeros((2, len(bins)))
    n_splits, n_leaves = grow(
        *(
            np.array([1], np.uint64),
            np.pad(bins, [(0, 0), (0, room)]),
            np.pad(sample, [(0, room), (0, 0)]),
        ),
        *(order[:drawn].copy(), np.ones(len(bins)), len(bins), 11, (n, room)),
        *(splits, leaves, importance),
    )

    def fall(members, sides):
        """In the weighted sum of squares, for each row of `sides`; -1 if one side is empty."""
        w, y = weight[members], actual[members]
        y = y - np.average(y, axis=0, weights=w)
        sums, mass, other = (sides * w) @ y, sides @ w, ~sides @ w
        real = sides.any(axis=1) & ~sides.all(axis=1)
        return np.where(real, (sums**2).sum(axis=1) * w.sum() / np.where(real, mass * other, 1), -1)

    def best_fall(members):
        shifted = [(own.astype(int) + shift) % 256 for own in bins[:, members] for shift in (0, 1)]
        return fall(members, np.vstack([own > np.unique(own)[:, None] for own in shifted])).max()

    def check(node, members):
        """Returns the leaves below."""
        assert len(members)
        splittable = (
            len(members) >= 11 and np.ptp(sample[members, 1]) > 0 and best_fall(members) >= 0
        )
        assert splittable == (node >= 0)
        if node < 0:
            mean = np.average(actual[members], axis=0, weights=weight[members])
            assert_allclose(leaves[~node], mean, rtol=1e-5, atol=1e-6)
            return 1
        right = goes_right(splits[node, 0], bins[:, members])
        gained = fall(members, right[None])[0]
        assert gained == pytest.approx(best_fall(members), rel=1e-6, abs=1e-9)
        expected_importance[splits[node, 0] // 512] += gained
        return check(splits[node, 1], members[~right]) + check(splits[node, 2], members[right])

    assert check(0 if n_leaves > 1 else -1, order[:drawn].astype(int)) == n_leaves
    assert n_splits == max(n_leaves - 1, 1)
    assert_allclose(importance, expected_importance, rtol=1e-6, atol=1e-9)


def categories(columns, target):
    """Each row's slots, where each category's start, a bag, and what levels are judged by."""
    binning = Binning.of(columns)
    sample, order, drawn, _ = bag(target)
    label = 1 if target.n_outputs > 1 else -1
    value = sample[:, 1].astype(float) if label < 0 else sample[:, 1] == label
    return (
        binning.apply(columns).codes,
        np.cumsum([0, *binning.slots]),
        (sample, order[:drawn], label),
        value,
    )


def test_few_levels_are_ordered_by_their_means(rows):
    codes, firsts, drawn, value = categories(*rows)
    found, weight = np.zeros(firsts[-1], np.uint8), drawn[0][:, 0].astype(float)
    by_age = Binning.of(rows[0]).apply(rows[0]).levels_by_age
    order_levels(codes, *drawn, by_age, firsts, np.zeros(len(codes)), found)
    for column, first, stop in zip(codes, firsts, firsts[1:], strict=False):
        present = [k for k in dict.fromkeys(column) if k != first and weight[column == k].any()]
        means = {
            k: np.float32(np.average(value[column == k], weights=weight[column == k]))
            for k in present
        }
        ordered = sorted(present, key=means.get)
        neutral = np.argmin(
            [abs(float(means[k]) - np.average(value, weights=weight)) for k in ordered]
        )
        expected = [ordered.index(k) if k in ordered else neutral for k in range(first, stop)]
        assert_array_equal(found[first:stop], expected)


def test_many_levels_are_scored_from_other_people(rows):
    codes, firsts, drawn, value = categories(*rows)
    person, weight = people_of(rows[1]), drawn[0][:, 0].astype(float)
    fold = np.array([int(5 * uniform(77 + int(p))) for p in person])
    residual = weight * (value - np.average(value, weights=weight))
    for column, first, stop in zip(codes, firsts, firsts[1:], strict=False):
        level_bins, bins = np.zeros(firsts[-1], np.uint8), np.zeros(len(column), np.uint8)
        score_levels(np.uint64(77), column, person, *drawn, (first, stop), 3.0, level_bins, bins)
        alike = (column[:, None] == column) & (column != first)
        whole = alike @ residual / (alike @ weight + 3)
        alike &= (fold[:, None] != fold) | (weight == 0)[:, None]
        effect = alike @ residual / (alike @ weight + 3)
        if (typical := np.abs(whole[weight > 0]).mean()) > 1e-12:
            for found, own in ((bins, effect), (level_bins[column], whole)):
                assert_allclose(found, 127 + 127 * own / (np.abs(own) + typical), atol=0.501)
        assert level_bins[first] == 127


@pytest.mark.parametrize("eliminate_from", [3, 1000])
def test_the_designs_products_are_those_of_its_matrix(rows, eliminate_from, monkeypatch):
    monkeypatch.setattr(designs, "_FEWEST_ELIMINATED", eliminate_from)
    columns, target = rows
    design, rng = designs.Design(columns, target.weight), np.random.default_rng(0)
    matrix = np.ones((columns.n_rows, design.size))
    for j, (array, n_levels) in enumerate(columns):
        scaled = np.nan_to_num((array - design.centres[j]) * design.factors[j])
        own = array[:, None] == np.arange(n_levels) if n_levels else np.c_[scaled, np.isnan(array)]
        matrix[:, design.terms[j]] = own[:, : len(design.terms[j])]
    matrix[:, 1:] -= np.average(matrix[:, 1:], axis=0, weights=design.weight)
    beta, values = rng.normal(size=(2, design.size)), rng.normal(size=(2, columns.n_rows))
    assert_allclose(design.times(beta), beta @ matrix.T, atol=1e-9)
    assert_allclose(design.correlate(values), values @ matrix, atol=1e-9)
    gram = np.array([design.gram @ unit for unit in np.eye(design.size)])
    assert_allclose(gram, matrix.T @ (matrix * design.weight[:, None]), atol=1e-8)


@pytest.mark.parametrize("finder", [KdTree, Scanner])
@pytest.mark.parametrize("k", [1, 25])
def test_neighbours_are_the_nearest_with_ties_shared(rows, finder, k):
    columns, target = rows
    placed = place_neighbors(columns, target, np.ones(len(columns)), k)
    caps = np.where(placed.categorical, placed.factors**2, np.inf)
    queries = np.ascontiguousarray(_place(columns, placed.centres, placed.factors).T[::7])
    found = np.empty((len(queries), target.n_outputs))
    finder(placed.points, caps, placed.values, float(k)).fill(queries, found)
    weight = placed.values[:, 0]
    for query, means in zip(queries, found, strict=True):
        distance = np.sqrt(np.minimum((placed.points.T - query) ** 2, caps).sum(axis=1))
        order = np.argsort(distance)
        last = distance[order][np.searchsorted(np.cumsum(weight[order]), k * (1 - 1e-12))]
        tied = np.abs(distance - last) <= 1e-10 + 1e-14 * last
        nearer = (distance < last) & ~tied
        share = nearer + tied * (k - weight @ nearer) / (weight @ tied)
        assert_allclose(means, share @ placed.values[:, 1:] / k, atol=1e-9)
