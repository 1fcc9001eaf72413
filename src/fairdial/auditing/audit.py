"""The public `audit`."""

from collections.abc import Mapping
from typing import Any, Literal

from fairdial.auditing.analysis import analyse
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import column_arguments, prepare
from fairdial.auditing.published import audit_counts, refuse_counts_as_decisions
from fairdial.results.audit import Audit
from fairdial.stats.metrics import Task
from fairdial.stats.weights import Weights
from fairdial.tables.engines import LargeTable, open_table
from fairdial.tables.groups import Bins
from fairdial.tables.table import Table


def audit(
    data: Any = None,
    *,
    sensitive: Any,
    outcome: Any = None,
    score: Any = None,
    prediction: Any = None,
    task: Task | None = None,
    positive: Any = None,
    threshold: float | None = None,
    direction: Literal["higher", "lower"] = "higher",
    reference: Any = None,
    given: Any = None,
    weight: Any = None,
    count: Any = None,
    selected: Any = None,
    bins: Bins | Mapping[Any, Bins] | None = None,
    unknown: Any = None,
    favorable: Any = None,
    min_share: float = 0.0,
    min_group_size: int = 0,
    tolerance: float = 0.05,
    min_ratio: float = 0.8,
    confidence: float = 0.95,
) -> Audit:
    """Measure a model's utility and unfairness by group, with intervals and tests.

    A column argument is a name in `data`, or the values themselves.

    Parameters
    ----------
    data
        A pandas, polars or Arrow table; a path, as for `read_table`; or a DuckDB relation, a polars
        LazyFrame or a PySpark frame. A large file or lazy frame is aggregated and never loaded.
    sensitive
        One attribute or a list; with several, their intersection is audited too.
    outcome
        What really happened. Without it, only the metrics that need none are given.
    score
        A number to be cut at `threshold`. For several classes, a dict of columns by class.
    prediction
        The decision or, in regression, the predicted number.
    task
        "binary", "multiclass" or "regression"; by default, inferred from the outcome.
    positive
        The positive label. Inferred only for 0/1, false/true and no/yes.
    threshold
        A score at or above it is a positive decision. Default: 0.5 for scores within [0, 1].
    direction
        "lower" if a score at or below the threshold is the positive decision.
    reference
        The group that others are compared with (default: the largest), a dict by attribute, or
        "rest" for everyone else.
    given
        Confounders, for conditional parity.
    weight, count
        A sampling weight; a frequency, as if the row were repeated.
    selected
        With `count`, and in place of decisions: how many of each row's people were selected.
    bins
        How a continuous attribute is cut for rates: a number of quantile ranges (default: 4),
        their edges, or a dict by attribute.
    unknown
        Labels that mean "group not known". Default: the usual ones, such as "Unknown" and
        "Prefer not to say"; `[]` for none.
    favorable
        The decision that people want: one label or several, or "high" or "low" for scores.
        *Selected* then means favoured, everywhere. Gives `impact`.
    min_share
        Groups under this share of all the people are left out of the impact ratios.
    min_group_size
        Groups with fewer rows are left out of the criteria.
    tolerance, min_ratio
        A gap above the first, or a ratio below the second, is a disparity. In regression the
        tolerance is in standard deviations.
    confidence
        The level of every interval.

    Examples
    --------
    >>> groups = ["a", "a", "b", "b"]
    >>> result = audit(sensitive=groups, outcome=[1, 0, 1, 1], prediction=[1, 0, 1, 0])
    >>> result.by_group("tpr")["tpr"].tolist()
    [1.0, 0.5]
    """
    options = Options(**{name: value for name, value in locals().items() if name != "data"})
    with open_table(data, column_arguments(options)) as table:
        if isinstance(table, LargeTable):
            from fairdial.auditing.aggregated import audit_large

            return audit_large(table, options)
    if selected is not None:
        return audit_counts(table, options)
    refuse_counts_as_decisions(table, options)
    return analyse(prepare(table, options), options)


def audit_weighted(weights: Weights, **arguments: Any) -> Audit:
    """`audit` of columns given as values, under weights that are worked out already."""
    options = Options(**(audit.__kwdefaults__ or {}) | arguments)
    return analyse(prepare(Table(None), options, weights), options)
