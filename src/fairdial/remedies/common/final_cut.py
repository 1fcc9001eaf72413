"""A cut that was taken out of fold, carried over to the final model.

Each fold's model gives equal rows a slightly different score, so a cut can divide rows that the
final model ties. And a model of more rows may score everyone a little higher, or lower.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fairdial.notes import warning
from fairdial.remedies.common.candidate import Judged
from fairdial.remedies.common.ties import OFF
from fairdial.remedies.common.validation import Validation
from fairdial.stats.arrays import Array, quantiles
from fairdial.tables.table import Table

_ROWS = 10_000
_DRIFT = 0.015
_ALIKE = 0.9
"""From this correlation with its scores out of fold, a model's scores on its own rows will do."""


def recut(
    model: Any, validation: Validation, scores: Array, judged: Judged, notes: list[str]
) -> float:
    """Move a fitted model's cut if it clearly misses the share. Gives the share selected.

    `scores` are out of fold. If no cut gives the share that was judged, the `notes` say so.
    """
    if validation.share is None:
        return judged.selected
    some = np.arange(0, len(scores), max(len(scores) // _ROWS, 1))
    training, rows = validation.training, validation.measured[some]
    columns = (training.table.column(x.name, "feature") for x in model.features_)
    raw = {series.name: series.array[training.table_rows(rows)] for series in columns}
    table = Table(pd.DataFrame(raw, index=range(len(rows))))
    own = validation.rule.scores(model._scores(table, model._encode(table)))[:, 0]
    weight = training.target.take(rows).weight
    rule = replace(validation.rule, threshold=model.threshold_)

    def share(values: Array, cut: float) -> float:
        decisions = replace(rule, threshold=cut).decide(values[:, None], 2)
        return float(np.average(np.asarray(rule.selected(decisions)), weights=weight))

    wanted = share(scores[some, 0], judged.threshold)
    edge = quantiles(own, wanted if rule.flipped else 1 - wanted, weight)
    between = own[(own >= min(edge, rule.threshold)) & (own <= max(edge, rule.threshold))]
    tied = np.unique(between, return_counts=True)[1].max(initial=0) / len(own)
    off = abs(share(own, rule.threshold) - wanted)
    # A model that ties most of its rows has little to overfit with.
    if off <= _DRIFT + (0 if tied >= 0.5 else _overfitting(own, scores[some, 0], wanted)):
        return judged.selected
    as_given = judged.threshold == validation.rule.threshold and not judged.contrasts.tuned
    if as_given and validation.standard.selection_rate is None and tied < off / 2:
        return judged.selected  # here the user's own threshold sets the share
    model.own_threshold_ = min(rule.at_share(own, wanted, weight).threshold, 1.0)
    reached = share(own, model.own_threshold_)
    if abs(reached - wanted) > OFF:
        notes.append(
            warning(
                f"the model's scores are tied at its cut, so it selects {reached:.1%}. Its figures "
                f"out of fold are for {judged.selected:.1%}, and do not hold for it. Give it more "
                "columns, or ask for a share that it can select."
            )
        )
    return reached


def _overfitting(own: Array, out_of_fold: Array, share: float) -> float:
    """How far a share may be off on a model's own rows, as its scores spread wider there."""
    if not (np.ptp(own) and np.ptp(out_of_fold)):
        return 0.0
    alike, z = np.corrcoef(own, out_of_fold)[0, 1], special.ndtri(np.clip(share, 1e-6, 1 - 1e-6))
    return float(abs(special.ndtr(z * alike) - share)) if alike >= _ALIKE else np.inf
