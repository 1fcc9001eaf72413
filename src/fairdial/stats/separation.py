"""Levels in which some class never occurs, so that their best coefficient is infinite."""

import numpy as np

from fairdial.stats.arrays import Array, sum_by
from fairdial.stats.columns import Columns, Target
from fairdial.stats.design import Design


def separating_effects(design: Design, columns: Columns, target: Target, first: int) -> Array:
    """The matrix of Σ n·effect² over the separating levels of the columns from `first` on.

    The two values of a 0/1 column and the missing rows of a number count as levels. For counts, a
    level separates if all its outcomes are 0.
    """
    n_classes = target.n_classes or 2
    outcome = target.values if target.n_classes else target.values > 0
    matrix = np.zeros((design.size, design.size))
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
        levels = np.flatnonzero(lacking & counts.any(axis=1))
        effects = levels[:, None] == np.arange(size) if values is None else values[levels]
        effects = effects - design.means[terms]
        matrix[np.ix_(terms, terms)] = effects.T @ (effects * counts[levels].sum(axis=1)[:, None])
    return matrix
