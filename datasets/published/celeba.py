"""CelebA's aligned faces, in the publisher's partition."""

import re
from functools import partial
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.datasets.dataset import Split
from inkmend.datasets.published.listed import Listed, jpeg_in
from inkmend.datasets.published.local import require_copy, require_part

_PARTITION: dict[Split, int] = {"train": 0, "val": 1, "test": 2}
_IMAGES = "img_align_celeba"
_ROW = re.compile(r'"?([0-9]+)\.jpg"?[\s,;]+"?([0-9]+)"?[\s,;]*')


def open_split(split: Split) -> Listed:
    # The publisher's folders, torchvision's, and those of the copy on Kaggle.
    folder = require_part("celeba", f"Img/{_IMAGES}", f"{_IMAGES}/{_IMAGES}", _IMAGES)
    table = require_part(
        "celeba", "Eval/list_eval_partition.txt", "list_eval_partition.txt", "list_eval_partition.csv"
    )
    parts = _numbers(table)
    if odd := [name for name, part in parts.items() if part not in _PARTITION.values()]:
        raise BadInput(f"{table} puts {odd[0]}.jpg in part {parts[odd[0]]}; expected 0, 1 or 2.")
    names = sorted(name for name, part in parts.items() if part == _PARTITION[split])
    present = {path.name for path in folder.iterdir()}
    if missing := [name for name in names if f"{name}.jpg" not in present]:
        raise BadInput(
            f"{folder} lacks {len(missing):,} images that {table.name} lists, such as {missing[0]}.jpg; "
            f"unpack {_IMAGES}.zip again."
        )
    people = _people(require_copy("celeba"))
    return Listed("celeba", split, names, partial(jpeg_in, folder), partial(_group, people))


def _group(people: dict[str, int], name: str) -> str:
    return f"person {people[name]}" if name in people else name


def _people(root: Path) -> dict[str, int]:
    """Photographs of one person are not independent samples."""
    tables = (root / place / "identity_CelebA.txt" for place in ("Anno", "."))
    return next((_numbers(table) for table in tables if table.is_file()), {})


def _numbers(table: Path) -> dict[str, int]:
    """Each image's number, from lines such as `000001.jpg 0`."""
    try:
        lines = table.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise BadInput(f"cannot read {table}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{table} is not UTF-8 text; use the publisher's file as it came.") from error
    numbers: dict[str, int] = {}
    for place, line in enumerate(lines, 1):
        if row := _ROW.fullmatch(line.strip()):
            if numbers.setdefault(row[1], int(row[2])) != int(row[2]):
                raise BadInput(f"{table}, line {place}: {row[1]}.jpg has a second number; keep one.")
        elif ".jpg" in line.lower() or (numbers and line.strip(" \t,;")):  # a header or a blank may pass
            raise BadInput(f"{table}, line {place}: expected a line such as '000001.jpg 0'.")
    if not numbers:
        raise BadInput(f"{table} lists no images; expected lines such as '000001.jpg 0'.")
    return numbers
