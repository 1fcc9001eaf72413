"""The report of fair ridge's coefficients along its dial."""
