"""The report of a comparison of models."""
