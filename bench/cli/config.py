"""`--config FILE.toml`: the options of a command, under their command-line names."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.core.references import parse_reference, quoted, split_list, unquoted
from inkmend.datasets.catalog import DATASETS
from inkmend.masks.kinds import KINDS
from inkmend.methods.registry import find, is_registered

_PATH_TYPES = (Path, Path | None, list[Path])


def with_config(options: dict[str, Any], record: type[Record]) -> dict[str, Any]:
    """Paths in the file are relative to the file, so that it means the same from any directory."""
    if "config" not in options:
        return options
    path = Path(options["config"])
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}{_line_of(error, text)}") from error
    fields = {key.replace("-", "_"): value for key, value in table.items()}
    if len(fields) < len(table):
        raise BadInput(f"{path} gives an option twice, with a hyphen and with an underscore")
    record.require_known(fields, str(path))
    for key, value in fields.items():
        is_path = record.model_fields[key].annotation in _PATH_TYPES
        if key in ("methods", "metrics", "masks") and isinstance(value, str) and not is_path:
            value = split_list(value) or value
        items = value if isinstance(value, list) else [value]
        for index, item in enumerate(items):
            if isinstance(item, str):
                _require_plain_text(item, f"{path}: {key}")
                items[index] = _under(path.parent, item) if is_path else _located(key, item, path.parent)
        fields[key] = items if isinstance(value, list) else items[0]
    return fields | {key: value for key, value in options.items() if key != "config"}


def _line_of(error: tomllib.TOMLDecodeError, text: str) -> str:
    """Quoted so that a no-break space, or another character that cannot be seen, shows."""
    place = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n")
    return f", in {lines[int(place[1]) - 1][:80]!r}" if place else ""


def _require_plain_text(text: str, where: str) -> None:
    if not text.strip():  # as a path, it would mean the file's own folder
        raise BadInput(f"{where} is empty; give it a value, or remove it")
    if re.search(r"[\0-\x1f]", text):  # TOML reads the \n of "runs\new" as a line break
        raise BadInput(f"{where} is {text!r}, with a control character; write paths with /, not \\")


def _under(home: Path, path: str) -> str:
    return path if home == Path() else str(home / Path(path).expanduser())


def _located(key: str, text: str, home: Path) -> str:
    """For the options that take built-in names as well as paths."""
    if key == "dataset" and text not in DATASETS:
        return _under(home, text)
    if key == "masks" and text not in KINDS:
        return quoted(_under(home, unquoted(text)))
    if key == "sketcher" and "@" in text:
        name, _, path = text.partition("@")
        return f"{name}@{_under(home, unquoted(path))}"
    if key not in ("methods", "metrics"):
        return text
    reference = parse_reference(text, is_registered)
    target, weights = reference.target, reference.weights
    if reference.names_a_file:
        target = _under(home, target)
    may_be_on_the_hub = is_registered(target) and find(target).pipeline
    if weights and (not may_be_on_the_hub or (home / weights).exists()):
        weights = _under(home, weights)
    return str(replace(reference, target=target, weights=weights))
