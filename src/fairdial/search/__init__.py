"""The trade-off: candidates, folds, frontier and choice."""
