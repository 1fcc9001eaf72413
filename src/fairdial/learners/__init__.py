"""Models on coded columns: arrays in, arrays out."""
