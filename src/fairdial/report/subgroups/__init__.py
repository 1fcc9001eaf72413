"""The report of a search for subgroups."""
