"""From any result to its summary."""

from fairdial.report.audit_summary import summarise_audit
from fairdial.report.document import Summary
from fairdial.results.audit import Audit
from fairdial.results.base import Result


def summarise(result: Result, most: int) -> Summary:
    """A table lists at most `most` groups or columns, and says when it leaves some out."""
    if isinstance(result, Audit):
        return summarise_audit(result, most)
    raise TypeError(f"{type(result).__name__} has no summary.")
