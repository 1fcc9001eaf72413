"""One module for each remedy: its estimators, and its place in the search."""
