"""Errors, seeds, devices and pretrained parts: what every other package builds on."""
