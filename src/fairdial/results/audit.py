"""The result of an audit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice
from fairdial.fairness.criteria import CriterionName, ImpactGate, gates
from fairdial.fairness.metrics import ALIASES
from fairdial.notes import Note
from fairdial.report.lookup import stacked
from fairdial.results.base import Result
from fairdial.results.gates import failures


@documented
@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """Utility and unfairness by group, as `audit` returns them.

    Each table has one figure in each row. In a multiclass audit, a `label` column names the class.
    `plot` has the kinds "rates", "ratios", "roc", "calibration", "scores", "thresholds" and, with
    `by`, "segments".

    For `GroupProbabilities`, figures are the regression's. Columns that end in `weighted` hold the
    weighted estimate, and intervals span both.

    Attributes
    ----------
    overall : DataFrame
        metric, value, low, high.
    metrics : DataFrame
        attribute, group, metric, value, low, high, n (the rows behind the figure).
    disparities : DataFrame
        attribute, group, reference, metric, difference, ratio, their _low and _high, p_value.
    criteria : DataFrame
        attribute, criterion, gap, low, high, ratio, ratio_low, ratio_high, tolerance, finding;
        higher and lower (the groups that set the gap, unless it is a conditional one), and
        higher_n and lower_n (the rows behind their figures).
    impact : DataFrame
        attribute, group, count, selected, rate, ratio, their _low and _high, below_four_fifths,
        excluded, z, p_value; and reference, reference_ratio, below_min_ratio, reference_p_value,
        which follow `reference` and `min_ratio`. Empty without `favorable`.
    curves : DataFrame
        attribute, group, threshold, and the rates there with their _low and _high.
    calibration : DataFrame
        attribute, group, score (a bin's mean), value (its share of positives), low, high, n.
    strata : DataFrame
        With `given`: attribute, given, stratum, group, reference, value (the selection rate or mean
        prediction there), low, high, n, difference with its _low and _high, and disparity (whether
        the group is a side of one there). Where the comparison takes fits, the strata are each
        confounder's levels or quartiles, and the difference allows for all the confounders.
    segments : dict of Audit by label
        With `by`: the audit of each segment's rows.
    settings
    notes

    Examples
    --------
    >>> import fairdial as fd
    >>> result = fd.audit(sensitive=["a"] * 50 + ["b"] * 50, prediction=[1] * 55 + [0] * 45)
    >>> result.criteria[["criterion", "finding"]].values.tolist()
    [['demographic_parity', 'disparity']]
    >>> result.passes("demographic_parity")
    False
    """

    overall: pd.DataFrame
    metrics: pd.DataFrame
    disparities: pd.DataFrame
    criteria: pd.DataFrame
    impact: pd.DataFrame
    curves: pd.DataFrame
    calibration: pd.DataFrame
    strata: pd.DataFrame
    segments: dict[Any, Audit]
    settings: dict[str, Any]
    notes: list[Note]

    report_folder = "audit"
    _parts = (
        *("overall", "metrics", "disparities", "criteria", "impact", "curves", "calibration"),
        *("strata", "segments", "settings", "notes"),
    )

    def by_group(self, *metrics: str) -> pd.DataFrame:
        """The values of some metrics, side by side.

        Parameters
        ----------
        metrics : str
            Such as "selection_rate" and "tpr". By default, all.

        Returns
        -------
        DataFrame
            A row for each group, and a column for each metric.
        """
        known = list(self.metrics["metric"].unique())
        wanted = [check_choice("metric", metric, known, ALIASES) for metric in metrics] or known
        keys = [key for key in ("attribute", "group", "label") if key in self.metrics]
        wanted = list(dict.fromkeys(wanted))
        rows = self.metrics[self.metrics["metric"].isin(wanted)]
        # Filled by hand, since `pivot` would sort the groups.
        place = rows.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
        first = np.unique(place, return_index=True)[1]
        values = np.full((len(first), len(wanted)), np.nan)
        columns = pd.Index(wanted, name="metric")
        values[place, columns.get_indexer(rows["metric"])] = rows["value"]
        return pd.DataFrame(values, pd.MultiIndex.from_frame(rows[keys].iloc[first]), columns)

    @documented
    def by_segment(self, table: str = "criteria") -> pd.DataFrame:
        """One table of all the segments.

        Parameters
        ----------
        table : str
            Such as "criteria", "metrics" or "impact".

        Returns
        -------
        DataFrame
            That table of each segment in turn, with a first column `segment`.
        """
        tables = [name for name, part in self.parts().items() if isinstance(part, pd.DataFrame)]
        name = check_choice("table", table, tables)
        if not self.segments:
            raise InputError("This audit has no segments. Name their column with by=.")
        return stacked(
            {label: getattr(each, name) for label, each in self.segments.items()}, "segment"
        )

    @documented
    def passes(self, criterion: CriterionName | ImpactGate, strict: bool = False) -> bool:
        """Whether the audit, and each of its segments, passes a gate. That does not show fairness.

        Parameters
        ----------
        criterion : str
            A criterion of the table `criteria` fails on a disparity in any attribute.
            "four_fifths" fails on any impact ratio below 0.8. "impact_ratio" does the same for
            `min_ratio`, against a named `reference` or else the highest group. In a segment the
            shortfall must also be beyond chance, over all segments and pairs of groups.
        strict : bool
            Also fail when inconclusive: if an interval reaches past the line. In a segment, an
            impact ratio fails if it is below the line at all.

        Returns
        -------
        bool
        """
        return not self.failures(criterion, strict)

    @documented
    def failures(self, criterion: CriterionName | ImpactGate, strict: bool = False) -> list[Any]:
        """Where a gate fails.

        Parameters
        ----------
        criterion : str
            As in `passes`.
        strict : bool
            As in `passes`.

        Returns
        -------
        list
            None for the audit as a whole, and then the labels of segments.
        """
        return failures(self, check_choice("criterion", criterion, gates()), strict)
