"""The public `find_drivers`."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from fairdial.auditing.columns import roles
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared, prepare
from fairdial.auditing.quantities import Quantity, metric_name
from fairdial.auditing.tidy import TableBuilder, objects
from fairdial.docstrings import documented
from fairdial.drivers.models import Model, as_model, opened, own_columns
from fairdial.drivers.walks import Explained, of_model, of_stand_in
from fairdial.errors import InputError, check_whole, listing, quoted
from fairdial.fairness.decisions import SIDES
from fairdial.fairness.metrics import RATES, SCORE_MEANS, Task
from fairdial.files.any_table import load_table
from fairdial.notes import ordered_notes
from fairdial.remedies.common.base import seed_of
from fairdial.results.drivers import Drivers
from fairdial.runtime import progress
from fairdial.runtime.process import keeping_warning_filters
from fairdial.stats.groups import Grouping
from fairdial.stats.people import FEWEST_PEOPLE, people_by_code
from fairdial.tables.attributes import Attributes, has_probabilities
from fairdial.tables.groups import Bins
from fairdial.tables.labels import all_truths, positive_label
from fairdial.tables.references import REST, named_references, reference_of
from fairdial.tables.table import as_list
from fairdial.tables.values import kind_of

MOST_GROUPS = 50


@documented
@keeping_warning_filters
def find_drivers(
    model: Any,
    data: Any,
    *,
    sensitive: Any,
    reference: Any = None,
    metric: str | None = None,
    outcome: Any = None,
    score: Any = None,
    prediction: Any = None,
    features: Any = None,
    categorical: Any = None,
    task: Task | None = None,
    positive: Any = None,
    favorable: Any = None,
    threshold: float | None = None,
    direction: Literal["higher", "lower"] = "higher",
    weight: Any = None,
    person: Any = None,
    bins: Bins | Mapping[Any, Bins] | None = None,
    unknown: Any = None,
    min_group_size: int = 30,
    confidence: float = 0.95,
    random_state: int | None = 0,
    trusted: Any = None,
) -> Drivers:
    """Divide each group's difference from the reference among the columns that make it.

    A share says how this model makes the gap. It is not what a model without the column would gain.

    Parameters
    ----------
    model : estimator, function, path or None
        A fitted model; a function from a table of the features to scores or decisions; or a model
        file. With None, `score` or `prediction` is explained by a stand-in model.
    data : DataFrame or path
        A pandas, polars or Arrow table, or a file as for `read_table`.
    reference : label, dict of labels by attribute, or "rest"
        The group that others are compared with. By default, the largest.
    metric : str
        "selection_rate", which is the default for decisions; "mean_score" or "mean_prediction"; or,
        with `outcome`, "tpr", "fpr", "fnr", "tnr", "error_rate", "brier", "calibration_error",
        "mean_error", "mae" or "mse".
    score : column
        Without a model: the scores to explain.
    prediction : column
        Without a model: the decisions or predicted numbers to explain.
    features : name or list of names
        The columns that a function or a stand-in takes. By default, all that have no other role.
    positive : label
        The positive one of two classes. By default, a model's second class.
    threshold : float
        A score at or above it is a positive decision. By default, a model's own decisions count.
    min_group_size : int
        Groups with fewer people are not explained.
    trusted : list of str
        For a model file, as in `load_model`.

    Returns
    -------
    Drivers

    Examples
    --------
    >>> import fairdial as fd
    >>> loans = fd.datasets.make_loans(2000)
    >>> found = fd.find_drivers(lambda rows: rows["income"] / 1000, loans, sensitive="race")
    >>> set(found.shares.query("share != 0")["feature"])
    {'income'}
    """
    if has_probabilities(sensitive):
        raise InputError(
            "Drivers come from pairing a group's members with the reference's, and group "
            "probabilities do not say who those are. Use find_proxies, or audit with given=."
        )
    if (model is None) == (score is None and prediction is None):
        raise InputError("Give a model or else its outputs, as score= or prediction=, not both.")
    metric, model, notes = metric_name(metric), opened(model, trusted), list[str]()
    least = max(check_whole("min_group_size", min_group_size, 0), FEWEST_PEOPLE)
    columns = {"sensitive": sensitive, "outcome": outcome, "weight": weight, "person": person}
    columns |= {"score": score, "prediction": prediction}
    needed = own_columns(model) if features is None else features
    table = load_table(data, columns | {"features": needed}, others=needed is None)
    declared = table.find_all(categorical, "categorical")
    attributes = Attributes.of(table, sensitive).declared(declared)
    arguments = {"sensitive": attributes.series, "task": task, "positive": positive}
    arguments |= {"favorable": favorable, "threshold": threshold, "direction": direction}
    arguments |= {
        "reference": reference,
        "bins": bins,
        "unknown": unknown,
        "confidence": confidence,
    }
    taken = roles(table, columns | {"sensitive": None})
    offered = [x for x in table.names if x not in (*taken, *attributes.columns)]
    offered = offered if features is None else table.find_all(features, "features")
    wrapped = None if model is None else as_model(model, table, offered, data, notes)
    label = None
    if wrapped is not None:
        label, found = _outputs(wrapped, metric, arguments, outcome is not None, notes)
        for role in found.keys() & ("score", "prediction"):
            found[role] = found[role].set_axis(attributes.series[0].index)
        arguments |= found
        if features is not None and set(wrapped.features) != set(offered):
            raise InputError(
                f"The model takes {listing(wrapped.features, 30)}, and each has a share. Leave "
                "features= out."
            )
    options = Options(**columns | arguments)
    prepared = prepare(table, options, intersections=False)
    quantity = Quantity.of(prepared, metric, errors_first=False)
    if quantity.metric in RATES and RATES[quantity.metric].among_one_decision:
        raise InputError(
            f"metric={quoted(quantity.metric)} is among the people whom the model decides for, who "
            'change with each column. Explain "fpr" and "tpr" instead.'
        )
    seed = seed_of(random_state)
    if wrapped is None:
        chosen = offered, declared, features is None
        explained = of_stand_in(table, prepared, quantity, *chosen, seed, notes)
    else:
        explained = of_model(wrapped, label, table, prepared, quantity)
    return _result(explained, prepared, quantity, options, least, seed, notes)


def _outputs(
    model: Model, metric: str | None, arguments: dict[str, Any], known: bool, notes: list[str]
) -> tuple[Any, dict[str, Any]]:
    """The class whose probability is explained, if one's is; and an audit's arguments for that."""
    positive, classes, found = arguments["positive"], model.classes, {}
    scored = arguments["threshold"] is not None or metric in (*SCORE_MEANS, "mean_prediction")
    scored |= any(x in SIDES and x not in classes for x in as_list(arguments["favorable"]))
    if classes and (len(classes) == 2 or positive is not None):
        if positive is None and not all_truths(classes):
            positive = classes[1]
            notes.append(f"The positive class was taken to be {quoted(positive)}.")
        found["positive"] = positive = positive_label(classes, positive, "the model's classes")
        found["task"] = "binary"
    if classes and scored:
        if positive is None:
            raise InputError("The model has more than two classes. Name one with positive=.")
        if not known and not any(x in SIDES for x in as_list(arguments["favorable"])):
            # Without labels in any column, a class can only be favoured as a side of the scores.
            found |= _favoured_side(as_list(arguments["favorable"]), positive, classes)
        return positive, found | {"score": model.outputs(None, positive)}
    outputs = model.outputs(None)
    if outputs.isna().any():
        raise InputError(
            f"The model gives no output for {outputs.isna().sum():,} rows, of which the first is "
            f"row {outputs.isna().argmax() + 1:,}. Fill their blanks, or leave them out."
        )
    if classes:
        return None, found | {"prediction": outputs.astype("category")}
    numbers = kind_of(outputs) == "number"
    if numbers and not known and not scored and not outputs.between(0, 1).all():
        found["task"] = arguments["task"] or "regression"
    if arguments["task"] == "multiclass" or not numbers:
        return None, found | {"prediction": outputs}
    decided = outputs.isin([0, 1]).all() and not scored
    return None, found | {"prediction" if decided else "score": outputs}


def _favoured_side(favorable: list[Any], positive: Any, classes: list[Any]) -> dict[str, Any]:
    if not favorable:
        return {}
    wanted = positive_label(classes, favorable[0], "the model's classes", "favorable")
    return {"favorable": "high" if wanted == positive else "low"}


def _result(
    explained: Explained,
    prepared: Prepared,
    quantity: Quantity,
    options: Options,
    least: int,
    seed: int,
    notes: list[str],
) -> Drivers:
    shares = TableBuilder("attribute group reference feature share low high")
    gaps = TableBuilder("attribute group reference value reference_value difference low high n")
    walk, rng, references = explained.walk, np.random.default_rng(seed), {}
    named = named_references(prepared.rows.groupings, options.reference)
    for grouping in (x.take(quantity.rows) for x in prepared.rows.groupings):
        code, groups = _compared(grouping, named, explained, least, notes)
        references[grouping.name] = against = REST if code is None else grouping.labels[code]
        for group in progress.track(groups, "Walking between the groups", len(groups)):
            others = (grouping.codes != group) & (grouping.codes < grouping.n_known)
            sides = grouping.codes == group, others if code is None else grouping.codes == code
            own, theirs = map(np.flatnonzero, sides)
            value, low, high = walk.shares(own, theirs, rng, options.confidence)
            order = np.argsort(-np.abs(value[:-1]), kind="stable")
            keys = {
                "attribute": grouping.name,
                "group": grouping.labels[group],
                "reference": against,
            }
            names = objects(explained.names)[order]
            shares.add(feature=names, share=value[order], low=low[order], high=high[order], **keys)
            weights = (None if walk.weight is None else walk.weight[x] for x in (own, theirs))
            means = [
                np.average(quantity.values[x], weights=w)
                for x, w in zip((own, theirs), weights, strict=True)
            ]
            gaps.add(
                value=means[0],
                reference_value=means[1],
                difference=value[-1],
                low=low[-1],
                high=high[-1],
                n=len(own),
                **keys,
            )
    settings = prepared.settings | explained.settings
    settings |= {
        "metric": quantity.metric,
        "reference": references,
        "min_group_size": least,
        "random_state": seed,
    }
    for name in ("by", "period", "count", "min_share", "tolerance", "min_ratio", "impact"):
        settings.pop(name, None)
    return Drivers(
        shares.frame(), gaps.frame(), settings, ordered_notes([*notes, *quantity.notes(prepared)])
    )


def _compared(
    grouping: Grouping, named: dict[Any, Any], explained: Explained, least: int, notes: list[str]
) -> tuple[int | None, list[int]]:
    """The reference, and the groups that are explained."""
    walk, name = explained.walk, quoted(grouping.name)
    sizes = grouping.expected(None)
    if walk.person is not None:
        sizes = people_by_code(walk.person, grouping.codes, grouping.size)
    sizes = sizes[: grouping.n_known]
    code = reference_of(grouping, named, grouping.expected(walk.weight))
    groups = [g for g in np.flatnonzero(sizes >= least).tolist() if g != code]
    behind = sizes.sum() - sizes.max(initial=0) if code is None else sizes[code]
    if not groups or behind < least:
        raise InputError(
            f"{name} needs a reference and another group of {least:,} people each, among those "
            "that the metric is about. Lower min_group_size=, or give more rows."
        )
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"{name} has {len(groups):,} groups to explain, and the limit is {MOST_GROUPS}. Merge "
            "some, or raise min_group_size=."
        )
    if small := [grouping.labels[g] for g in np.flatnonzero(sizes < least)]:
        notes.append(
            f"By {name}, groups under {least:,} people are not explained: {listing(small)}."
        )
    return code, groups
