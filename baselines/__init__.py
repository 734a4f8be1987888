"""Baselines, one a file."""
