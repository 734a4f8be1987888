"""SSGR: diffusion guided by semantic maps and sketches (Electronics 14(21), 4187, 2025)."""
