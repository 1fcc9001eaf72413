"""Metrics, criteria, limits and the decision rule."""
