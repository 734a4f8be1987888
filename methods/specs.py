"""What the user writes for a method: `[LABEL=]NAME[@WEIGHTS][+KEY=VALUE...]`, or `all`.

NAME is a registered method, or `FILE.py:OBJECT`.
"""

import pkgutil
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inkmend.core.errors import BadInput
from inkmend.core.hashing import hash_of_files, sha256_of
from inkmend.core.user_files import parse_reference
from inkmend.methods.guidance.config import trained_file
from inkmend.methods.registry import Entry, entries, find, is_registered

_OPTION = re.compile(r"""\+([A-Za-z_][\w.-]*)=('[^']*'|"[^"]*"|(?:[^+/\\]|(?<=\de)\+(?=\d))*)$""")
_ITEM = re.compile(r"""(?:=(?:[\[(][^=@:]*[\])]|'[^']*'|"[^"]*")(?=\s*(?:[+,]|$))|[^,])+""")
_REFERENCE = re.compile(r"(.+?\.py(?::[^@:/\\]*)?)(?:(@)(.*))?", re.IGNORECASE)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_INDEX = "model_index.json"
_WORDS = {"true": True, "false": False, "none": None, "null": None}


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

    @property
    def built_in(self) -> bool:
        return self.entry is not None and not self.entry.plugin

    def weights_hash(self) -> str | None:
        """Of the file as it is now. Of a pipeline's folder, its index and the folders of its parts count."""
        if not (path := self.weights) or not path.is_dir():
            return sha256_of(path) if path else None
        files = [path / _INDEX, *filter(Path.is_file, sorted(path.glob("[!.]*/[!.]*")))]
        return hash_of_files((file.relative_to(path).as_posix(), file) for file in files)


def parse_specs(methods: Iterable[Any]) -> list[Spec]:
    """Check names and files, loading nothing. Tables show a file by name, unless two would look alike.

    An item may be a dictionary of labels and their methods.
    """
    specs: list[tuple[Spec, str]] = []  # each with a longer name, for telling two apart
    for item in methods:
        for label, method in item.items() if isinstance(item, Mapping) else [(None, item)]:
            if not isinstance(method, str):
                found = [Spec(getattr(method, "__name__", type(method).__name__), given=method)]
            elif method.lower() == "all" and label is None:
                found = [parse_spec(entry.name) for entry in entries() if entry.ready]
            else:
                found = [parse_spec(method, timing=True)]
            for spec in found if label is None else [_labelled(found[0], str(label))]:
                fixed = spec.stands_for or not (spec.file or "@" in spec.name)
                if all(spec != known for known, _ in specs):
                    specs.append((spec, spec.name if fixed else method))
    if not specs:
        raise BadInput("no method is named; try --methods ssgr,tcsmaf")
    uses = Counter(spec.name for spec, _ in specs)
    named = [replace(spec, name=longer) if uses[spec.name] > 1 else spec for spec, longer in specs]
    for name, count in Counter(spec.name for spec in named).items():
        if count > 1:
            raise BadInput(
                f"two methods are called {name}; give each its own label: "
                'LABEL=METHOD, or {"LABEL": method} in Python'
            )
    return named


def parse_spec(text: str, *, timing: bool = False) -> Spec:
    """Only for `timing` may it be `NAME+untrained=PRESET`."""
    label, name, path, suffix = _split(text, Path())
    options = _options(suffix)
    if reference := parse_reference(name, "method"):
        file, attribute = reference
        spec = Spec(f"{file.name}:{attribute}", options=options, file=file, attribute=attribute)
        spec = spec if path is None else _with_weights(spec, path, attribute)
    else:
        spec = _registered(find(name), path, options, text, timing)
    spec = replace(spec, name=spec.name + suffix)
    return spec if label is None else _labelled(spec, label)


def split_list(text: str) -> list[str]:
    """At commas, but for those inside an option's brackets or quotes."""
    return [item.strip() for item in _ITEM.findall(text) if item.strip()]


def option_value(text: str) -> Any:
    """A number, a list, a quoted text or another Python literal; true, false or none; or else the text."""
    try:
        return literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)


def anchored(text: str, home: Path) -> str:
    """The same method, for a text whose paths are relative to `home`."""
    label, name, path, suffix = _split(text, home)
    if _REFERENCE.fullmatch(name):
        name = str(home / Path(name).expanduser())
    elif path and is_registered(name) and find(name).pipeline and not (home / path).exists():
        home = Path()  # a name on the hub
    weights = "" if path is None else f"@{home / Path(path).expanduser()}"
    return ("" if label is None else f"{label}=") + name + weights + suffix


def _split(text: str, home: Path) -> tuple[str | None, str, str | None, str]:
    """Label, name, weights and options. A label may hold + and /, and a path may hold = and @."""
    label, equals, rest = text.partition("=")
    reference = _REFERENCE.fullmatch(_without_options(text))
    is_path = reference and (home / Path(reference[1].rpartition(":")[0]).expanduser()).is_file()
    names_method = ".py:" in rest.lower() or is_registered(re.split("[@+]", rest)[0].strip())
    is_option = "+" in label and not names_method
    has_label = equals and not (is_path or is_option or "@" in label or ".py:" in label.lower())
    text = rest.strip() if has_label else text
    bare = _without_options(text)
    name, at, path = bare.partition("@")
    if not is_registered(name) and (reference := _REFERENCE.fullmatch(bare)):
        name, at, path = reference.groups("")
    return label.strip() if has_label else None, name, path if at else None, text[len(bare) :]


def _without_options(text: str) -> str:
    while match := _OPTION.search(text):
        text = text[: match.start()]
    return text


def _options(suffix: str) -> dict[str, str]:
    options: dict[str, str] = {}
    while match := _OPTION.search(suffix):
        if (key := match[1].replace("-", "_")) in options:
            raise BadInput(f"the option +{match[1]} is given twice; give it once")
        options, suffix = {key: match[2], **options}, suffix[: match.start()]
    return options


def _labelled(spec: Spec, label: str) -> Spec:
    if not label.strip() or not label.isprintable():
        raise BadInput(f"{label!r} cannot label {spec.name}; give a line of text, as in Ours={spec.name}")
    if label != getattr(spec.entry, "name", None) and label in (entry.name for entry in entries()):
        raise BadInput(f"{label} is the name of another method; give {spec.name} another label")
    return spec if label == spec.name else replace(spec, name=label, stands_for=spec.stands_for or spec.name)


def _with_weights(spec: Spec, path: str, network: str) -> Spec:
    weights = trained_file(path, network)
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
            source = entry.source and f" ({entry.source})"
            raise BadInput(
                f"no weights come with {entry.name}; give a checkpoint as {entry.with_weights}. "
                f"docs/baselines.md says which files fit{source}"
            )
        return replace(spec, weights=entry.weights)
    if not entry.pipeline:
        return _with_weights(spec, path, entry.borrows or entry.name)
    shown = (folder := Path(path).expanduser()).resolve().name
    if not folder.exists() and _HUB_NAME.fullmatch(path):
        folder = pkgutil.resolve_name(entry.target.replace(":load", ":download"))(path, options)
    if not (folder / _INDEX).is_file():
        raise BadInput(f"{path} is not a pipeline's folder, which holds {_INDEX}, nor an OWNER/NAME")
    return replace(spec, name=f"{entry.name}@{shown}", weights=folder)
