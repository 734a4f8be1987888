"""The `bench` command, one file a sub-command."""
