"""Conditional parity: groups compared among people who are alike in the confounders."""
