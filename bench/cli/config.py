"""`--config FILE.toml`: the options of a command, under their command-line names."""

import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from inkmend.core.errors import BadInput
from inkmend.core.records import Record
from inkmend.engine.config_paths import under, with_paths_moved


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
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                _require_plain_text(item, f"{path}: {key}")
    fields = with_paths_moved(fields, record, partial(under, path.parent), path.parent)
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
