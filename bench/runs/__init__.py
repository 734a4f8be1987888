"""A run's records: its files, its statistics, and whether two runs may be compared."""
