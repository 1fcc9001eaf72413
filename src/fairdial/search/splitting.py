"""From the user's table to the search's rows and the rows that are set aside."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import InputError, check_choice, quoted
from fairdial.fairness.metrics import TASKS
from fairdial.remedies.common.training import Training, read_training
from fairdial.search.own_rows import read_test
from fairdial.search.parts import Part, Roles, read_part
from fairdial.stats.arrays import Array
from fairdial.stats.folds import assign_folds
from fairdial.tables.attributes import Attributes
from fairdial.tables.labels import outcome_task
from fairdial.tables.screening import refuse_leaks
from fairdial.tables.table import Table
from fairdial.tables.targets import as_target
from fairdial.tables.values import FEW_VALUES, is_continuous, kind_of

FEWEST_ROWS, FEWEST_PERSONS = 40, 8


@dataclass(frozen=True)
class Split:
    training: Training
    """The search's rows, coded."""
    search: Part
    aside: Part
    notes: list[str]


def split(table: Table, test: Table | None, roles: Roles, task: str | None, seed: int) -> Split:
    """Unless `test` gives the rows, set a quarter aside, with each person's rows together."""
    y, notes = table.column(roles.outcome, "outcome"), list(table.notes)
    declared = table.find_all(roles.categorical, "categorical")
    classes = _has_classes(y, task, y.name in declared, notes)
    # Numbers that are few are groups for every method, fair ridge included.
    attributes = Attributes.of(table, roles.sensitive)
    coded = [s.name for s in attributes.plain if kind_of(s) != "category" and not is_continuous(s)]
    if roles.bins is None:
        declared = list(dict.fromkeys([*declared, *coded]))
    whole, people = read_part(table, roles, declared, classes, notes)
    if len(whole.outcome) < FEWEST_ROWS:
        raise InputError(
            f"The search needs {FEWEST_ROWS} rows with an outcome, and has {len(whole.outcome)}."
        )
    kept = np.full(len(whole.outcome), True)
    if test is None:
        values = as_target(whole.outcome, classes)[0].values
        kinds = [grouping.codes for grouping in whole.groupings]
        kept = _quarters(values, classes, kinds, people.codes, seed) > 0
    search = whole.take(kept, people)
    training = read_training(
        search.frame,
        search.outcome,
        None,
        sensitive=attributes.argument,
        categorical=[name for name in declared if name in search.frame],
        person=_name(table, roles.person, "person"),
        weight=_name(table, roles.weight, "weight"),
        classes=classes,
        unknown=roles.unknown,
        counters=roles.features is None,
        people=people.take(kept),
    )
    if roles.features is None:
        refuse_leaks(training.leaks)
    # The search and its final audit must cut a continuous attribute alike.
    training = replace(training, groupings=search.groupings)
    if test is None:
        return Split(training, search, whole.take(~kept, people), notes)
    try:
        aside = read_test(test, roles, training, search, notes)
    except InputError as error:
        raise InputError(f"In the test table: {error}") from error
    return Split(training, search, aside, notes)


def _name(table: Table, column: Any, argument: str) -> Hashable | None:
    return None if column is None else table.column(column, argument).name


def _has_classes(y: pd.Series, task: str | None, declared: bool, notes: list[str]) -> bool:
    if task is None:
        task = "multiclass" if declared else outcome_task(y)
        if task == "regression" and y.nunique() <= FEW_VALUES:
            notes.append(
                f"The numbers in {quoted(y.name)} were taken as quantities. If they are classes, "
                'say task="multiclass".'
            )
    if check_choice("task", task, TASKS) == "binary" and (n := len(as_target(y, True)[1])) > 2:
        raise InputError(f'task="binary" needs two labels, and {quoted(y.name)} has {n}.')
    return task != "regression"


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
