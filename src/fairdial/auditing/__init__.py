"""Proxy hunting and audits."""
