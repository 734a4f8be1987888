"""Damage masks: generated kinds, users' generators, and folders of masks."""
