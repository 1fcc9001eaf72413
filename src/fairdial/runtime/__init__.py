"""Threads, compiling, progress, and what else a running process needs."""
