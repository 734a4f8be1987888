"""Data flows one way, so imports do too.

Import paths in strings are the exception: registries name by them what they load on demand, and so methods/
reaches baselines/. Of the metrics, reports import the catalogue alone, which loads no numerical library.
"""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MAY_IMPORT = {
    "bench/core": "core",
    "datasets": "core datasets",
    "masks": "core datasets masks",
    "methods": "core datasets masks methods",
    "baselines": "core datasets masks methods baselines",
    "bench/metrics": "core datasets masks methods metrics",
    "bench/runs": "core metrics.catalog runs",
    "bench/suite": "core runs suite",
    "reports": "core datasets metrics.catalog runs reports",
    "bench/engine": "core datasets masks methods baselines metrics runs suite reports engine",
    "bench/gate": "core metrics runs reports gate",
    "bench/restore": "core datasets masks methods restore",
    "bench/detect": "core datasets methods restore detect",
    "bench/edit": "core datasets masks methods restore detect edit",
    "bench/pairs": "core datasets methods runs reports engine restore pairs",
    "bench/reproduce": "core datasets masks methods metrics runs reports engine reproduce",
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(folder):
    source = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / folder).rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) inkmend\.([\w.]+)", source, re.MULTILINE))
    assert imported
    allowed = tuple(f"{package}." for package in MAY_IMPORT[folder].split())
    assert not [module for module in imported if not f"{module}.".startswith(allowed)]


def test_no_imports_form_a_circle():
    imports = {}
    for path in (path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")):
        parts = [
            part for part in path.relative_to(ROOT).with_suffix("").parts if part not in ("bench", "__init__")
        ]
        nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
        names = {
            name for node in nodes for name in (node.module, *(f"{node.module}.{n.name}" for n in node.names))
        }
        imports[".".join(["inkmend", *parts])] = names
    assert list(TopologicalSorter(imports).static_order())
