"""Files and frames to validated, coded arrays."""
