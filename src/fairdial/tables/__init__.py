"""Frames to checked, coded arrays."""
