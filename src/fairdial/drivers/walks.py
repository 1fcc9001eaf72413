"""The walk that explains a metric, through a model or through a stand-in for one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.columns import describing, echoes, table_rows, without
from fairdial.auditing.prepare import Prepared
from fairdial.auditing.quantities import Quantity
from fairdial.drivers.models import Model
from fairdial.errors import InputError
from fairdial.fairness.decisions import Rule
from fairdial.fairness.metrics import ALL_MEANS, RATES
from fairdial.learners.stand_in import StandIn
from fairdial.notes import sentence, warning
from fairdial.runtime import progress
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.shapley import OUTCOME, UNEXPLAINED, Walk
from fairdial.stats.weights import Weights
from fairdial.tables.copies import find_copies
from fairdial.tables.labels import as_labels, positions, same_label
from fairdial.tables.table import Table, as_list
from fairdial.tables.values import as_numbers, as_written

_STAND_IN_ROWS = 100_000
_FEWEST_ROWS = 50
_FAITHFUL = 0.7


@dataclass(frozen=True)
class Explained:
    walk: Walk
    names: list[Hashable]
    """Of its shares."""
    settings: dict[str, Any]


def _value(quantity: Quantity, output: Array, outcome: Array | None) -> Array:
    """The metric's value in each row, from its score or its chance of a positive decision."""
    if not quantity.binary:
        return ALL_MEANS[quantity.metric].of(output, outcome)
    hits = RATES[quantity.metric].flags()[0]
    cell = 0 if outcome is None else 2 * outcome.astype(np.intp)
    return hits[cell] * (1 - output) + hits[cell + 1] * output


def _outcome(quantity: Quantity) -> Array | None:
    needed = (RATES | ALL_MEANS)[quantity.metric].needs_outcome
    return 1.0 * np.asarray(quantity.view.outcome)[quantity.rows] if needed else None


def _walk(
    weights: Weights,
    quantity: Quantity,
    value: Callable[[list[Array], Array | None], Array],
    codes: list[Array],
    outcome: Array | None,
) -> tuple[Walk, list[Hashable]]:
    """With the outcome as one more column, unless it is the same for all; and that one's name."""

    def of_rows(rows: list[Array]) -> Array:
        return value(rows[: len(codes)], None if outcome is None else outcome[rows[-1]])

    if outcome is None or not np.ptp(outcome):
        return Walk(of_rows, quantity.values, codes, weights.weight, weights.person), []
    walk = Walk(of_rows, quantity.values, [*codes, outcome], weights.weight, weights.person)
    return walk, [OUTCOME]


def of_model(
    model: Model, label: Any, table: Table, prepared: Prepared, quantity: Quantity
) -> Explained:
    """`label` is as in `Model.outputs`."""
    rows = table_rows(table, prepared, quantity.rows)
    settings = prepared.settings
    outcome = _outcome(quantity)
    wrong_class = prepared.rows.whole is not None and quantity.metric == "error_rate"
    if wrong_class:
        by_class = [np.asarray(view.outcome) for view in prepared.rows.views]
        outcome = np.argmax(by_class, axis=0)[quantity.rows]

    def value(own: list[Array], actual: Array | None) -> Array:
        outputs = model.outputs([rows[each] for each in own], label)
        if outputs.isna().any():
            raise InputError(
                "The model gives no output for some mixtures of two people's columns. Give a "
                "function that takes any value of each column."
            )
        if wrong_class:
            labels = as_labels(outputs)
            return 1.0 * (
                np.take(positions(labels.levels, settings["classes"]), labels.codes) != actual
            )
        return _value(quantity, _read(outputs, quantity, settings), actual)

    weights = prepared.rows.weights.take(quantity.rows)
    walk, more = _walk(weights, quantity, value, [x[rows] for x in model.codes], outcome)
    shown = {
        "features": model.features,
        "score": None,
        "prediction": None,
        "model": model.description,
    }
    return Explained(walk, [*model.features, *more], shown)


def _read(outputs: pd.Series, quantity: Quantity, settings: dict[str, Any]) -> Array:
    """As the audit of the real rows read them: scores, or whether each decision is a hit."""
    higher = settings["direction"] == "higher"
    if not quantity.binary:
        return as_numbers(as_written(outputs)) * (1 if higher else -1)
    means = settings["selected_means"] if quantity.metric == "selection_rate" else "positive"
    if settings["prediction"] is None:
        found = Rule(settings["threshold"], higher).is_positive(as_numbers(as_written(outputs)))
    else:
        labels = as_labels(outputs)
        wanted = as_list(settings["favorable"]) if means == "favorable" else [settings["positive"]]
        found = np.any([same_label(x, labels.levels) for x in wanted], axis=0)[labels.codes]
    return 1.0 * (found != (means == "negative"))


def of_stand_in(
    table: Table,
    prepared: Prepared,
    quantity: Quantity,
    names: list[Hashable],
    declared: list[Hashable],
    by_default: bool,
    seed: int,
    notes: list[str],
) -> Explained:
    """It is also told the groups, so that it does not credit their proxies with a direct effect."""
    if len(quantity.rows) < _FEWEST_ROWS:
        raise InputError(
            f"A stand-in needs {_FEWEST_ROWS} rows, and there are {len(quantity.rows)}."
        )
    features, columns, weights = describing(table, names, declared, prepared, by_default, notes)
    rows = quantity.rows
    columns, weights = columns.take(rows), weights.take(rows)
    view = quantity.view.take(rows, weights)
    groupings = [x.take(rows) for x in prepared.rows.groupings]
    if by_default:
        repeats = [
            *find_copies(features, columns, groupings),
            *echoes(features, columns, view, loosely=False),
        ]
        what = "copies of a sensitive attribute, the outcome or the output"
        features, columns = without(features, columns, list(dict.fromkeys(repeats)), what, notes)
    own = view.selection[0] if quantity.metric == "selection_rate" else view
    output = 1 * np.asarray(own.decision) if quantity.binary else np.asarray(own.score)
    told = [x for x in groupings if x.name not in (feature.name for feature in features)]
    with_groups = Columns(
        [*columns.arrays, *(x.codes.astype(np.int32) for x in told)],
        [*columns.n_levels, *(x.size for x in told)],
        columns.n_rows,
    )
    target = Target(output, 2 * quantity.binary, weights.weight, weights.person)
    if not np.ptp(output):
        raise InputError("The model's output is the same for everyone, so there is no gap in it.")
    with progress.working("Fitting a stand-in"):
        stand_in = StandIn.of(with_groups, target, seed, _STAND_IN_ROWS)
    outcome = _outcome(quantity)
    walk, more = _walk(
        weights, quantity, lambda x, y: _value(quantity, stand_in(x), y), stand_in.codes, outcome
    )
    every = [np.arange(columns.n_rows)] * len(walk.codes)
    hidden = range(len(columns), len(with_groups))
    walk = replace(walk, values=walk.quantity(every), actual=quantity.values, unnamed=hidden)
    notes.append(_fidelity_note(stand_in.fidelity))
    shown = [feature.name for feature in features]
    return Explained(
        walk, [*shown, *more, UNEXPLAINED], {"features": shown, "fidelity": stand_in.fidelity}
    )


def _fidelity_note(fidelity: float) -> str:
    text = (
        f"the shares are those of a stand-in model, which explains {np.fmax(fidelity, 0):.0%} of "
        "the variation in the output. Their intervals leave out how it differs from the real one"
    )
    if fidelity >= _FAITHFUL:
        return sentence(f"{text}.")
    return warning(f"{text}. Add the columns that the real model uses, or give that model.")
