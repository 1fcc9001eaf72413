"""Pockets of people for whom a metric is far worse."""
