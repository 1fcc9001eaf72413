"""What every result can do."""

from __future__ import annotations  # so that `inspect.signature` works without matplotlib loaded

import datetime
import os
from typing import TYPE_CHECKING, Any, ClassVar

from fairdial.docstrings import documented
from fairdial.report.plain import as_plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result:
    """Tidy tables, and notes on what was assumed, merged or left out."""

    report_folder: ClassVar[str]
    """As in `Reported`."""
    _parts: ClassVar[tuple[str, ...]]
    """The attributes that `to_dict` gives."""

    def parts(self) -> dict[str, Any]:
        """The tables, notes, settings and nested results.

        Returns
        -------
        dict
            Each by its name.
        """
        return {name: getattr(self, name) for name in self._parts}

    def to_dict(self) -> dict[str, Any]:
        """The result in plain values, ready for JSON.

        Returns
        -------
        dict
            A table is a list of rows, and an undefined value is None.
        """
        return as_plain(self)

    @documented
    def plot(
        self,
        kind: str | None = None,
        metric: str | None = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Axes:
        """Draw one view of the result.

        Parameters
        ----------
        kind : str
            One of the kinds that the result's class lists. By default, the first.
        metric : str
            For kinds that show one metric, such as "fpr".
        ax : matplotlib.axes.Axes
            Where to draw. By default, on a new figure.
        options : keyword arguments
            `attribute=` picks one of several attributes, and `label=` a class.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from fairdial.report.plots import plot

        return plot(self, kind, metric, ax, **options)

    @documented
    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        title: str | None = None,
        *,
        source: str | None = None,
        date: str | datetime.date | None = None,
        exclusions: str | None = None,
        show_small: bool = False,
    ) -> str:
        """The report as one self-contained page.

        Parameters
        ----------
        path : str or path
            If given, the page is also written there.
        title : str
            In place of the usual one.
        source : str
            The source of the data, shown under the title.
        date : str or date
            The date of the audit, shown under the title.
        exclusions : str
            Why any groups are left out of the impact ratios, shown under the title.
        show_small : bool
            Whether to show the outcomes of groups under five people.

        Returns
        -------
        str
            The page.
        """
        from fairdial.report.render.page import stated, to_html

        return to_html(self, path, title, stated(source, date, exclusions), show_small)

    def __repr__(self) -> str:
        from fairdial.report.render.terminal import to_text

        return to_text(self)

    def _repr_html_(self) -> str:
        from fairdial.report.render.page import to_fragment

        return to_fragment(self)
