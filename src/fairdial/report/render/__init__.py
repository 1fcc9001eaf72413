"""From a summary to the terminal, a notebook or a page."""
