"""The result of an audit."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, listing
from fairdial.fairness.criteria import CRITERIA, CriterionName, ImpactGate, gates
from fairdial.fairness.findings import DISPARITY, WITHIN
from fairdial.fairness.metrics import ALIASES
from fairdial.notes import Note
from fairdial.results.base import Result


@documented
@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """Utility and unfairness by group, as `audit` returns them.

    Each table has one figure in each row. In a multiclass audit, a `label` column names the class.
    `plot` has the kinds "rates", "ratios", "roc", "calibration", "scores" and "thresholds".

    Attributes
    ----------
    overall : DataFrame
        metric, value, low, high.
    metrics : DataFrame
        attribute, group, metric, value, low, high, n (the rows behind the figure).
    disparities : DataFrame
        attribute, group, reference, metric, difference, ratio, their _low and _high, p_value.
    criteria : DataFrame
        attribute, criterion, gap, low, high, ratio, ratio_low, ratio_high, tolerance, finding.
    impact : DataFrame
        attribute, group, count, selected, rate, ratio, their _low and _high, below_four_fifths,
        excluded, z, p_value; and reference, reference_ratio, below_min_ratio, which follow
        `reference` and `min_ratio`. Empty without `favorable`.
    curves : DataFrame
        attribute, group, threshold, and the rates there with their _low and _high.
    calibration : DataFrame
        attribute, group, score (a bin's mean), value (its share of positives), low, high, n.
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
    settings: dict[str, Any]
    notes: list[Note]

    report_folder = "audit"
    _parts = (
        *("overall", "metrics", "disparities", "criteria", "impact", "curves", "calibration"),
        *("settings", "notes"),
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
        # Filled by hand: in pandas 2, an unsorted `unstack` puts values under the wrong labels.
        place = rows.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
        first = np.unique(place, return_index=True)[1]
        values = np.full((len(first), len(wanted)), np.nan)
        columns = pd.Index(wanted, name="metric")
        values[place, columns.get_indexer(rows["metric"])] = rows["value"]
        return pd.DataFrame(values, pd.MultiIndex.from_frame(rows[keys].iloc[first]), columns)

    @documented
    def passes(self, criterion: CriterionName | ImpactGate, strict: bool = False) -> bool:
        """Whether the audit passes a gate. Passing does not show that a model is fair.

        Parameters
        ----------
        criterion : str
            A criterion of the table `criteria` fails on a disparity in any attribute.
            "four_fifths" fails on any impact ratio below 0.8. "impact_ratio" does the same for
            `min_ratio`, against a named `reference` or else the highest group.
        strict : bool
            Also fail when inconclusive: if an interval reaches past the line.

        Returns
        -------
        bool
        """
        return self._passes(check_choice("criterion", criterion, gates()), strict)

    def _passes(self, criterion: str, strict: bool) -> bool:
        impact = criterion in get_args(ImpactGate)
        if self.settings.get("misplaced_threshold") and (self.impact.empty or not impact):
            raise InputError(
                f"{criterion} cannot be judged, as the threshold of {self.settings['threshold']:g} "
                "does not fit the scores. See the audit's warning, and give another threshold=."
            )
        passed = (self._passes_impact if impact else self._passes_criterion)(criterion, strict)
        plain = impact or not CRITERIA[criterion].needs_outcome
        for need, groups in self.settings.get("unjudged", {}).items():
            if passed and (need == "decision" or not plain):
                raise InputError(
                    f"{criterion} cannot be judged, as too many of {listing(groups)} have no "
                    f"{need}. Fill in the blanks, or remove the rows that do not count."
                )
        return passed

    def _passes_criterion(self, criterion: str, strict: bool) -> bool:
        rows = self.criteria[self.criteria["criterion"] == criterion]
        if rows.empty:
            raise InputError(
                f"This audit cannot judge {criterion}, which needs {CRITERIA[criterion].needs}."
            )
        if (rows["finding"] == DISPARITY).any():
            return False
        _require_comparison(criterion, list(rows["attribute"][rows["gap"].isna()]))
        return not strict or bool((rows["finding"] == WITHIN).all())

    def _passes_impact(self, gate: str, strict: bool) -> bool:
        if self.impact.empty:
            raise InputError(f"{gate} needs the favourable decision. Name it with favorable=.")
        ratio, below, line = "ratio", "below_four_fifths", 0.8
        if gate == "impact_ratio":
            ratio, below, line = "reference_ratio", "below_min_ratio", self.settings["min_ratio"]
        if self.impact[below].any():
            return False
        if (
            self.settings["impact"] == "scoring"
            and self.settings["prediction"] is not None
            and self.settings["task"] == "binary"
        ):
            raise InputError(
                f"{gate} would pass on the scores, and say nothing of the decisions. Name the "
                "favourable decision with favorable=, or leave prediction= out."
            )
        ratios = self.impact.groupby("attribute", sort=False)[ratio].count()
        _require_comparison(gate, list(ratios.index[ratios < 2]))
        return not strict or not (self.impact[f"{ratio}_low"] < line).any()


def _require_comparison(criterion: str, lacking: list[Any]) -> None:
    if lacking:
        raise InputError(
            f"{criterion} cannot be computed for {listing(lacking)}: it is defined for fewer than "
            "two groups, or is a ratio to a rate of 0. See the audit's tables and notes."
        )
