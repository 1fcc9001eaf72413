"""The result of a hunt for proxies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from fairdial.docstrings import documented
from fairdial.notes import Note, ordered_notes
from fairdial.results.base import Result


@dataclass(frozen=True)
class Ranking:
    """The part of the hunt that fits models."""

    columns: pd.DataFrame
    together: pd.DataFrame
    notes: list[str]


@documented
@dataclass(frozen=True, repr=False, eq=False)
class Proxies(Result):
    """Which columns carry the sensitive attributes, as `find_proxies` returns them.

    The ranking takes longer than the correlations, so it is worked out when first read. `plot` has
    the kinds "heatmap" and "ranking".

    Attributes
    ----------
    correlations : DataFrame
        feature, level, attribute, group, tau, low, high.
    ranking : DataFrame
        Each feature and attribute, the strongest proxy first: feature, attribute; group (the one
        best recovered); measure ("auc" or "r2"); recovery (of the attribute from this column, out
        of sample), low, high; joint (what the recovery from all columns loses when this one is
        shuffled); tau (the largest in size); outcome_r2 (the share of the outcome's variance that
        the column explains, out of sample); suggested.
    together : DataFrame
        Recovery from all columns at once: attribute, group, measure, recovery, low, high.
    suggested : list
        The columns worth deweighting, the strongest first.
    settings
    notes

    Examples
    --------
    >>> import fairdial as fd
    >>> found = fd.find_proxies(fd.datasets.make_loans(3000), sensitive="race")
    >>> found.ranking["feature"][0]
    'age'
    """

    correlations: pd.DataFrame
    settings: dict[str, Any]
    _notes: list[str]
    _rank: Callable[[], Ranking]

    report_folder = "proxies"
    _parts = ("correlations", "ranking", "together", "suggested", "settings", "notes")

    @cached_property
    def _ranked(self) -> Ranking:
        return self._rank()

    @property
    def ranking(self) -> pd.DataFrame:
        return self._ranked.columns

    @property
    def together(self) -> pd.DataFrame:
        return self._ranked.together

    @property
    def suggested(self) -> list[Any]:
        return list(dict.fromkeys(self.ranking["feature"][self.ranking["suggested"]].tolist()))

    @property
    def notes(self) -> list[Note]:
        return ordered_notes([*self._notes, *self._ranked.notes])
