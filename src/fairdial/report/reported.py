"""What the report needs of a result. Results load the report, and it never loads them."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar, Protocol

from fairdial.report.document import Summary


class Reported(Protocol):
    report_folder: ClassVar[str]
    """The folder here whose `summary.py` has `summarise`, and whose `plots.py` has `KINDS`."""

    def parts(self) -> dict[str, Any]: ...


def summarise(result: Reported, most: int, show_small: bool = True) -> Summary:
    """A table lists at most `most` groups or columns, and says when it leaves some out.

    Without `show_small`, the outcomes of tiny groups are hidden.
    """
    module = import_module(f"fairdial.report.{result.report_folder}.summary")
    return module.summarise(result, most, show_small)


def plot_kinds(result: Reported) -> dict[str, Callable[..., Any]]:
    """By kind, what draws it. The first is the default."""
    return import_module(f"fairdial.report.{result.report_folder}.plots").KINDS
