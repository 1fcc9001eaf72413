"""The hunt for proxies."""
