"""The training loop, and the data, losses and optimisers that its recipes share."""
