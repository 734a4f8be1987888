"""A benchmark for restoring damaged Chinese paintings."""
