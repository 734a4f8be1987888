"""Devices, cores, threads, child processes and timing."""
