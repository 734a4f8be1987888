"""Imports in a user's file work as they do for a script, and from a repository's root."""

import sys
import types
from pathlib import Path

import pytest

from inkmend.core.errors import BadInput
from inkmend.core.user_files import UserFile, load_object

LAYOUTS = {
    "beside it": {"src/net.py": "from base import VALUE", "src/base.py": "VALUE = 7"},
    "relative": {"src/model/net.py": "from .base import VALUE", "src/model/base.py": "VALUE = 7"},
    "relative, upwards": {"lib/zoo/net.py": "from ..base import VALUE", "lib/base.py": "VALUE = 7"},
    "by its folder's name": {
        "modules/net.py": "from modules.base import VALUE",
        "modules/base.py": "VALUE = 7",
    },
    "named as its folder": {"net/net.py": "from net.base import VALUE", "net/base.py": "VALUE = 7"},
    "in a package that it does not need": {"lib/net.py": "VALUE = 7", "lib/__init__.py": "import absent"},
    "in a package that imports it": {
        "lib/zoo/net.py": "from .. import seen\nseen.append(7)\n[VALUE] = seen",
        "lib/zoo/__init__.py": "from . import net",
        "lib/__init__.py": "seen = []",
    },
    "named as a library": {"json.py": "import json\nVALUE = json.loads('7')"},
    "with dots in its name": {"net.v2.py": "VALUE = 7"},
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Without the folders that other tests have added, whose `net.py` would hide a folder of that name.
    others = tmp_path.parent
    monkeypatch.setattr(sys, "path", [each for each in sys.path if not Path(each).is_relative_to(others)])


def write(folder, files):
    """Returns the first."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("start", ["repository", "elsewhere"])
def test_a_layout_loads_and_leaves_nothing_behind(files, start, tmp_path, monkeypatch):
    file = write(tmp_path / "repository", files)
    Path(start).mkdir(exist_ok=True)
    monkeypatch.chdir(start)
    path, names = sys.path[:], {"net", "base", "lib", "model", "modules"}
    for name in names:  # which other tests' own imports may have left
        monkeypatch.delitem(sys.modules, name, raising=False)
    assert UserFile(file).get("VALUE") == 7
    assert sys.path == path and not names & sys.modules.keys()


def test_a_package_in_the_working_directory():
    file = write(Path(), {"model/net.py": "from tools.base import VALUE", "tools/base.py": "VALUE = 7"})
    assert UserFile(file).get("VALUE") == 7


@pytest.mark.parametrize("start", ["repository", "."])
def test_the_root_of_a_repository_wins_where_a_neighbour_hides_its_package(start, monkeypatch):
    files = {
        "model/net.py": "from utils.base import VALUE",
        "model/utils.py": "",
        "utils/base.py": "VALUE = 7",
    }
    file = write(Path("repository").resolve(), files | {".git/HEAD": ""})
    monkeypatch.chdir(start)
    assert UserFile(file).get("VALUE") == 7


def test_a_missing_library_is_named_and_not_the_relative_import():
    file = write(Path(), {"model/net.py": "from . import base", "model/base.py": "import absent"})
    with pytest.raises(BadInput, match="No module named 'absent'"):
        UserFile(file)


@pytest.mark.parametrize("place", ["", "vendor/"])
def test_namesake_modules_stay_apart_when_functions_import_them(place, tmp_path, monkeypatch):
    source = (
        "import os, sys\nsys.path.append(os.path.dirname(__file__) + '/vendor')\n"
        "def f():\n    import utils\n    utils.VALUE += 1\n    return utils.VALUE"
    )
    monkeypatch.setitem(sys.modules, "utils", callers := types.ModuleType("utils"))
    a, b = (
        load_object(write(tmp_path / name, {"m.py": source, f"{place}utils.py": f"VALUE = {value}"}), "f")
        for name, value in (("a", 10), ("b", 20))
    )
    assert [a(), b(), a(), b()] == [11, 21, 12, 22]
    assert sys.modules["utils"] is callers
