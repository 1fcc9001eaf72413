"""Saving and loading, with the schema and its migrations."""
