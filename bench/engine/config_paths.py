"""The paths within a command's options, which a configuration file gives relative to itself."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from inkmend.core.records import Record
from inkmend.core.references import Reference, parse_reference, quoted, split_list, unquoted
from inkmend.datasets.catalog import DATASETS
from inkmend.masks.kinds import KINDS, STAIN_KINDS
from inkmend.methods.registry import find, is_registered

_PATH_TYPES = (Path, Path | None, list[Path])


def under(home: Path, path: str) -> str:
    """For a path that is given from `home`."""
    return path if home == Path() else str(_without_dots(home / Path(path).expanduser()))


def relative_to(home: Path, path: str) -> str:
    """The inverse of `under`. The path keeps its links, whose names may title a data set."""
    target = _without_dots(Path(path).expanduser().absolute())
    try:
        text = Path(os.path.relpath(target, home.resolve())).as_posix()
    except ValueError:  # it is on another drive
        return target.as_posix()
    return text if text.startswith(".") else f"./{text}"  # or it might be taken for a built-in name


def _without_dots(path: Path) -> Path:
    """`link/..` lies above the link's target, and not where the link is."""
    for folder in (path, *path.parents):
        if folder.name == "..":
            return folder.resolve() / path.relative_to(folder)
    return path


def with_paths_moved(
    fields: Mapping[str, Any], record: type[Record], move: Callable[[str], str], home: Path = Path()
) -> dict[str, Any]:
    """`fields` are options of `record`, whose paths are given from `home`."""
    moved = {}
    for key, value in fields.items():
        is_path = record.model_fields[key].annotation in _PATH_TYPES
        if key in ("methods", "metrics", "masks") and isinstance(value, str) and not is_path:
            value = split_list(value) or value
        items = list(value) if isinstance(value, list) else [value]
        for index, item in enumerate(items):
            if isinstance(item, str):
                items[index] = move(item) if is_path else _moved(key, item, move, home)
        moved[key] = items if isinstance(value, list) else items[0]
    return moved


def _moved(key: str, text: str, move: Callable[[str], str], home: Path) -> str:
    """For the options that take built-in names as well as paths."""
    if key in ("dataset", "sound_paintings") and text not in DATASETS:
        return move(text)
    if key == "masks" and text not in (*KINDS, *STAIN_KINDS):
        path, option, pool = unquoted(text).partition("+pool=")
        return quoted(move(path)) + option + pool
    if key == "sketcher" and "@" in text:
        name, _, path = text.partition("@")
        return f"{name}@{move(unquoted(path))}"
    if key not in ("methods", "metrics"):
        return text
    reference = parse_reference(text, is_registered)
    target, weights = reference.target, reference.weights
    if reference.names_a_file:
        target = move(target)
    may_be_on_the_hub = is_registered(target) and find(target).pipeline
    if weights and (not may_be_on_the_hub or (home / Path(weights).expanduser()).exists()):
        weights = move(weights)
    return written(replace(reference, target=target, weights=weights))


def written(reference: Reference) -> str:
    """A label takes quotes where it would be read as a path."""
    if parse_reference(str(reference), is_registered) == reference:
        return str(reference)
    return f'"{reference.label}"={replace(reference, label=None)}'
