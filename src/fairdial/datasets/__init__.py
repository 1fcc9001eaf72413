"""The embedded, simulated table, and the book's."""

from fairdial.datasets.compas import fetch_compas
from fairdial.datasets.loans import make_loans

__all__ = ["fetch_compas", "make_loans"]
