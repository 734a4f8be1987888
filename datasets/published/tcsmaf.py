"""The five sets of TCSMAF's paper: MaskCLP, MuralVerse, Places2, Painter By Numbers and CelebA."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.datasets.dataset import Split, cut
from inkmend.datasets.folder import FolderDataset, painting_splits
from inkmend.datasets.listing import find_images
from inkmend.datasets.published.listed import Listed, require_copy, require_part, with_validation

# As Places2's archives unpack, as torchvision renames them, and in the "easy directory structure".
_PLACES_TRAINING = ("data_large", "data_large_standard", "data_256", "data_256_standard", "train")
_PLACES_VALIDATION = ("val_large", "val_256", "val")

_CELEBA_PARTS: dict[Split, int] = {"train": 0, "val": 1, "test": 2}
_FACES = "img_align_celeba"
_CELEBA_ROW = re.compile(r'"?([0-9]+)\.jpg"?[\s,;]+"?([0-9]+)"?[\s,;]*')


def open_maskclp(split: Split) -> Listed:
    # The paper's 7,446 + 1,000 + 827 exceed its 8,273 paintings, so the 1,000 come out of the 7,446.
    return _open_unreleased("maskclp", split, {"test": 827 / 8273, "val": 1000 / 8273})


def open_muralverse(split: Split) -> Listed:
    return _open_unreleased("muralverse", split, {"test": 0.1, "val": 0.1})


def _open_unreleased(dataset: str, split: Split, shares: Mapping[Split, float]) -> Listed:
    """Only samples of these sets are public, so their layout is unknown and any folder's will do."""
    root = require_copy(dataset)
    own = painting_splits(root)
    lacks_val = bool(own) and "val" not in own
    folder = FolderDataset(root, "train" if lacks_val and split == "val" else split)
    names = folder.names
    if not own:
        names = cut(names, split, shares, folder.group)
    elif lacks_val:
        names = with_validation(names, split, folder.group)
    return Listed(dataset, split, names, folder.paths.__getitem__, folder.group, folder.label_paths or None)


def open_places(split: Split) -> Listed:
    """Its validation images are the test: every packaging of the set has them."""
    folder = require_part("places2", *(_PLACES_VALIDATION if split == "test" else _PLACES_TRAINING))
    return Listed("places2", split, with_validation(_jpeg_names(folder), split), partial(_jpeg_in, folder))


def _jpeg_in(folder: Path, name: str) -> Path:
    return folder / f"{name}.jpg"


def _jpeg_names(folder: Path) -> list[str]:
    """Plain strings: `find_images` would make and examine 1.8 million paths."""
    names = []
    for home, _, files in os.walk(folder):
        prefix = "".join(f"{part}/" for part in Path(home).relative_to(folder).parts)
        names += [prefix + file[:-4] for file in files if file.endswith(".jpg") and not file.startswith(".")]
    return names


def open_painter_by_numbers(split: Split) -> Listed:
    paths = find_images(require_part("painter-by-numbers", "test" if split == "test" else "train"))
    return Listed("painter-by-numbers", split, with_validation(paths, split), paths.__getitem__)


def open_celeba(split: Split) -> Listed:
    """The aligned faces, in the publisher's partition."""
    # The publisher's folders, torchvision's, and those of the copy on Kaggle.
    folder = require_part("celeba", f"Img/{_FACES}", f"{_FACES}/{_FACES}", _FACES)
    table = require_part(
        "celeba", "Eval/list_eval_partition.txt", "list_eval_partition.txt", "list_eval_partition.csv"
    )
    parts = _numbers(table)
    if odd := [name for name, part in parts.items() if part not in _CELEBA_PARTS.values()]:
        raise BadInput(f"{table} puts {odd[0]}.jpg in part {parts[odd[0]]}; expected 0, 1 or 2.")
    names = sorted(name for name, part in parts.items() if part == _CELEBA_PARTS[split])
    present = {path.name for path in folder.iterdir()}
    if missing := [name for name in names if f"{name}.jpg" not in present]:
        raise BadInput(
            f"{folder} lacks {len(missing):,} images that {table.name} lists, such as {missing[0]}.jpg; "
            f"unpack {_FACES}.zip again."
        )
    # Photographs of one person are not independent samples.
    identities = (require_copy("celeba") / place / "identity_CelebA.txt" for place in ("Anno", "."))
    people = next((_numbers(file) for file in identities if file.is_file()), {})
    groups = {name: f"person {people[name]}" if name in people else name for name in names}
    return Listed("celeba", split, names, partial(_jpeg_in, folder), groups.__getitem__)


def _numbers(table: Path) -> dict[str, int]:
    """Each image's number, from lines such as `000001.jpg 0`."""
    lines = table.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    numbers: dict[str, int] = {}
    for place, line in enumerate(lines, 1):
        if row := _CELEBA_ROW.fullmatch(line.strip()):
            if numbers.setdefault(row[1], int(row[2])) != int(row[2]):
                raise BadInput(f"{table}, line {place}: {row[1]}.jpg has a second number; keep one.")
        elif ".jpg" in line.lower() or (numbers and line.strip(" \t,;")):  # a header or a blank may pass
            raise BadInput(f"{table}, line {place}: expected a line such as '000001.jpg 0'.")
    if not numbers:
        raise BadInput(f"{table} lists no images; expected lines such as '000001.jpg 0'.")
    return numbers
