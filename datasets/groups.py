"""groups.csv, which says which images are crops of one painting."""

import csv
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from inkmend.core.errors import BadInput


def read_groups(table: Path, spellings: Mapping[str, set[Path]]) -> dict[Path, str]:
    """The group of each listed file. `spellings` gives the files that each way of writing a name can mean."""
    groups: dict[Path, str] = {}
    as_written: dict[str, str] = {}
    for line, image, group in _rows(table):
        files = spellings.get(image.replace("\\", "/").removeprefix("./"), set())
        if not files:
            raise BadInput(
                f"{table}, line {line}: there is no painting {image!r}; correct or remove the line."
            )
        if len(files) > 1:
            raise BadInput(
                f"{table}, line {line}: {image!r} could be {' or '.join(map(str, sorted(files)))}; "
                f"give its path from the folder of {table.name}."
            )
        (file,) = files
        # A character that cannot be seen must not split a group in two, and nor must a capital unasked.
        group = "".join(filter(str.isprintable, " ".join(group.split())))
        earlier = as_written.setdefault(group.casefold(), group)
        if earlier != group:
            raise BadInput(
                f"{table}, line {line}: the groups {earlier!r} and {group!r} differ only in capitals; "
                "spell them alike, or rename one."
            )
        if group and groups.setdefault(file, group) != group:
            raise BadInput(
                f"{table}, line {line}: {image!r} is in both {groups[file]!r} and {group!r}; keep one group."
            )
    return groups


def _rows(table: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, image and group."""
    try:
        lines = unicodedata.normalize("NFC", table.read_text(encoding="utf-8-sig")).splitlines(keepends=True)
        separator = max(",;\t", key="".join(lines[:1]).count)  # spreadsheets choose it by locale
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        header = [cell.strip().lower() for cell in next(reader, [])]
        if not {"image", "group"} <= set(header):
            raise BadInput(f"{table} has no header with both columns; make its first line 'image,group'.")
        for cells in reader:
            if "".join(cells[len(header) :]).strip() or "\n" in "".join(cells):
                raise csv.Error("the cells do not fit the columns")
            record = dict(zip(header, map(str.strip, cells), strict=False))
            if any(record.values()):
                yield reader.line_num, record.get("image", ""), record.get("group", "")
    except UnicodeDecodeError as error:
        raise BadInput(f"{table} is not UTF-8 CSV; save it as 'CSV UTF-8'.") from error
    except csv.Error as error:
        raise BadInput(f"{table}, line {reader.line_num}: {error}; check its quotes.") from error
