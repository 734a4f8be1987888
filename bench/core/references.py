"""What users write for a method, a metric or a mask: `[LABEL=]TARGET[@WEIGHTS][+KEY=VALUE...]`.

TARGET is a built-in name or `FILE.py:NAME`. Text in quotes or brackets is never split, and quoted text is
taken literally, backslashes included. The reading never depends on which files exist.
"""

import json
import re
from ast import literal_eval
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inkmend.core.errors import BadInput

# A quote counts only around a whole part, so that `Bob's=telea` needs none.
_QUOTED = re.compile(r"""(?:^|(?<=[\s,=@:(\[{]))(['"])(.*?)\1(?=\s*(?:[,=@:+)\]}]|$))""")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_OPTION = re.compile(r"\+([A-Za-z_][\w.-]*)=")
_TARGET = re.compile(r".+?\.py:[^@:/\\]*(?=@|$)|[^@]*", re.IGNORECASE)  # a file's path may hold @
_NAMES_A_TARGET = re.compile(r"@|\.py:|^(\.{0,2}|~|[A-Z]:)[/\\]", re.IGNORECASE)
_WORDS = {"true": True, "false": False, "none": None, "null": None}
QUOTE_HINT = "; a path or a label that holds a comma, =, @ or + takes quotes"


@dataclass(frozen=True)
class Reference:
    target: str
    label: str | None = None
    weights: str | None = None
    options: dict[str, str] = field(default_factory=dict)  # as written; `option_value` reads a value

    @property
    def names_a_file(self) -> bool:
        return self.target.lower().endswith(".py") or ".py:" in self.target.lower()

    def file_and_name(self, what: str) -> tuple[Path, str]:
        """Of `FILE.py:NAME`, once the file is found. `what` is a noun such as "mask"."""
        if self.target.lower().endswith(".py"):
            raise BadInput(f"{self.target} names no function; write {self.target}:FUNCTION")
        path, _, name = self.target.rpartition(":")
        file = Path(path).expanduser()
        if not file.is_file():
            hint = QUOTE_HINT if self.label or "=" in path else ""
            raise BadInput(f"the {what} file {path} does not exist{hint}")
        return file, name

    @property
    def options_text(self) -> str:
        return "".join(f"+{key}={value}" for key, value in self.options.items())

    def __str__(self) -> str:
        """Text that is read as this reference again."""
        label = "" if self.label is None else f"{quoted(self.label)}="
        weights = "" if self.weights is None else f"@{quoted(self.weights)}"
        return label + quoted(self.target) + weights + self.options_text


def split_list(text: str) -> list[str]:
    """At commas outside quotes and brackets. The items keep their quotes."""
    items = (text[slice(*match.span())].strip() for match in re.finditer("[^,]+", _masked(text)))
    return [item for item in items if item]


def split_label(text: str) -> tuple[str | None, str]:
    """At the first = outside quotes and brackets. The rest keeps its quotes."""
    at = _masked(text).find("=")
    if at < 0:
        return None, text.strip()
    return unquoted(text[:at]), text[at + 1 :].strip()


def parse_reference(text: str, is_built_in: Callable[[str], bool] = lambda name: False) -> Reference:
    """`is_built_in` tells the label in `Ours+GAN=telea` from the option in `ssgr+steps=4`."""
    label, rest = None, text.strip()
    before, equals, after = _masked(rest).partition("=")
    if equals and not _NAMES_A_TARGET.search(before):
        _, following = split_label(rest)
        is_target = ".py:" in following.lower() or is_built_in(re.split("[@+]", after)[0].strip())
        if "+" not in before or is_target:
            label, rest = split_label(rest)

    masked = _masked(rest)
    options: dict[str, str] = {}
    end = len(rest)
    for match in reversed(list(_OPTION.finditer(masked))):
        if any(key.replace("-", "_") == match[1].replace("-", "_") for key in options):
            raise BadInput(f"the option +{match[1]} is given twice; give it once")
        options[match[1]] = rest[match.end() : end].strip()
        end = match.start()

    target = _TARGET.match(masked[:end])
    assert target
    weights = unquoted(rest[target.end() + 1 : end]) if target.end() < end else None
    return Reference(unquoted(rest[: target.end()]), label, weights, dict(reversed(options.items())))


def option_value(text: str) -> Any:
    """A JSON or Python literal, with quoted text as it stands; true, false or none; or else the text."""
    escaped = _QUOTED.sub(lambda match: json.dumps(match[2], ensure_ascii=False), text)
    for read in (json.loads, literal_eval):
        with suppress(ValueError, SyntaxError, TypeError):
            return read(escaped)
    return _WORDS.get(text.lower(), text)


def quoted(part: str) -> str:
    """In quotes, if it holds a character at which a reference or a list is split."""
    if not re.search(r"[,=@+]", part):
        return part
    return f'"{part}"' if "'" in part else f"'{part}'"


def unquoted(part: str) -> str:
    return _QUOTED.sub(lambda match: match[2], part.strip())


def _masked(text: str) -> str:
    """Of the same length, with underscores in place of all that stands in quotes or brackets."""
    for pattern in (_QUOTED, _BRACKETED):
        while pattern.search(text):
            text = pattern.sub(lambda match: "_" * len(match[0]), text)
    return text
