"""The report of the columns that make a gap."""
