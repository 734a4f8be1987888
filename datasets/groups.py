"""groups.csv, which says which images are crops of one painting."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from inkmend.core.errors import BadInput


def read_groups(table: Path, spellings: Mapping[str, set[Path]]) -> dict[Path, str]:
    """The group of each listed file. `spellings` gives the files that each way of writing a name can mean."""
    groups: dict[Path, str] = {}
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
        if group and groups.setdefault(file, group) != group:
            raise BadInput(
                f"{table}, line {line}: {image!r} is in both {groups[file]!r} and {group!r}; keep one group."
            )
    return groups


def _rows(table: Path) -> Iterator[tuple[int, str, str]]:
    try:
        text = unicodedata.normalize("NFC", table.read_text(encoding="utf-8-sig"))
        # Spreadsheets choose the separator by locale; the right one is the one that yields the header.
        for separator in ",;\t":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for row in reader:
                header = [cell.strip().lower() for cell in row]
                if "image" in header and "group" in header:
                    for cells in reader:
                        record = dict(zip(header, map(str.strip, cells), strict=False))
                        if any(cell.strip() for cell in cells[len(header) :]):
                            raise BadInput(
                                f"{table}, line {reader.line_num}: more cells than columns; "
                                f"put quotes around a name that holds {separator!r}."
                            )
                        if any(record.values()):
                            yield reader.line_num, record.get("image", ""), record.get("group", "")
                    return
    except OSError as error:
        raise BadInput(f"cannot read {table}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise BadInput(f"{table} is not UTF-8 CSV; save it as 'CSV UTF-8'.") from error
    raise BadInput(f"{table} has no header; its first line should be 'image,group'.")
