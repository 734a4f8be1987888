"""What the networks share: checkpoints, cards, batching and layers."""
