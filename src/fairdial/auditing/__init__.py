"""Audits, and the hunt for proxies."""
