"""Frozen result types."""
