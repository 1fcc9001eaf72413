"""The version, which reports and model files record."""

__version__ = "0.1.0"
