"""Where the weights that come with the package lie."""

from pathlib import Path


def shipped_weights(name: str) -> Path:
    return Path(__file__).with_name("weights") / f"{name}.safetensors"
