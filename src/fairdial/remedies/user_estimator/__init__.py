"""The user's own estimator: what it is given, how it is fitted, and how it is asked."""
