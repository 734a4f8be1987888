"""Sharing a run out over workers, on dask.distributed."""
