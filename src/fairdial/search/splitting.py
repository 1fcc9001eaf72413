"""From the user's table to the search's rows and the rows that are set aside."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.proxies import feature_names
from fairdial.errors import InputError, check_choice, plural, quoted
from fairdial.remedies.training import Training, read_training
from fairdial.stats.arrays import Array
from fairdial.stats.folds import deal
from fairdial.stats.metrics import TASKS
from fairdial.tables.groups import Grouping, as_groupings
from fairdial.tables.labels import outcome_task
from fairdial.tables.table import Table
from fairdial.tables.targets import as_target
from fairdial.tables.values import FEW_VALUES, is_continuous, kind_of

FEWEST_ROWS = 40


@dataclass(frozen=True)
class Part:
    """Some of the rows."""

    frame: pd.DataFrame
    """The features and the sensitive attributes."""
    outcome: pd.Series
    groupings: list[Grouping]
    given: list[pd.Series]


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
    task: str | None,
    seed: int,
) -> Split:
    """Set a quarter aside, stratified by outcome and group, before any feature is looked at."""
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
    groupings = as_groupings(attributes)
    kinds = [grouping.codes[rows] for grouping in groupings]
    fold = deal([target.values[rows], *kinds], 4, np.random.default_rng(seed))
    for codes in [*kinds, target.values[rows]] if classes else kinds:
        # No model could be asked about a group or class that only the set-aside rows hold.
        fold[~np.isin(codes, codes[fold > 0])] = 1

    used = feature_names(table, features, [*names, y.name])
    columns = [*(table.column(name, "features") for name in used), *attributes]

    def part(own: Array) -> Part:
        def take(series: pd.Series) -> pd.Series:
            return series.take(own).reset_index(drop=True)

        frame = pd.DataFrame({series.name: take(series) for series in columns}, copy=False)
        return Part(frame, take(y), [g.take(own) for g in groupings], list(map(take, confounders)))

    search, aside = part(rows[fold > 0]), part(rows[fold == 0])
    training = read_training(
        search.frame,
        search.outcome,
        None,
        sensitive=names,
        categorical=[name for name in declared if name in search.frame],
        classes=classes,
        counters=features is None,
    )
    return Split(training, search, aside, [*table.notes, *notes])
