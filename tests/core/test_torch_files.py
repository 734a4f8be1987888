import tomllib
from pathlib import Path

from inkmend.core.networks.torch_files import FIRST_SAFE_TORCH

ROOT = Path(__file__).resolve().parents[2]


def test_no_checkpoint_can_be_read_by_an_unsafe_torch():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert f"torch>={FIRST_SAFE_TORCH},<3" in settings["project"]["dependencies"]
    folders = settings["tool"]["setuptools"]["package-dir"].values()
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if b"torch.load(" in path.read_bytes()] == ["torch_files.py"]
