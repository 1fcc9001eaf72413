"""Terminal, HTML and plots: draws results, computes nothing."""
