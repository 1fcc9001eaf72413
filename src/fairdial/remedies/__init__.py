"""Estimators with a fairness dial, and their files."""
