"""Depth-sensitive sketch extraction: SSGR's Algorithm 2, with the networks that it learns from."""
