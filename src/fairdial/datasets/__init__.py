"""The embedded, simulated table, and the book's."""

from fairdial.datasets.loans import make_loans

__all__ = ["make_loans"]
