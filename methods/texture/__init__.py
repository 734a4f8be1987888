"""Texture transfer."""
