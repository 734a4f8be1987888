"""Plots and comparison grids, as PDF and PNG."""
