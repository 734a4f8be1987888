"""The method interface, its registry, and the two reconstructed methods."""
