"""The report of a hunt for proxies."""
