"""The methods that a user names: registered ones, `FILE.py:OBJECT`, `all`, and objects from Python."""

import pkgutil
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inkmend.core.errors import BadInput
from inkmend.core.hashing import hash_of_files, sha256_of
from inkmend.core.networks.pretrained import fetch
from inkmend.core.references import QUOTE_HINT, parse_reference
from inkmend.methods.guidance.config import trained_file
from inkmend.methods.registry import Entry, entries, find, is_registered

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_INDEX = "model_index.json"


@dataclass(frozen=True)
class Spec:
    """Exactly one of `entry`, `file` and `given` is set."""

    name: str  # in tables
    entry: Entry | None = None
    weights: Path | None = None
    options: dict[str, str] = field(default_factory=dict)
    untrained: str | None = None  # the preset that is built with random weights, in place of `weights`
    file: Path | None = None
    attribute: str = ""  # of `file`
    given: Any = None  # a function, class or object, from Python
    stands_for: str | None = None  # the name that a label has replaced
    stains: bool = False  # it is wanted for stains, so a user's method that does not say is taken to clean

    @property
    def built_in(self) -> bool:
        return self.entry is not None and not self.entry.plugin

    def weights_hash(self) -> str | None:
        """Of the file as it is now. Of a pipeline's folder, its index and the folders of its parts count."""
        path = self.weights
        if path is None:
            return None
        if not path.is_dir():
            return sha256_of(path)
        files = [path / _INDEX, *filter(Path.is_file, sorted(path.glob("[!.]*/[!.]*")))]
        return hash_of_files((file.relative_to(path).as_posix(), file) for file in files)


def parse_specs(methods: Iterable[Any], stains: bool = False) -> list[Spec]:
    """Check names and files, and download published weights, loading nothing.

    Tables show a file by name, unless two would look alike.
    An item may be a dictionary of labels and their methods.
    Only with `stains` does `all` take the methods that clean.
    """
    specs: list[Spec] = []
    texts: list[Any] = []  # as each was written, for telling two apart
    for item in methods:
        for label, method in item.items() if isinstance(item, Mapping) else [(None, item)]:
            for spec in _specs_of(method, label, stains):
                spec = replace(spec, stains=stains)
                if spec not in specs:
                    specs.append(spec)
                    texts.append(method)
    if not specs:
        raise BadInput("no method is named; try --methods ssgr,tcsmaf")
    uses = Counter(spec.name for spec in specs)
    for index, spec in enumerate(specs):
        if uses[spec.name] > 1 and not spec.stands_for and (spec.file or "@" in spec.name):
            specs[index] = replace(spec, name=texts[index])
    for name, count in Counter(spec.name for spec in specs).items():
        if count > 1:
            raise BadInput(
                f"two methods are called {name}; give each its own label: "
                'LABEL=METHOD, or {"LABEL": method} in Python'
            )
    return specs


def _specs_of(method: Any, label: object, stains: bool) -> list[Spec]:
    if not isinstance(method, str):
        spec = Spec(getattr(method, "__name__", type(method).__name__), given=method)
    elif method.lower() == "all" and label is None:
        taken = [entry for entry in entries() if entry.ready and entry.in_all]
        return [parse_spec(entry.name) for entry in taken if stains or not entry.cleans]
    else:
        spec = parse_spec(method, timing=True)
    return [spec if label is None else _labelled(spec, str(label))]


def parse_spec(text: str, *, timing: bool = False) -> Spec:
    """Only for `timing` may it be `NAME+untrained=PRESET`."""
    reference = parse_reference(text, is_registered)
    options = {key.replace("-", "_"): value for key, value in reference.options.items()}
    if reference.names_a_file:
        file, attribute = reference.file_and_name("method")
        spec = Spec(f"{file.name}:{attribute}", options=options, file=file, attribute=attribute)
        if reference.weights is not None:
            spec = _with_weights(spec, reference.weights, attribute)
    else:
        spec = _registered(find(reference.target), reference.weights, options, text, timing)
    spec = replace(spec, name=spec.name + reference.options_text)
    return spec if reference.label is None else _labelled(spec, reference.label)


def _labelled(spec: Spec, label: str) -> Spec:
    if not label.strip() or not label.isprintable():
        raise BadInput(f"{label!r} cannot label {spec.name}; give a line of text, as in Ours={spec.name}")
    if label != getattr(spec.entry, "name", None) and label in (entry.name for entry in entries()):
        raise BadInput(f"{label} is the name of another method; give {spec.name} another label")
    return spec if label == spec.name else replace(spec, name=label, stands_for=spec.stands_for or spec.name)


def _with_weights(spec: Spec, path: str, network: str) -> Spec:
    try:
        weights = trained_file(path, network)
    except BadInput as error:
        raise BadInput(f"{error}{QUOTE_HINT}") from error
    shown = weights.resolve().parent if weights.name == f"{network}.safetensors" else weights
    return replace(spec, name=f"{spec.name}@{shown.name}", weights=weights)


def _registered(entry: Entry, path: str | None, options: dict[str, str], text: str, timing: bool) -> Spec:
    preset = options.pop("untrained", None)
    if options and not (entry.guided or entry.pipeline):
        raise BadInput(f"{entry.name} takes no options")
    spec = Spec(entry.name, entry=entry, options=options)
    if preset is not None:
        if not timing:
            raise BadInput(f"{text} has random weights, and can only be timed, with `bench run`")
        if path is not None or not entry.presets or not preset:
            raise BadInput(
                f"{text}: give a network that `bench train` knows, without weights, and a preset, "
                "as in ssgr+untrained=paper"
            )
        return replace(spec, untrained=preset)
    if path is not None and not entry.network:
        raise BadInput(f"{entry.name} has no weights to replace; leave out @{path}")
    if not entry.installed:
        raise BadInput(f"{entry.name} is an extra; in inkmend's checkout, run: {entry.install_command}")
    if path is None:
        if not entry.ready:
            source = f" ({entry.source})" if entry.source else ""
            raise BadInput(
                f"no weights come with {entry.name}; give a checkpoint as {entry.with_weights}. "
                f"docs/reference/methods.md says which files fit{source}"
            )
        return replace(spec, weights=fetch(entry.published) if entry.published else entry.weights)
    if not entry.pipeline:
        return _with_weights(spec, path, entry.borrows or entry.name)
    folder = Path(path).expanduser()
    shown = folder.resolve().name
    if not folder.exists() and _HUB_NAME.fullmatch(path):
        folder = pkgutil.resolve_name(entry.target.replace(":load", ":download"))(path, options)
    if not (folder / _INDEX).is_file():
        raise BadInput(f"{path} is not a pipeline's folder, which holds {_INDEX}, nor an OWNER/NAME")
    return replace(spec, name=f"{entry.name}@{shown}", weights=folder)
