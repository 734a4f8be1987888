"""A benchmark for restoring damaged Chinese paintings."""

__version__ = "0.1.0"
