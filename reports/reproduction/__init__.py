"""A paper's table beside ours: the published numbers, and a verdict on each claim."""
