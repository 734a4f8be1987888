"""What a training may do to its --out folder: carry on its own work, and never replace a longer one's."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from inkmend.core.errors import BadInput
from inkmend.core.outputs import write_text
from inkmend.methods.training.plan import Plan, changed

IDENTITY_FILE = "training.json"
STATE_FILE = "resume.pt"

_UNTRAINED = {"departures", "steps", "sampling"}  # settings that have no bearing on a step


def settings_for(
    folder: Path, identity: dict[str, Any], preset: Plan, changes: dict[str, Any] | None
) -> Plan:
    """Those with which the folder's training began, though a later release may have changed the named preset.

    `changes` are what the user set; None where the whole of `preset` was given.
    """
    path = folder / IDENTITY_FILE
    if not path.exists():
        write_text(path, json.dumps(identity | {"preset": _essence(preset)}, indent=2) + "\n")
    try:
        earlier = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise BadInput(f"{path} is damaged; give a new --out") from error
    # A folder that records no choice of preset is taken at its settings.
    earlier.setdefault("choice of preset", identity["choice of preset"])
    for key, value in identity.items():
        if earlier.get(key) != value:
            raise _another(folder, key)
    try:
        stored = preset.model_validate(preset.model_dump(include=_UNTRAINED) | earlier["preset"])
    except ValidationError as error:
        raise _another(folder, "preset") from error
    wanted = preset if changes is None else changed(stored, changes)
    if _essence(wanted) != _essence(stored) or _architecture(preset) != _architecture(stored):
        raise _another(folder, "preset")
    return stored


def _essence(preset: Plan) -> dict[str, Any]:
    return preset.model_dump(mode="json", exclude=_UNTRAINED)


def _architecture(preset: Plan) -> object:
    return _essence(preset).get("architecture")


def _another(folder: Path, what: str) -> BadInput:
    return BadInput(f"{folder} holds a training with another {what}; give a new --out")
