"""The public `find_subgroups`."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairdial.auditing.columns import describing, echoes, roles, without
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared, prepare
from fairdial.auditing.proxies.hunt import feature_names
from fairdial.auditing.quantities import Quantity, metric_name
from fairdial.auditing.subgroups.beam import Beam, Bins, Choice
from fairdial.auditing.subgroups.binning import Binning
from fairdial.auditing.subgroups.confirming import Unseen
from fairdial.auditing.tidy import TableBuilder
from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, check_whole
from fairdial.fairness.metrics import HIGHER_IS_BETTER, SIGNED, Task
from fairdial.files.any_table import load_table
from fairdial.notes import ordered_notes
from fairdial.results.subgroups import Subgroups
from fairdial.runtime import progress
from fairdial.stats.arrays import Array
from fairdial.stats.people import FEWEST_PEOPLE, clustered, n_people
from fairdial.stats.significance import holm
from fairdial.stats.weights import Weights, effective_size

N_CANDIDATES, MOST_DEPTH = 5, 6
_SEARCHED_ROWS, _SEARCHED_CELLS, _FEWEST_SEARCHED = 100_000, 5_000_000, 10_000
"""Of a large table, the search takes less than half, and the test all the rest."""
_SURELY_FOUND = 8.0
"""The z, among the searched rows, at which a subgroup is found about four times in five."""


@documented
def find_subgroups(
    data: Any,
    *,
    outcome: Any = None,
    score: Any = None,
    prediction: Any = None,
    metric: str | None = None,
    features: Any = None,
    depth: int = 3,
    side: Literal["higher", "lower", "both"] | None = None,
    categorical: Any = None,
    task: Task | None = None,
    positive: Any = None,
    favorable: Any = None,
    threshold: float | None = None,
    direction: Literal["higher", "lower"] = "higher",
    weight: Any = None,
    person: Any = None,
    min_group_size: int = 30,
    confidence: float = 0.95,
    random_state: int | None = 0,
) -> Subgroups:
    """Find pockets of people for whom a metric is far worse than for everyone else.

    One half of the rows is searched, and the other half has to confirm what is found.

    Parameters
    ----------
    data : DataFrame or path
        A pandas, polars or Arrow table, or a file as for `read_table`.
    metric : str
        A rate such as "fpr", or a mean such as "mae" or "brier". By default, "error_rate" or "mae";
        without an outcome, "selection_rate", or the mean score or prediction.
    features : name or list of names
        The columns that describe subgroups, sensitive or not. By default, all but identifiers, the
        outcome, the model's outputs and copies of those.
    depth : int
        The most conditions in a description.
    side : {"higher", "lower", "both"}
        Where the harm lies. By default: more errors, fewer selected, a less favourable mean, and
        either sign of a signed error.
    min_group_size : int
        The fewest people of a subgroup, and of the rest, in each half.
    confidence : float
        The level of the intervals. With nothing to find, at most 1 − this of runs report anything.
    random_state : int or None
        Seeds the halves.

    Returns
    -------
    Subgroups

    Examples
    --------
    >>> import fairdial as fd
    >>> loans = fd.datasets.make_loans(2000)
    >>> hired = (loans["race"] != "B") | (loans["age"] < 40)
    >>> found = fd.find_subgroups(loans, prediction=hired, features=["race", "age", "income"])
    >>> bool(hired[found.members(0, loans)].mean() < 0.1)
    True
    """
    if check_whole("depth", depth, 1) > MOST_DEPTH:
        raise InputError(f"depth={depth} is more than the limit of {MOST_DEPTH} conditions.")
    least = max(check_whole("min_group_size", min_group_size, 0), FEWEST_PEOPLE)
    columns = {
        "outcome": outcome,
        "score": score,
        "prediction": prediction,
        "weight": weight,
        "person": person,
    }
    table = load_table(data, columns | {"features": features}, others=features is None)
    if not table.names:
        raise InputError("data= is needed: a table with the columns that describe people.")
    reading = {"task": task, "positive": positive, "favorable": favorable, "threshold": threshold}
    everyone = np.zeros(table.n_rows or 0, np.int8)
    options = Options(
        sensitive=everyone, direction=direction, confidence=confidence, **columns, **reading
    )
    prepared = prepare(table, options, intersections=False)
    quantity, notes = Quantity.of(prepared, metric_name(metric), errors_first=True), list[str]()
    names = feature_names(table, features, roles(table, columns))
    declared = table.find_all(categorical, "categorical")
    # Copies show only among all the rows: among those of one outcome, the outcome's is constant.
    found, coded, weights = describing(table, names, declared, prepared, features is None, notes)
    if features is None:
        repeats = [
            name
            for view in prepared.rows.views
            for name in echoes(found, coded, view, loosely=True)
        ]
        what = "copies of the outcome or of the model's output"
        found, coded = without(found, coded, list(dict.fromkeys(repeats)), what, notes)
    if len(quantity.rows) < coded.n_rows:
        coded, weights = coded.take(quantity.rows), weights.take(quantity.rows)

    searched, unseen = _halves(quantity.values, weights, len(coded), least, random_state)
    person_codes = None if weights.person is None else weights.person[searched]
    binning = Binning.of(found, coded.take(searched), person_codes)
    bins, signs = binning.apply(coded), _signs(quantity, side, prepared, notes)
    candidates = list(
        _search(
            bins.take(searched),
            quantity.values[searched],
            weights.take(searched),
            signs,
            depth,
            least,
        )
    )
    test = Unseen(
        quantity.values[unseen], weights.take(unseen), quantity.binary, options.confidence
    )
    confirmed = _confirmed(candidates, bins, unseen, test, least)
    table_found = TableBuilder("description n value rest difference low high p_value size")
    conditions = [tuple(map(binning.condition, choices)) for choices, _ in confirmed]
    for own, (_, figures) in zip(conditions, confirmed, strict=True):
        table_found.add(description=" and ".join(map(str, own)), **figures)
    settings = {x: value for x, value in prepared.settings.items() if x in _SHOWN}
    settings |= {"metric": quantity.metric, "features": [x.name for x in found], "depth": depth}
    settings |= {"side": "both" if len(signs) > 1 else "higher" if signs[0] > 0 else "lower"}
    settings |= {"min_group_size": least, "random_state": random_state}
    settings |= {"searched_rows": len(searched), "confirming_rows": len(unseen)}
    overall = float(np.average(quantity.values, weights=weights.weight))
    reach = _reach(quantity.values[searched], weights.take(searched), least)
    return Subgroups(
        table_found.frame(),
        overall,
        reach,
        settings,
        ordered_notes([*notes, *quantity.notes(prepared)]),
        conditions,
    )


_SHOWN = (
    *("outcome", "score", "prediction", "task", "positive", "negative", "favorable", "threshold"),
    *("direction", "weight", "person", "confidence", "selected_means", "selects_negative_scores"),
    *("given", "selected"),
)


def _signs(quantity: Quantity, side: str | None, prepared: Prepared, notes: list[str]) -> list[int]:
    """1 if the harm is in higher values, and −1 if in lower."""
    metric, sides = quantity.metric, {"higher": [1], "lower": [-1], "both": [1, -1]}
    if side is not None:
        return sides[check_choice("side", side, sides)]
    if metric in SIGNED:
        return [1, -1]
    if metric in HIGHER_IS_BETTER:
        return [-1 if HIGHER_IS_BETTER[metric] else 1]
    if prepared.settings["favorable"] is None:
        notes.append(
            "No favorable= was given, so the harm was taken to lie in lower values. If people want "
            "the other side, name it."
        )
    return [1 if quantity.view.flipped and not quantity.binary else -1]


def _halves(
    values: Array, weights: Weights, n_columns: int, least: int, seed: int | None
) -> tuple[Array, Array]:
    """The rows to search and those to confirm on, with each person's rows on one side."""
    person = np.arange(len(values)) if weights.person is None else pd.factorize(weights.person)[0]
    if (people := int(person.max(initial=-1)) + 1) < 4 * least:
        raise InputError(
            f"The metric is about {people:,} people, and two halves that each hold a subgroup "
            f"and the rest need {4 * least:,}. Lower min_group_size=, or give more rows."
        )
    most = int(np.clip(_SEARCHED_CELLS // n_columns, _FEWEST_SEARCHED, _SEARCHED_ROWS))
    rng = np.random.default_rng(seed)
    n_searched = max(int(people * min(0.5, most / len(values))), 2 * least)
    searched = np.zeros(people, bool)
    searched[rng.choice(people, n_searched, replace=False)] = True
    return np.flatnonzero(searched[person]), np.flatnonzero(~searched[person])


def _search(
    bins: Bins, values: Array, weights: Weights, signs: list[int], depth: int, least: int
) -> Iterator[tuple[tuple[Choice, ...], int]]:
    """Candidates with their signs. Each one's rows are then removed, or it would hide the next."""
    own = clustered(weights.weight, weights.person, [values])
    weight, squares = (np.ones(len(values)) if x is None else x for x in (own.weight, own.squares))
    people = n_people(weights.person, len(values))
    fewest, rows = least * len(values) / people, np.arange(len(values))
    for _ in progress.track(range(N_CANDIDATES), "Searching", N_CANDIDATES):
        if len(rows) < 2 * fewest:
            return
        left = bins.take(rows)
        beams = [
            Beam(left, sign * values[rows], weight[rows], squares[rows], fewest) for sign in signs
        ]
        found = [
            (best, sign)
            for beam, sign in zip(beams, signs, strict=True)
            if (best := beam.best(depth))
        ]
        if not found:
            return
        best, sign = max(found)
        yield best.choices, sign
        rows = rows[~beams[0].members(best.choices)]


def _confirmed(
    candidates: list[tuple[tuple[Choice, ...], int]],
    bins: Bins,
    unseen: Array,
    test: Unseen,
    least: int,
) -> list[tuple[tuple[Choice, ...], dict[str, Any]]]:
    """The strongest first, each with its figures.

    One has to stand out from everyone else, and also where the earlier ones are left out.
    """
    left, found, p_values = np.full(len(unseen), True), [], []
    person = test.weights.person

    def people(flags: Array) -> int:
        return int(flags.sum()) if person is None else len(pd.unique(person[flags]))

    for choices, sign in candidates:
        whole = np.logical_and.reduce([bins.flags(choice) for choice in choices])
        figures = test.figures(members := whole[unseen])
        p_value = test.p_value(figures, sign)
        if not left.all():
            p_value = max(p_value, test.p_value(test.figures(members, left), sign))
        p_values.append(p_value if min(people(members), people(~members)) >= least else 1.0)
        left &= ~members
        difference, low, high = (float(part[0]) for part in test.difference(figures))
        own = {"n": int(members.sum()), "value": figures.value[0], "rest": figures.value[1]}
        own |= {"difference": difference, "low": low, "high": high, "size": int(whole.sum())}
        strength = abs(difference) * np.sqrt(1 / (1 / np.maximum(figures.size[:2], 1)).sum())
        found.append((strength, choices, own))
        if min(sign * low, sign * high) <= 0:  # the test is one-sided, and the interval is not
            p_values[-1] = 1.0
    adjusted = holm(np.array(p_values))
    order = np.argsort([-strength for strength, _, _ in found], kind="stable")
    return [
        (found[k][1], found[k][2] | {"p_value": adjusted[k]})
        for k in order
        if adjusted[k] < 1 - test.confidence
    ]


def _reach(values: Array, weights: Weights, least: int) -> pd.DataFrame:
    """For subgroups of some sizes, the difference that would be found about four times in five."""
    own = clustered(weights.weight, weights.person, [values])
    size = float(effective_size(own.tally(np.zeros(len(values), np.intp), 1))[0])
    spread = np.sqrt(
        np.average((values - np.average(values, weights=own.weight)) ** 2, weights=own.weight)
    )
    shares = np.array([0.01, 0.03, 0.1, 0.3])
    people = n_people(weights.person, len(values))
    difference = _SURELY_FOUND * spread / np.sqrt(size * shares * (1 - shares))
    return pd.DataFrame(
        {
            "share": shares,
            "difference": np.where(shares * people >= 1.2 * least, difference, np.nan),
        }
    )
