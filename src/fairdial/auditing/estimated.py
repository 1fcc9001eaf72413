"""What an audit adds for groups that are known only as probabilities."""

import numpy as np

from fairdial.auditing.rows import Rows
from fairdial.auditing.tidy import Block
from fairdial.errors import quoted
from fairdial.stats.probabilities import FEWEST_EFFECTIVE, ProbableGrouping

_FIGURES = {
    "value": ("low", "high", "weighted"),
    **{
        name: (f"{name}_low", f"{name}_high", f"{name}_weighted")
        for name in ("difference", "ratio", "rate", "reference_ratio")
    },
}


def beside(regression: Block, weighted: Block) -> Block:
    """The first's figures, each with the second's beside it and an interval that spans both."""
    found = dict(regression)
    for name in _FIGURES.keys() & regression.keys():
        (low, high, column), undefined = _FIGURES[name], np.isnan(regression[name])
        found[column] = np.where(undefined, np.nan, weighted[name])
        for end, pick in ((low, np.fmin), (high, np.fmax)):
            own = regression[end]
            found[end] = np.where(np.isnan(own), np.nan, pick(own, weighted[end]))
    return found


def probability_notes(grouping: ProbableGrouping, rows: Rows) -> list[str]:
    name, weights = quoted(grouping.name), rows.weights
    absent = ["the confusion counts", "MCC"] if rows.task != "regression" else []
    if absent and rows.views[0].score is not None:
        absent = [*absent[:1], "the curves' intervals", "AUC", *absent[1:]]
    notes = [f"By {name}, the numbers of people are expected ones."]
    if absent and rows.views[0].outcome is not None:
        notes[0] += f" Probabilities do not give {', '.join(absent[:-1])} or {absent[-1]}."
    vague = np.flatnonzero(grouping.vague(weights)[: grouping.n_known])
    sizes, expected = grouping.sizes(weights), grouping.expected(weights.count)
    each = [
        f"{quoted(grouping.labels[g])} ({expected[g]:,.0f} people, worth {sizes[g]:,.0f})"
        for g in vague
    ]
    if each:
        notes.append(
            f"By {name}, the probabilities tell too little about {', '.join(each)}. A group has to "
            f"be worth {FEWEST_EFFECTIVE} known people to have figures, and to count in a "
            "criterion or an impact ratio."
        )
    return notes
