"""The public `audit`."""

from collections.abc import Mapping
from typing import Any, Literal

from fairdial.auditing.analysis import analyse
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import column_arguments, prepare
from fairdial.auditing.published import audit_counts, refuse_counts_as_decisions
from fairdial.docstrings import documented
from fairdial.fairness.metrics import Task
from fairdial.files.any_table import open_table
from fairdial.files.cells.periods import Period
from fairdial.files.engines import LargeTable
from fairdial.results.audit import Audit
from fairdial.tables.groups import Bins


@documented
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
    by: Any = None,
    period: Period | None = None,
    person: Any = None,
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
    data : DataFrame, path or lazy frame
        A pandas, polars or Arrow table; a path, as for `read_table`; or a DuckDB relation, a polars
        LazyFrame or a PySpark frame. A large file or lazy frame is aggregated and never loaded.
    sensitive : column or list of columns
        One attribute or a list; with several, their intersection is audited too. An attribute may
        be `GroupProbabilities`.
    outcome : column
        What really happened. Without it, only the metrics that need none are given.
    score : column, or dict of columns by class
        A number to be cut at `threshold`.
    reference : label, dict of labels by attribute, or "rest"
        The group that others are compared with. By default, the largest; "rest" is everyone else.
    by : column or list of columns
        Each value, such as a job, also gets an audit of its own, in the result's `segments`.
    period : {"day", "week", "month", "quarter", "year"}
        With a column of dates in `by`: the length of a segment.
    person : column
        Tells which rows belong to one person, household or clinic. Intervals allow for them.
    weight : column
        A sampling weight.
    selected : column
        With `count`, and in place of decisions: how many of each row's people were selected.
    min_share : float
        Groups under this share of all the people are left out of the impact ratios.
    min_group_size : int
        Groups with fewer rows are left out of the criteria.
    min_ratio : float
        A smaller ratio is a disparity.

    Returns
    -------
    Audit
        Each metric by group, the disparities, each criterion's finding and, with `favorable`, the
        impact ratios.

    Examples
    --------
    >>> groups = ["a", "a", "b", "b"]
    >>> result = audit(sensitive=groups, outcome=[1, 0, 1, 1], prediction=[1, 0, 1, 0])
    >>> result.by_group("tpr")["tpr"].tolist()
    [1.0, 0.5]
    """
    options = Options(
        sensitive=sensitive,
        outcome=outcome,
        score=score,
        prediction=prediction,
        task=task,
        positive=positive,
        threshold=threshold,
        direction=direction,
        reference=reference,
        given=given,
        by=by,
        period=period,
        person=person,
        weight=weight,
        count=count,
        selected=selected,
        bins=bins,
        unknown=unknown,
        favorable=favorable,
        min_share=min_share,
        min_group_size=min_group_size,
        tolerance=tolerance,
        min_ratio=min_ratio,
        confidence=confidence,
    )
    with open_table(data, column_arguments(options)) as table:
        if isinstance(table, LargeTable):
            from fairdial.auditing.large.passes import audit_large

            found = audit_large(table, options)
            if isinstance(found, Audit):
                return found
            table = found
    if selected is not None:
        return audit_counts(table, options)
    refuse_counts_as_decisions(table, options)
    return analyse(prepare(table, options), options)
