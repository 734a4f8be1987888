"""run.toml: the options that repeat a run through `--config`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import tomlkit

from inkmend.core.outputs import CONFIG_FILE, write_files
from inkmend.core.progress import note
from inkmend.core.references import parse_reference
from inkmend.core.tracks import HOLE_TRACKS, Track
from inkmend.engine.config_paths import relative_to, with_paths_moved, written
from inkmend.engine.external.output_folder import named_folders
from inkmend.engine.methods import tracks_served
from inkmend.engine.options import RunOptions, ScoreOptions
from inkmend.methods.registry import is_registered
from inkmend.methods.specs import Spec, parse_specs
from inkmend.reports.notes import printable
from inkmend.runs.record import MethodRecord, RunRecord, Source

# They are about one call and its machine, and a command line could not take them back.
_NOT_REPEATED = {"overwrite", "offline", "workers", "scheduler"}
_UNWRITABLE = re.compile(r"[\0-\x1f\ud800-\udfff]")  # control characters, and bytes that are not UTF-8


def method_texts(methods: Iterable[Any], specs: Sequence[Spec], stains: bool = False) -> dict[str, str]:
    """By the name of its row, the text that names each of `specs`. An object from Python has none."""
    alone: list[Spec] = []
    texts = {}
    for label, method in _labelled(methods):
        own = parse_specs([method if label is None else {label: method}], stains)
        for spec in own:
            if spec in alone:
                continue
            name = specs[len(alone)].name  # namesakes are called by their paths, which a file gives otherwise
            alone.append(spec)
            if isinstance(method, str):
                text = spec.name if len(own) > 1 else method  # of `all`, which may mean others elsewhere
                texts[name] = _with_label(text, label if name == spec.name else name)
    return texts


def _labelled(items: Iterable[Any]) -> Iterator[tuple[str | None, Any]]:
    for item in items:
        if isinstance(item, Mapping):
            yield from ((str(label), given) for label, given in item.items())
        else:
            yield None, item


def _with_label(text: str, label: str | None) -> str:
    return text if label is None else written(replace(parse_reference(text, is_registered), label=label))


def with_source_from(folder: Path, method: MethodRecord, options: RunOptions | ScoreOptions) -> MethodRecord:
    """Its source's paths, which were given from the working directory, are then relative to the folder."""
    if method.source is None:
        return method
    key, move = _key_of(options), partial(relative_to, folder)
    [text] = with_paths_moved({key: [method.source.text]}, type(options), move)[key]
    return method.changed(source=None if _UNWRITABLE.search(text) else method.source.changed(text=text))


def _key_of(options: RunOptions | ScoreOptions) -> str:
    return "methods" if isinstance(options, RunOptions) else "restored"


def write_config(folder: Path, options: RunOptions | ScoreOptions, own: RunRecord, whole: RunRecord) -> None:
    """`own` has the methods of this command, and `whole` those of earlier ones too."""
    rows = [method for method in whole.methods if not method.shipped and not method.untouched]
    fields, remarks = _settings(folder, options)
    if isinstance(options, RunOptions):
        tracks, repeated = _run_together(rows, own.methods, options.track)
        fields["track"], command = [track.value for track in tracks], "run"
    else:
        repeated, command = _scored_together(folder, rows, own.methods), "score"
    for method in rows:
        if method not in repeated:
            remarks.append(f"{method.name} ({method.track}): {_why_not(method, options)}")
    texts = dict.fromkeys(method.source.text for method in repeated if method.source)
    table = {_key_of(options): list(texts), **fields, "out": "."}
    lines = [
        f"# Repeat this run with `bench {command} --config {CONFIG_FILE}`, or elsewhere with --out added.",
        "# Paths are relative to this file. Once you edit it, no run replaces it.",
        *(f"# Left out: {printable(remark)}." for remark in remarks),
        tomlkit.dumps({key.replace("_", "-"): value for key, value in table.items()}),
    ]
    content = "\n".join(lines).encode(errors="backslashreplace")
    if write_files(folder, {CONFIG_FILE: content}, owner="config") and whole.finished:
        note(f"Kept {folder / CONFIG_FILE}, which you wrote or edited; it may not repeat all of this run.")


def _settings(folder: Path, options: RunOptions | ScoreOptions) -> tuple[dict[str, Any], list[str]]:
    """The options that differ from their defaults, and a remark on each metric that has no text."""
    fields = options.model_dump(
        exclude_defaults=True, exclude={*_NOT_REPEATED, _key_of(options), "metrics", "out"}
    )
    fields = {key: str(value) if isinstance(value, Path | Track) else value for key, value in fields.items()}
    if options.pictures is None:
        fields.pop("pictures", None)  # TOML has no null
    elif fields.get("pictures") == "":
        fields["pictures"] = []
    remarks = []
    for label, metric in _labelled(options.metrics or ()):
        if isinstance(metric, str):
            fields.setdefault("metrics", []).append(_with_label(metric, label))
        else:
            name = label or getattr(metric, "__name__", type(metric).__name__)
            remarks.append(
                f"the metric {name}, a Python object. Add it as FILE.py:NAME, or give another --out"
            )
    return with_paths_moved(fields, type(options), partial(relative_to, folder)), remarks


def _run_together(
    rows: Sequence[MethodRecord], own: Sequence[MethodRecord], asked: Sequence[Track]
) -> tuple[Sequence[Track], list[MethodRecord]]:
    """The tracks that give most of the rows, above all of this command's, and no row besides."""
    ran = {method.key: method for method in rows if method.batch_size}
    sources = {method.name: method.source for method in (*ran.values(), *own) if method.source}

    def repeated(tracks: Sequence[Track]) -> list[MethodRecord]:
        keys = set()
        for name, source in sources.items():
            made = [(name, track.value) for track in tracks_served(source.tracks, tracks)]
            if all(key in ran and ran[key].source == source for key in made):
                keys.update(made)
        return [method for key, method in ran.items() if key in keys]

    def merit(tracks: Sequence[Track]) -> tuple[int, int]:
        keys = {method.key for method in repeated(tracks)}
        return sum(method.key in keys for method in own), len(keys)

    choices = [asked, *(each for size in (1, 2, 3) for each in combinations(HOLE_TRACKS, size))]
    best = max(choices, key=merit)
    return best, repeated(best)


def _scored_together(
    folder: Path, rows: Sequence[MethodRecord], own: Sequence[MethodRecord]
) -> list[MethodRecord]:
    """Folders are named by as many parents as tell them apart, so more of them could rename the rows."""
    sources: dict[MethodRecord, Source] = {
        method: method.source
        for method in rows
        if method.source and not method.batch_size and method.track == own[0].track
    }
    names = named_folders([folder / source.text for source in sources.values()]) if sources else []
    if [name for name, _ in names] == [method.name for method in sources]:
        return list(sources)
    return [method for method in sources if method.key in {each.key for each in own}]


def _why_not(method: MethodRecord, options: RunOptions | ScoreOptions) -> str:
    if method.source is None:
        return "no text is known for it, as for a Python object or a row that was merged or is older"
    if bool(method.batch_size) != isinstance(options, RunOptions):
        return f"it joined by `bench {'run' if method.batch_size else 'score'}`, as {method.source.text}"
    return f"it needs a command of its own, as {method.source.text}"
