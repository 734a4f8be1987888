"""Where the weights that come with the package lie."""

from importlib.resources import files
from pathlib import Path


def shipped_weights(name: str, package: str = "inkmend.methods") -> Path:
    return Path(str(files(package)), "weights", f"{name}.safetensors")
