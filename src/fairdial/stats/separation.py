"""Levels in which some class never occurs, so that their best coefficient is infinite."""

import numpy as np

from fairdial.stats.arrays import sum_by
from fairdial.stats.bordered import Bordered
from fairdial.stats.columns import Columns, Target
from fairdial.stats.design import Design


def separating_effects(
    design: Design, columns: Columns, target: Target, first: int
) -> Bordered | None:
    """The matrix of Σ n·effect² over any separating levels of the columns from `first` on.

    The two values of a 0/1 column and the missing rows of a number count as levels. For counts, a
    level separates if all its outcomes are 0.
    """
    n_classes = target.n_classes or 2
    outcome = target.values if target.n_classes else target.values > 0
    diagonal, lefts, rights = np.zeros(design.size), [], []
    for j in range(first, len(columns)):
        array, terms = columns.arrays[j], design.terms[j]
        if columns.n_levels[j]:
            codes, size, values = array, columns.n_levels[j], None
        else:
            low, high = np.fmin.reduce(array), np.fmax.reduce(array)
            inside = ((array > low) & (array < high)).any()
            if inside and len(terms) == 1:
                continue
            codes, size = np.where(np.isnan(array), 2, 3 if inside else array == high), 3
            ends = np.nan_to_num((np.array([low, high]) - design.centres[j]) * design.factors[j])
            values = np.array([[ends[0], 0], [ends[1], 0], [0, 1]])[:, : len(terms)]
        counts = sum_by(codes * n_classes + outcome, (size + 1) * n_classes, target.weight)
        counts = counts.reshape(-1, n_classes)[:size]
        lacking = (counts[:, 0 if target.n_classes else 1 :] == 0).any(axis=1)
        rows, means = counts.sum(axis=1) * lacking, design.means[terms]
        if not rows.any():
            continue
        left, right = np.zeros((2, 3, design.size))
        if values is None:
            # Σ n·(e − μ)(e − μ)ᵀ, multiplied out, needs no row for each level.
            diagonal[terms] = rows
            left[:2, terms], right[:2, terms] = [rows, means], [-means, rows.sum() * means - rows]
        else:
            left[:, terms] = values - means
            right = left * rows[:, None]
        lefts.append(left)
        rights.append(right)
    if not lefts:
        return None
    return design.zeros.plus_diagonal(diagonal).plus_outer(np.vstack(lefts), np.vstack(rights))
