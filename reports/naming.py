"""The names by which users choose a run's methods, metrics and paintings."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.references import quoted, split_label, split_list, unquoted

# `a,Label=b`, a list of such entries, or labels and their names.
Choice = str | Iterable[str] | Mapping[str, str]


def labelled(what: str, choice: Choice, known: Collection[str]) -> dict[str, str | None]:
    """The chosen names in order, each with its new label if it was given one."""

    def find(text: str) -> str | None:
        name = text if text in known else unquoted(text)
        alike = [each for each in known if each.casefold() == name.casefold()]
        if name in alike:
            return name
        return alike[0] if len(alike) == 1 else None

    entries: Iterable[tuple[str | None, str]]
    if isinstance(choice, Mapping):
        entries = choice.items()
    else:  # the = in a name that the run holds, such as ssgr+steps=4, sets no label
        entries = [(None, entry) if find(entry) else split_label(entry) for entry in _entries(choice, known)]
    chosen: dict[str, str | None] = {}
    for label, text in entries:
        name = find(text)
        if name is None:
            raise unknown_name(what, text, map(quoted, known))
        if name in chosen:
            raise BadInput(f"the {what} {name!r} is named twice; name it once")
        chosen[name] = label
    if not chosen:
        raise BadInput(f"no {what} is named; choose from: {', '.join(known)}")
    shown = [label or name for name, label in chosen.items()]
    if twice := [label for label in shown if shown.count(label) > 1]:
        raise BadInput(f"two {what}s would be called {twice[0]!r}; give each a label of its own")
    return chosen


def paintings(choice: str | Iterable[str], known: Iterable[str]) -> list[str]:
    """A painting may be named with its file's extension, and without its folder."""
    names = set(known)
    chosen = []
    for text in _entries(choice, names):
        entry = text if text in names else unquoted(text)
        plain = re.sub(r"\.[A-Za-z]{3,4}$", "", entry)
        exact = [name for name in (entry, plain) if name in names]
        found = exact[:1] or sorted(name for name in names if name.endswith((f"/{entry}", f"/{plain}")))
        if len(found) > 1:
            raise BadInput(f"{entry!r} could be {found[0]!r} or {found[1]!r}; give its folder too")
        if not found:
            hint = "".join(
                f" Did you mean {quoted(near)!r}?" for near in get_close_matches(entry, names, n=1)
            )
            raise BadInput(f"the run has no painting {entry!r}.{hint} Its cases.csv lists them all.")
        chosen += found
    return chosen


def _entries(choice: str | Iterable[str], known: Collection[str]) -> list[str]:
    """In a list, a name that holds a comma takes quotes. Chinese commas serve where there is no other."""
    if not isinstance(choice, str):
        return [str(entry) for entry in choice]
    if choice in known:
        return [choice]
    return split_list(choice if "," in choice else re.sub("[，、]", ",", choice))
