"""Which columns make a model's gap."""
