import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, so that nothing left in build/ can make up for a missing file."""
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS.values():
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    return source, zipfile.ZipFile(next(source.glob("dist/*.whl")))


def test_the_wheel_holds_every_file_under_one_name(wheel):
    source, archive = wheel
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(source / folder).as_posix()}"
        for package, folder in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert sum(file.file_size for file in archive.infolist() if file.filename.endswith(".safetensors")) < 28e6


def test_transformers_imports_where_our_datasets_folder_hides_its_namesake():
    script = "import datasets, transformers; transformers.Dinov2Model; print(datasets.__file__)"
    started = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (started.returncode, started.stdout.strip()) == (0, str(ROOT / "datasets" / "__init__.py"))
