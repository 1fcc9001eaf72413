"""Audits of tables that stay in their engine."""
