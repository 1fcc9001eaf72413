"""The gates on impact ratios, and the columns of the impact table that each reads."""

from typing import NamedTuple

import pandas as pd


class ImpactColumns(NamedTuple):
    ratio: str
    below: str
    p_value: str


IMPACT_COLUMNS = {
    "four_fifths": ImpactColumns("ratio", "below_four_fifths", "p_value"),
    "impact_ratio": ImpactColumns("reference_ratio", "below_min_ratio", "reference_p_value"),
}


def beyond_chance(impact: pd.DataFrame, gate: str, level: float) -> pd.Series:
    """Flags the rows of a segment's table that fail the gate, at this corrected `level`.

    On plain ratios, some of fifty clean segments of 200 people would always fail.
    """
    columns = IMPACT_COLUMNS[gate]
    return impact[columns.below].astype(bool) & (impact[columns.p_value] < level)
