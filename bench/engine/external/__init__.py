"""Results that are made elsewhere: `bench export` and `bench score`."""
