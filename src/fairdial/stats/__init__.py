"""Intervals, tests, ranks and weights: arrays in, arrays out."""
