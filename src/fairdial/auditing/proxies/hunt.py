"""The hunt for proxies: the tau table, and the way in to the ranking."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.tidy import TableBuilder, objects
from fairdial.docstrings import documented
from fairdial.errors import InputError, check_number, listing, quoted
from fairdial.fairness.correlation import (
    correlated_groups,
    level_correlation,
    numeric_correlation,
    undefined,
)
from fairdial.results.proxies import Proxies, Ranking
from fairdial.runtime.threads import jobs_for, map_threads
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, Target
from fairdial.stats.estimates import Estimate
from fairdial.stats.groups import Grouping
from fairdial.stats.people import FEWEST_PEOPLE, clustered, count_people
from fairdial.stats.probabilities import ProbableGrouping
from fairdial.stats.ranks import rank
from fairdial.stats.weights import Weights
from fairdial.tables.attributes import Attributes
from fairdial.tables.copies import copy_notes
from fairdial.tables.encoder import Feature, learn_features
from fairdial.tables.groups import as_groupings, grouping_notes
from fairdial.tables.selection import select_features
from fairdial.tables.table import Table

RANKING_ROWS = 100_000
_PROBABLE = (
    "{} is known only as probabilities. Tau is the regression's estimate, which overstates it for "
    "a column that went into them, such as a postcode; its interval spans the weighted estimate's "
    "too. The ranking says how well each column recovers a group's probability."
)


@documented
def find_proxies(
    data: Any,
    *,
    sensitive: Any,
    outcome: Any = None,
    features: Any = None,
    categorical: Any = None,
    person: Any = None,
    unknown: Any = None,
    confidence: float = 0.95,
    random_state: int | None = 0,
) -> Proxies:
    """Find the columns that carry the sensitive attributes.

    Parameters
    ----------
    data : DataFrame or array
        A pandas, polars or Arrow table, or a 2-D array.
    outcome : column
        If given, the ranking also says how much each column tells about it.
    random_state : int or None
        Seeds the ranking's folds.

    Returns
    -------
    Proxies
        Each column's correlations with the groups, a ranking, and the columns worth deweighting.

    Examples
    --------
    >>> from fairdial.datasets import make_loans
    >>> sorted(find_proxies(make_loans(), sensitive="race", outcome="repaid").suggested)
    ['age', 'income', 'postcode']
    """
    table = Table(data)
    attributes = Attributes.of(table, sensitive)
    target = None if outcome is None else table.column(outcome, "outcome")
    declared = table.find_all(categorical, "categorical")
    named = None if person is None else table.column(person, "person")
    taken = [series.name for series in (*attributes.series, target, named) if series is not None]
    names = feature_names(table, features, taken)
    groupings = as_groupings(attributes.declared(declared), unknown=unknown)
    found = select_features(
        *learn_features(table, names, declared),
        declared=declared if features is None else names,
        groupings=groupings,
        outcome=target,
        person=named,
        counters=True,
    )
    notes = [*table.notes, *found.notes, *copy_notes(found.copies, "so our models leave it out")]
    notes += grouping_notes(groupings, unknown)
    confidence = check_number("confidence", confidence, 0.5, 0.99999)
    sample = found.features, found.columns, groupings, target, found.people.codes
    return hunt(*sample, notes, confidence, random_state)


def feature_names(table: Table, features: Any, taken: list[Hashable]) -> list[Hashable]:
    """The named features, or else every column that has no other role."""
    if features is None:
        return [name for name in table.names if name not in taken]
    names = table.find_all(features, "features")
    for name in set(names) & set(taken):
        raise InputError(
            f"features={quoted(name)} is the person, a sensitive attribute or the outcome. "
            "Take it out."
        )
    return names


def hunt(
    features: list[Feature],
    columns: Columns,
    groupings: list[Grouping],
    outcome: pd.Series | None,
    person: Array | None,
    notes: list[str],
    confidence: float,
    random_state: int | None,
) -> Proxies:
    """`find_proxies` on coded columns."""
    if not features:
        raise InputError(
            "There are no feature columns. Give a table that has more than the sensitive "
            "attributes, the outcome and identifiers."
        )
    table = TableBuilder("feature level attribute group tau low high")
    largest = np.full((len(features), len(groupings)), np.nan)
    thinned = []
    weights = clustered(None, person, (grouping.codes for grouping in groupings))
    work = partial(_correlate, groupings=groupings, weights=weights, confidence=confidence)
    notes = [*notes, *(_PROBABLE.format(quoted(x.name)) for x in groupings if x.estimated)]
    results = map_threads(work, list(columns), jobs_for(columns.n_rows))
    for j, (feature, found) in enumerate(zip(features, results, strict=True)):
        levels = objects(feature.levels or [None])
        if feature.levels:
            # A level of a few people would tell their group, and little else.
            codes = columns.arrays[j] + np.intp(1)
            sizes = count_people(codes, len(levels) + 1, Target(codes, 0, person=person))
            shown = np.flatnonzero(sizes[1:] >= FEWEST_PEOPLE)
            if len(shown) < len(levels):
                levels, found = levels[shown], [estimate.take(shown) for estimate in found]
                thinned.append(feature.name)
        for a, (grouping, estimate) in enumerate(zip(groupings, found, strict=True)):
            groups, tau = objects(correlated_groups(grouping)), estimate.value.ravel()
            table.add(
                feature=feature.name,
                level=levels.repeat(len(groups)),
                attribute=grouping.name,
                group=np.tile(groups, len(levels)),
                tau=tau,
                low=estimate.low.ravel(),
                high=estimate.high.ravel(),
            )
            if len(tau):
                largest[j, a] = tau[np.argmax(np.fmax(np.abs(tau), -1))]
    if thinned:
        few = f"levels that fewer than {FEWEST_PEOPLE} people have"
        notes = [*notes, f"Tau leaves out the {few}, in {listing(thinned)}."]
    names = [feature.name for feature in features]
    gaps = [
        name for name, (x, n) in zip(names, columns, strict=True) if not n and np.isnan(x).any()
    ]
    if gaps:
        notes = [*notes, f"Tau leaves out the rows where a column is missing: {listing(gaps)}."]

    # The ranking keeps its own copy of the rows, as the caller's may change before it is read.
    rng = np.random.default_rng(random_state)
    rows = np.arange(columns.n_rows)
    if len(rows) > RANKING_ROWS:
        rows = rng.choice(rows, RANKING_ROWS, replace=False)
        notes = [*notes, f"The ranking uses a random sample of {RANKING_ROWS:,} rows."]
    sample = columns.take(rows), [grouping.take(rows) for grouping in groupings]
    sampled = None if outcome is None else outcome.take(rows)
    seed = int(rng.integers(2**32))
    settings = {
        "sensitive": [grouping.name for grouping in groupings],
        "outcome": None if outcome is None else outcome.name,
        "features": names,
        "categorical": [feature.name for feature in features if feature.kind == "category"],
        "confidence": confidence,
        "random_state": random_state,
    }
    people = None if person is None else person[rows]
    ranking = partial(_rank, features, *sample, sampled, people, largest, confidence, seed)
    return Proxies(table.frame(), settings, notes, ranking)


def _rank(*arguments: Any) -> Ranking:
    """Imported late, as it loads numba, which tau does not need."""
    from fairdial.auditing.proxies.ranking import rank_columns

    return rank_columns(*arguments)


def _correlate(
    column: tuple[Array, int], groupings: list[Grouping], weights: Weights, confidence: float
) -> list[Estimate]:
    values, n_levels = column
    if n_levels:
        # Rows of rare levels are in none of those that are shown.
        codes, shown = np.where(values < 0, n_levels, values), np.arange(n_levels)
        size = n_levels + int(values.min() < 0)

        def tau(grouping: Grouping) -> Estimate:
            return level_correlation(codes, size, grouping, weights, confidence).take(shown)

    else:
        known = ~np.isnan(values)
        if not known.any():
            return [undefined(len(correlated_groups(grouping))) for grouping in groupings]
        if not known.all():
            values, groupings = values[known], [grouping.take(known) for grouping in groupings]
            weights = weights.take(known)
        ranked = rank(values, weights)

        def tau(grouping: Grouping) -> Estimate:
            return numeric_correlation(values, ranked, grouping, confidence)

    def spanning(grouping: Grouping) -> Estimate:
        found = tau(grouping)
        if not isinstance(grouping, ProbableGrouping):
            return found
        other = tau(twin := grouping.weighted(weights))
        hidden = np.where(np.asarray(twin.counted), 0, np.nan)
        low, high = np.fmin(found.low, other.low), np.fmax(found.high, other.high)
        return replace(found, value=found.value + hidden, low=low + hidden, high=high + hidden)

    return list(map(spanning, groupings))
