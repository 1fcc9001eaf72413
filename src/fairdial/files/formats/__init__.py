"""Each file format as batches of raw cells."""
