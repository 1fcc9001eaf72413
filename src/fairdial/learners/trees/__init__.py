"""Ensembles of trees on binned columns."""
