"""Importing a user's file, with the modules around it."""

import importlib
import inspect
import sys
import threading
import types
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inkmend.core.errors import BadInput

_imports_lock = threading.RLock()


class UserFile:
    """It is imported as a script is, or if it proves to be part of a package, from that package's root.

    Its modules are read afresh, and kept apart from the caller's and from those of other files.
    """

    _path: list[str]  # its own `sys.path`
    _names: set[str]  # of the modules that its folders may hold
    _modules: dict[str, types.ModuleType]  # those that it has imported

    def __init__(self, file: Path) -> None:
        self._file, self._source = file, file.resolve()
        root = self._source.parent
        while True:
            try:
                self._module = self._import_from(root)
                return
            except (Exception, SystemExit) as error:
                higher = _package_root(error, root)
                if higher == root:
                    raise BadInput(f"{file} cannot be loaded: {describe_error(error)}") from error
                root = higher

    def get(self, name: str) -> Any:
        if not hasattr(self._module, name):
            raise BadInput(f"{self._file} defines no {name!r}")
        return getattr(self._module, name)

    def install(self) -> None:
        """Put its modules and folders in place. Bytecode would outlive an edit within the same second."""
        self._take_modules()
        sys.modules.update(self._modules)
        sys.path, sys.argv, sys.dont_write_bytecode = self._path[:], [str(self._source)], True

    @contextmanager
    def installed(self) -> Iterator[None]:
        """For calling its code in a process that it shares, since a function may import too."""
        with _imports_lock:
            modules, settings = sys.modules.copy(), (sys.path, sys.argv, sys.dont_write_bytecode)
            self.install()
            try:
                yield
            finally:
                for folder in set(sys.path) - set(self._path):  # which its code has added
                    self._names |= _names_in(Path(folder))
                self._path, taken = sys.path, self._take_modules()
                self._modules = {name: each for name, each in taken.items() if each is not modules.get(name)}
                sys.modules.update({name: modules[name] for name in modules.keys() - sys.modules.keys()})
                sys.path, sys.argv, sys.dont_write_bytecode = settings

    def _import_from(self, root: Path) -> types.ModuleType:
        source, here = self._source, Path.cwd()
        self.folders = [root, here] if here in source.parents else [root]
        self._path = [*map(str, self.folders), *sys.path]
        self._names = {name for folder in self.folders for name in _names_in(folder)}
        self._modules = {}
        importlib.invalidate_caches()
        with self.installed():
            if root != source.parent:
                return importlib.import_module(".".join(source.relative_to(root).with_suffix("").parts))
            # Under its own name, by which a process that it spawns finds it, unless a library has that.
            taken = source.stem in sys.modules or source.stem in sys.stdlib_module_names
            module = types.ModuleType(f"inkmend_user_{source.stem}" if taken else source.stem)
            module.__file__ = str(source)
            sys.modules[module.__name__] = module
            exec(compile(source.read_bytes(), source, "exec"), module.__dict__)
            return module

    def _take_modules(self) -> dict[str, types.ModuleType]:
        """Out of `sys.modules`: all that are named as something in its folders, but for libraries."""
        loaded = sys.modules.copy()
        tops = {name for name in self._names & loaded.keys() if not _is_library(name)}
        return {name: sys.modules.pop(name) for name in loaded if name.partition(".")[0] in tops}


def _names_in(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("*") if path.suffix.lower() in ("", ".py")}


def _is_library(name: str) -> bool:
    if name in ("inkmend", "__main__") or name in sys.stdlib_module_names:
        return True
    module = sys.modules[name]
    place = str(getattr(module, "__file__", None) or getattr(module, "__path__", ""))
    return "site-packages" in place or "dist-packages" in place


def _package_root(error: BaseException, root: Path) -> Path:
    """The folder above `root` from which a failed import may work, or else `root`."""
    if not isinstance(error, ImportError):
        return root
    if "attempted relative import" in str(error):
        return next((folder for folder in root.parents if not (folder / "__init__.py").exists()), root)
    package = (error.name or "").partition(".")[0]
    for folder in (root, *root.parents[:-1]):
        above = folder.parent
        is_repository = above == Path.cwd() or (above / ".git").exists()
        if folder.name == package or (is_repository and package in _names_in(above)):
            return above
    return root


def load_object(file: Path, name: str) -> Any:
    """A function or a class, which is called with its file installed, or another callable object."""
    user_file = UserFile(file)
    found = user_file.get(name)
    if not callable(found):
        raise BadInput(f"{file} defines no function {name!r}")
    # For the imports in the methods of what it returns.
    sys.path += [folder for folder in map(str, user_file.folders) if folder not in sys.path]
    return user_file.installed()(found) if inspect.isfunction(found) or inspect.isclass(found) else found


def describe_error(error: BaseException) -> str:
    description = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    if isinstance(error, SystemExit) and error.code == 2:  # as from argparse
        return f"{description}; it gets no command-line arguments"
    return description
