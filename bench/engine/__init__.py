"""The protocol, the runner and the result store."""
