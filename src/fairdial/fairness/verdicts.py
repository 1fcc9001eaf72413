"""Whether a model is better or worse than another, from the rows of their differences."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.metrics import HIGHER_IS_BETTER
from fairdial.stats.gaps import widening
from fairdial.stats.groups import EVERYONE

BETTER, WORSE, REVERSED = "better", "worse", "reversed"
UNREPEATED = [name for name, criterion in CRITERIA.items() if len(criterion.rates) < 2]
"""A criterion of several rates only repeats the criteria of each."""
_QUALITY = ("error_rate", "auc", "mae")


def headline(rows: pd.DataFrame, sensitive: Sequence[Any]) -> pd.Series:
    """Flags the measures of quality for everyone, and the gaps of each named attribute."""
    overall = rows["attribute"].isin([EVERYONE]) & rows["metric"].isin(_QUALITY)
    if "label" in rows:
        overall &= rows["label"].isna()
    gaps = rows["metric"].isin(UNREPEATED) & rows["against"].notna()
    return overall | (gaps & rows["attribute"].isin(sensitive))


def verdicts(rows: pd.DataFrame, sensitive: Sequence[Any], confidence: float) -> list[str | None]:
    """For one model's rows. The intervals are widened to hold at once for the `headline` ones."""
    wider = widening(confidence, int(headline(rows, sensitive).sum()))
    gaps = rows[rows["against"].notna()]
    n_pairs = Counter(zip(gaps["attribute"], gaps["metric"], strict=True))
    found = []
    for row in rows.itertuples():
        low, high = (row.difference + wider * (x - row.difference) for x in (row.low, row.high))
        if row.against is None:
            found.append(_of_figure(row.metric, low, high))
        else:
            found.append(_of_gap(row.before, low, high, n_pairs[row.attribute, row.metric] == 1))
    return found


def _of_figure(metric: str, low: float, high: float) -> str | None:
    if metric not in HIGHER_IS_BETTER or not (low > 0 or high < 0):
        return None
    return BETTER if (low > 0) == HIGHER_IS_BETTER[metric] else WORSE


def _of_gap(before: float, low: float, high: float, alone: bool) -> str | None:
    """Better is surely smaller on either side, and `alone`: no other pair has moved apart."""
    if before + low > abs(before) or before + high < -abs(before):
        return WORSE
    if before + high < 0:
        return REVERSED
    return BETTER if high < 0 and before + low > -before and alone else None
