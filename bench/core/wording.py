"""Counts and lists of names in messages."""

from collections.abc import Sequence


def counted(number: int, singular: str, plural: str | None = None) -> str:
    """Such as `1 painting` or `1,200 paintings`."""
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural or singular + 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    listed = ", ".join(map(repr, names[:most]))
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"
