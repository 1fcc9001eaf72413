"""Levels in which some class never occurs, so that their best coefficient is infinite."""

from collections.abc import Iterable, Iterator

import numpy as np

from fairdial.learners.linear.arrowhead import Arrowhead
from fairdial.learners.linear.design import Design
from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.columns import Columns, Target
from fairdial.stats.people import count_people

_PROBED = 500


def separating_effects(
    design: Design, columns: Columns, target: Target, among: Iterable[int], per_person: bool
) -> Arrowhead | None:
    """The matrix of Σ n·effect² over the separating levels of these columns, if there are any.

    n is a level's weight or, with `per_person`, its weight for each person in it. The blank and
    the filled rows of a number count as levels, and so do those off its least or greatest value
    where that is the usual one. For counts, a level separates if all its outcomes are 0.
    """
    n_classes = target.n_classes or 2
    outcome = target.values if target.n_classes else (target.values > 0).astype(np.intp)
    needed = slice(0 if target.n_classes else 1, None)

    def strengths(codes: Array, size: int) -> Array:
        """For each code from 0 to `size` − 1; the code −1 is in no level."""
        counts = sum_by((codes + 1) * n_classes + outcome, (size + 1) * n_classes, target.weight)
        counts = counts.reshape(-1, n_classes)[1:]
        found = counts.sum(axis=1) * (counts[:, needed] == 0).any(axis=1)
        if per_person and found.any():
            found = np.nan_to_num(divide(found, count_people(codes + 1, size + 1, target)[1:]))
        return found

    step = len(outcome) // _PROBED + 1
    probes = [np.flatnonzero(outcome[::step] == k) * step for k in range(n_classes)]
    diagonal, lefts, rights = np.zeros(design.size), [], []
    for j in among:
        array, terms = columns.arrays[j], design.terms[j]
        means = design.means[terms]
        if columns.n_levels[j]:
            if (n := strengths(array, len(terms))).any():
                # Σ n·(e − μ)(e − μ)ᵀ, multiplied out, needs no row for each level.
                left, right = np.zeros((2, 2, design.size))
                diagonal[terms] = n
                left[:, terms], right[:, terms] = [n, means], [-means, n.sum() * means - n]
                lefts.append(left)
                rights.append(right)
            continue
        for rows in _sets_of_rows(array, len(terms) == 2, probes, design.weight):
            if strength := strengths(rows - 1, 1)[0]:
                scaled = np.nan_to_num((array[rows] - design.centres[j]) * design.factors[j])
                own = np.array([scaled, np.isnan(array[rows])])[: len(terms)]
                left = np.zeros((1, design.size))
                left[0, terms] = np.average(own, axis=1, weights=design.weight[rows]) - means
                lefts.append(left)
                rights.append(left * strength)
    if not lefts:
        return None
    return design.zeros.plus_diagonal(diagonal).plus_outer(np.vstack(lefts), np.vstack(rights))


def _sets_of_rows(
    values: Array, has_blanks: bool, probes: list[Array], weight: Array
) -> Iterator[Array]:
    """The masks of the rows that a number's terms can set apart from the others."""
    if has_blanks:
        yield (blank := np.isnan(values))
        yield ~blank
    # A class that has two values among the probed rows is off both ends.
    if all(
        len(rows) and np.fmin.reduce(values[rows]) < np.fmax.reduce(values[rows]) for rows in probes
    ):
        return
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    above, below = values > low, values < high
    two_valued = not (above & below).any()
    for off, at in ((above, values == low), (below, values == high)):
        if two_valued or weight @ at >= weight @ off:
            yield off
