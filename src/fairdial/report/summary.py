"""From any result to its summary."""

from fairdial.report.audit_summary import summarise_audit
from fairdial.report.document import Summary
from fairdial.report.path_summary import summarise_path
from fairdial.report.proxies_summary import summarise_proxies
from fairdial.report.tradeoff_summary import summarise_tradeoff
from fairdial.results.audit import Audit
from fairdial.results.base import Result
from fairdial.results.path import CoefficientPath
from fairdial.results.proxies import Proxies
from fairdial.results.tradeoff import Tradeoff


def summarise(result: Result, most: int) -> Summary:
    """A table lists at most `most` groups or columns, and says when it leaves some out."""
    if isinstance(result, Audit):
        return summarise_audit(result, most)
    if isinstance(result, Proxies):
        return summarise_proxies(result, most)
    if isinstance(result, Tradeoff):
        return summarise_tradeoff(result, most)
    if isinstance(result, CoefficientPath):
        return summarise_path(result, most)
    raise TypeError(f"{type(result).__name__} has no summary.")
