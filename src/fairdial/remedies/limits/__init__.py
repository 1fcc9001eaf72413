"""What a remedy needs to meet a limit: its fits, the model of the groups, and the multipliers."""
