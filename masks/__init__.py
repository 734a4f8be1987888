"""Damage masks: one generator a file, and folders of masks."""
