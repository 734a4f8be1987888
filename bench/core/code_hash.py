"""Hashes of what inkmend's own code does, whatever its comments, docstrings and layout."""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from inkmend.core.hashing import digest, package_folder


def code_hash(modules: Iterable[str]) -> str:
    return digest({module: _parsed(module)[0] for module in modules})


def with_imports(modules: Iterable[str], *, training: bool = False) -> set[str]:
    """Those modules, and all of inkmend's that they import, directly or not.

    The `training` packages count only if they are asked for: restoring runs none of their code.
    """
    found, waiting = set(), set(modules)
    while waiting:
        module = waiting.pop()
        if _file(module) and (training or "training" not in module.split(".")):
            found.add(module)
            waiting |= _parsed(module)[1] - found
    return found


def _file(module: str) -> Path | None:
    """None for a name that is no module of ours, such as that of an imported function."""
    top, *parts = module.split(".")
    if top != "inkmend" or len(parts) < 2:
        return None
    stem = package_folder(parts[0]).joinpath(*parts[1:])
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


@cache
def _parsed(module: str) -> tuple[str, frozenset[str]]:
    """Its hash, and the names that it imports."""
    file = _file(module)
    assert file, module
    tree, imported = ast.parse(file.read_bytes()), set()
    blocks: list[ast.AST] = [tree]
    for block in blocks:
        if isinstance(block, ast.Import):
            imported |= {alias.name for alias in block.names}
        elif isinstance(block, ast.ImportFrom):
            imported |= {str(block.module), *(f"{block.module}.{alias.name}" for alias in block.names)}
        for part in ("body", "orelse", "finalbody", "handlers", "cases"):
            if statements := getattr(block, part, None):
                statements[:] = filter(_bears_on_values, statements)
                blocks += statements
    return digest(ast.unparse(tree)), frozenset(imported)


def _bears_on_values(statement: ast.AST) -> bool:
    """A docstring does not, nor does a table of presets: a checkpoint carries its own settings."""
    match statement:
        case ast.Expr(ast.Constant()) | ast.Assign([ast.Name("PRESETS")]):
            return False
    return True
