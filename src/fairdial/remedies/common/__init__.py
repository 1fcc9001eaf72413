"""What the remedies share."""
