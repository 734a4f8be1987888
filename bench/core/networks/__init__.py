"""Pretrained networks, tensors, and the files that PyTorch saves."""
