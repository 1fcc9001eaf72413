"""Settings that name columns by position, which must not land on other columns."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np

from fairdial.errors import InputError, listing, quoted
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.model import Input

_MONOTONE = ("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc")
ONE_EACH = {
    *_MONOTONE,
    *("feature_weights", "feature_types", "feature_contri", "max_bin_by_feature"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
}
"""Settings with one value for each column."""
LISTING = {
    *("interaction_constraints", "interaction_cst", "categorical_features", "categorical_feature"),
    *("categorical_column", "cat_features", "ignored_features"),
}
"""Settings that list some columns."""


def given_columns(inputs: Sequence[Input]) -> list[tuple[Hashable, bool]]:
    """For each column that the estimator gets: its feature, and whether it is an indicator."""
    return [(each.feature.name, each.form == "indicators") for each in inputs for _ in each.labels]


def check_positions(
    estimator: Any, counted: Sequence[Hashable], inputs: Sequence[Input], n_in_table: int
) -> None:
    """Refuse a setting that would act on other columns than those that the user `counted`."""
    given = [None if indicator else name for name, indicator in given_columns(inputs)]
    for name, places, length in _settings(estimator):
        if not places:
            continue
        plain = all(k < len(given) and given[k] is not None for k in places)
        same = plain and all(k < len(counted) and given[k] == counted[k] for k in places)
        # One value for each column that is given leaves no doubt, unless X has as many.
        as_given = length == len(given) and length not in (len(counted), n_in_table)
        short = name in _MONOTONE and length is not None and length < len(given)
        if short and needs.is_from(list(needs.steps(estimator))[-1], "lightgbm"):
            same = False
        if (same and (length or 0) <= len(counted)) or (plain and as_given):
            continue
        spread = [x.feature.name for x in inputs if x.form == "indicators"]
        names = [x.feature.name for x in inputs]
        way_out = (
            f"It takes no categories, so it gets a column for each level of {listing(spread)}. "
            "Let it take them (in XGBoost, enable_categorical), or make those columns numbers."
            if spread
            else f"It is given {listing(names, 50)}. Count those alone, or use their names."
        )
        raise InputError(
            f"The estimator's setting {quoted(name)} goes by position, and would act on other "
            f"columns than were meant. {way_out}"
        )


def is_monotone(estimator: Any) -> bool:
    """Whether a setting makes its score only rise, or only fall, with some column."""
    found = list(needs.settings(estimator))
    if needs.is_from(estimator, "lightgbm", "Booster"):
        found += estimator.params.items()
    return any(name in _MONOTONE and re.search(r"\b1\b", str(value)) for name, value in found)


def _settings(estimator: Any) -> Iterator[tuple[str, list[int], int | None]]:
    """Each setting by position: its name, the positions that it acts on, and its length."""
    for pipeline in needs.pipelines_in(estimator) or [estimator]:
        parts = list(needs.steps(pipeline))
        for step in parts:
            if needs.is_from(step, "sklearn", "ColumnTransformer"):
                for _, _, columns in step.transformers:
                    yield "transformers", *_places(columns, False)
                break
            if step is not parts[-1] and needs.codes_text(step):
                break  # later steps count its columns, not the table's
            # A search around the last step may list settings for it.
            for name, value in needs.settings(pipeline if step is parts[-1] else step):
                if name in ONE_EACH | LISTING:
                    yield name, *_places(value, name in ONE_EACH)


def _places(value: Any, one_each: bool) -> tuple[list[int], int | None]:
    if isinstance(value, str):  # as in "(0, 1, -1)" or "[[0, 1], [2]]"
        if not re.fullmatch(r"[-+\d.,\s()\[\]]+", value):
            return [], None
        value = [int(float(x)) for x in re.findall(r"[-+]?[\d.]+", value)]
    if isinstance(value, slice):
        ends = [value.start, value.stop - 1 if is_place(value.stop) else None]
        return [end for end in ends if is_place(end)], None
    if isinstance(value, Mapping):
        return [key for key in value if is_place(key)], None
    if not isinstance(value, list | tuple | set | range | np.ndarray):
        return [value] if is_place(value) else [], None
    items = list(value)
    if one_each or (items and all(isinstance(item, bool | np.bool_) for item in items)):
        return [k for k, item in enumerate(items) if item], len(items)
    return [k for item in items for k in _places(item, False)[0]], None


def is_place(value: Any) -> TypeGuard[int]:
    return isinstance(value, int | np.integer) and bool(value >= 0)
