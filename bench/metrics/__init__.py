"""Quality metrics, one family a file."""
