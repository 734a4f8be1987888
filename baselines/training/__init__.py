"""Presets and recipes of the baselines: one recipe a family."""
