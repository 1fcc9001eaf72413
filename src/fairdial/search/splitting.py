"""From the user's table to the search's rows and the rows that are set aside."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.proxies.hunt import feature_names
from fairdial.errors import InputError, check_choice, plural, quoted
from fairdial.fairness.metrics import TASKS
from fairdial.remedies.common.training import Training, read_training
from fairdial.stats.arrays import Array
from fairdial.stats.folds import assign_folds
from fairdial.stats.groups import Grouping
from fairdial.tables.encoder import learn_features
from fairdial.tables.groups import as_groupings
from fairdial.tables.labels import outcome_task
from fairdial.tables.screening import refuse_leaks
from fairdial.tables.selection import select_features
from fairdial.tables.table import Table
from fairdial.tables.targets import as_target
from fairdial.tables.values import FEW_VALUES, is_continuous, kind_of

FEWEST_ROWS, FEWEST_PERSONS = 40, 8


@dataclass(frozen=True)
class Part:
    """Some of the rows."""

    frame: pd.DataFrame
    """The features, the sensitive attributes and the column of people."""
    outcome: pd.Series
    groupings: list[Grouping]
    given: list[pd.Series]
    person: Array | None


@dataclass(frozen=True)
class Split:
    training: Training
    """The search's rows, coded."""
    search: Part
    aside: Part
    notes: list[str]


def split(
    table: Table,
    *,
    sensitive: Any,
    outcome: Any,
    features: Any,
    categorical: Any,
    given: Any,
    person: Any,
    unknown: Any = None,
    task: str | None,
    seed: int,
) -> Split:
    """Set a quarter aside, stratified by outcome and group, with each person's rows together."""
    attributes, y = table.columns(sensitive, "sensitive"), table.column(outcome, "outcome")
    confounders = [] if given is None else table.columns(given, "given")
    names = [series.name for series in attributes]
    if y.name in names:
        raise InputError(
            f"outcome={quoted(y.name)} is also a sensitive attribute. Name two columns."
        )
    declared, notes = table.find_all(categorical, "categorical"), []
    if task is None:
        task = "multiclass" if y.name in declared else outcome_task(y)
        if task == "regression" and y.nunique() <= FEW_VALUES:
            notes.append(
                f"The numbers in {quoted(y.name)} were taken as quantities. If they are classes, "
                'say task="multiclass".'
            )
    classes = check_choice("task", task, TASKS) != "regression"
    target, labels, missing = as_target(y, classes)
    if task == "binary" and len(labels) > 2:
        raise InputError(f'task="binary" needs two labels, and {quoted(y.name)} has {len(labels)}.')
    rows = np.flatnonzero(~missing)
    if missing.any():
        notes.append(f"Left out {plural(missing.sum(), 'row')} with no {quoted(y.name)}.")
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"The search needs {FEWEST_ROWS} rows with an outcome, and has {len(rows)}."
        )

    # Numbers that are few are groups for every method, fair ridge included.
    coded = [s.name for s in attributes if kind_of(s) != "category" and not is_continuous(s)]
    declared = list(dict.fromkeys([*declared, *coded]))
    attributes = [s.astype("category") if s.name in declared else s for s in attributes]
    groupings = as_groupings(attributes, unknown=unknown)
    named = None if person is None else table.column(person, "person")
    roles = [*names, y.name]
    if named is not None and named.name in roles:
        raise InputError(f"person={quoted(named.name)} has another role too. Name two columns.")
    used = feature_names(table, features, roles if named is None else [*roles, named.name])
    people = select_features(
        *learn_features(table, used, declared, rows if missing.any() else None),
        declared=declared,
        groupings=[grouping.take(rows) for grouping in groupings],
        outcome=target.values[rows],
        person=None if named is None else named.iloc[rows],
        counters=features is None,
    ).people
    kinds = [grouping.codes[rows] for grouping in groupings]
    fold = _quarters(target.values[rows], classes, kinds, people.codes, seed)
    columns = [*(table.column(name, "features") for name in used), *attributes]
    columns += [] if named is None else [named]

    def part(chosen: Array) -> Part:
        def take(series: pd.Series) -> pd.Series:
            return series.take(rows[chosen]).reset_index(drop=True)

        frame = pd.DataFrame({series.name: take(series) for series in columns}, copy=False)
        own = [grouping.take(rows[chosen]) for grouping in groupings]
        return Part(frame, take(y), own, list(map(take, confounders)), people.take(chosen).codes)

    search, aside = part(fold > 0), part(fold == 0)
    training = read_training(
        search.frame,
        search.outcome,
        None,
        sensitive=names,
        categorical=[name for name in declared if name in search.frame],
        person=None if named is None else named.name,
        classes=classes,
        unknown=unknown,
        counters=features is None,
        people=people.take(fold > 0),
    )
    if features is None:
        refuse_leaks(training.leaks)
    # The search and its final audit must cut a continuous attribute alike.
    return Split(
        replace(training, groupings=search.groupings), search, aside, [*table.notes, *notes]
    )


def _quarters(
    outcome: Array, classes: bool, groups: list[Array], person: Array | None, seed: int
) -> Array:
    """Each row's quarter; the first is set aside."""
    if person is not None and person.max() + 1 < FEWEST_PERSONS:
        raise InputError(
            f"The search needs {FEWEST_PERSONS} different people, and person= has "
            f"{person.max() + 1}. Name a column with more values."
        )
    fold = assign_folds([outcome, *groups], 4, np.random.default_rng(seed), person)
    for codes in [*groups, outcome] if classes else groups:
        # No model could be asked about a group or class that only the set-aside rows hold.
        lone = ~np.isin(codes, codes[fold > 0])
        fold[lone if person is None else np.isin(person, person[lone])] = 1
    if fold.all():
        raise InputError(
            "No row can be set aside, as each is alone in its group. Merge the groups."
        )
    return fold
