"""A training's --out folder: it carries on its own work, with the same code, and never replaces another's."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest, methods_code
from inkmend.core.outputs import write_text
from inkmend.core.progress import note
from inkmend.methods.training.job import Job
from inkmend.methods.training.plan import Plan, changed
from inkmend.methods.training.recipe import MAPS_FILE

IDENTITY_FILE = "training.json"
STATE_FILE = "resume.pt"

_UNTRAINED = {"departures", "steps", "sampling"}  # settings that have no bearing on a step


def training_code(job: Job) -> str:
    """A hash of all the code that the training can run."""
    if job.user_network and job.user_network.file:
        return digest(methods_code(), sorted(_user_sources(job.user_network.file)))
    return methods_code()


def _user_sources(file: Path) -> Iterator[str]:
    """Of the file, and of what it imports from the folders above it and from the working directory."""
    found = [file.resolve()]
    for path in found:
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError):  # importing it will say so
            continue
        yield ast.unparse(tree)
        names = []
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = node.module or ""
                names += [package, *(f"{package}.{alias.name}" for alias in node.names)]
        for name in filter(None, names):
            for root in (*path.parents, Path.cwd()):
                stem = root.joinpath(*name.split("."))
                files = stem.with_suffix(".py"), stem / "__init__.py"
                found += [each for each in files if each.is_file() and each not in found]


def begin_or_resume(job: Job, identity: dict[str, Any], preset: Plan, named: bool) -> Plan:
    """The settings to train with. A training keeps its own, though a `named` preset may have changed."""
    folder, path = job.out, job.out / IDENTITY_FILE
    record = identity | {"preset": _essence(preset)}
    if not (folder / STATE_FILE).exists():
        if any(folder.glob("*.safetensors")):
            raise BadInput(
                f"{folder} holds finished weights, and no {STATE_FILE} to carry on from; "
                f"give a new --out, with --init {folder} to train them further"
            )
        if not path.exists() or path.read_text(encoding="utf-8") != _text(record):
            (folder / MAPS_FILE).unlink(missing_ok=True)  # of a try that failed before it saved a step
            write_text(path, _text(record))
        return preset

    try:
        earlier = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise BadInput(f"{path} is damaged; give a new --out") from error
    unchecked, chosen = "code" not in earlier, "choice of preset" in earlier
    earlier = {key: identity[key] for key in ("code", "choice of preset")} | earlier
    for key, value in identity.items():
        if key != "code" and earlier.get(key) != value:
            raise _another(folder, key)
    try:
        stored = preset.model_validate(preset.model_dump(include=_UNTRAINED) | earlier["preset"])
    except ValidationError as error:
        raise _another(folder, "preset") from error
    if not chosen and changed(stored, job.changes) != stored:  # then only its settings can tell
        raise _another(folder, "preset")
    wanted, kept = _essence(preset), _essence(stored)
    if wanted.get("architecture") != kept.get("architecture") or (not named and wanted != kept):
        raise _another(folder, "preset")
    if earlier["code"] != identity["code"]:
        raise BadInput(
            f"the code of {job.title} or of its training has changed since {folder} was begun; give a new "
            f'--out, or delete the line "code" from {path} to carry on all the same'
        )
    if unchecked:
        note(f"{path} does not say which code began this training, so a change would go unnoticed.")
        write_text(path, _text(earlier))
    return stored


def _text(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2) + "\n"


def _essence(preset: Plan) -> dict[str, Any]:
    return preset.model_dump(mode="json", exclude=_UNTRAINED)


def _another(folder: Path, what: str) -> BadInput:
    return BadInput(f"{folder} holds a training with another {what}; give a new --out")
