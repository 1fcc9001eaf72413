"""Models set against each other on the same people."""
