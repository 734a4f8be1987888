"""Data sets by name or folder. Listing them imports nothing heavy."""

from __future__ import annotations

import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from inkmend.core.errors import BadInput, unknown_name

if TYPE_CHECKING:
    from inkmend.datasets.dataset import Dataset, Split

FOLDER_VARIABLE = "INKMEND_DATA"


class Published(NamedTuple):
    description: str
    opener: str  # within inkmend.datasets.published; it takes a split
    source: str  # where to get it
    test_images: int = 0  # in a whole copy, where that is known
    training_side: int | None = None  # of the centre squares that its paper trains on
    downloads: bool = False


_FROM_AUTHORS = "the authors of TCSMAF (github.com/LPDLG/TCSMAF has samples only)"
PUBLISHED = {
    "xue": Published(
        "Xue's 2,192 Chinese landscapes from four museums",
        "xue:open_split",
        "github.com/alicex2020/Chinese-Landscape-Painting-Dataset",
        downloads=True,
    ),
    "clp2k": Published(
        "CLP-2K: 2,207 Chinese landscapes with label maps",
        "clp2k:open_split",
        "its authors (Yang et al., doi:10.1007/s00521-023-09343-w)",
    ),
    "maskclp": Published("MaskCLP: 8,273 Chinese scrolls", "tcsmaf:open_maskclp", _FROM_AUTHORS, 827, 256),
    "muralverse": Published(
        "MuralVerse: 8,163 crops of Chinese murals", "tcsmaf:open_muralverse", _FROM_AUTHORS, 816, 256
    ),
    "celeba": Published(
        "CelebA: aligned faces",
        "tcsmaf:open_celeba",
        "mmlab.ie.cuhk.edu.hk/projects/CelebA.html",
        19_962,
        256,
    ),
    "places2": Published(
        "Places365-Standard: photographs of scenes",
        "tcsmaf:open_places",
        "places2.csail.mit.edu",
        36_500,
        256,
    ),
    "painter-by-numbers": Published(
        "Painter By Numbers: mostly Western paintings",
        "tcsmaf:open_painter_by_numbers",
        "kaggle.com/c/painter-by-numbers",
        23_660,
        256,
    ),
}
DATASETS = {
    "synthetic": "Seeded synthetic ink landscapes with exact labels and depth; needs no download."
} | {
    name: f"{each.description}; "
    + ("downloads itself." if each.downloads else f"your copy, in ${FOLDER_VARIABLE}/{name}.")
    for name, each in PUBLISHED.items()
}


def own_copy(name: str) -> Path | None:
    """The user's copy of a published data set, if there is one."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if not folder:
        return None
    root = Path(folder, name).expanduser()
    return root if root.is_dir() else None


def open_dataset(spec: str | Path, split: Split = "test") -> Dataset:
    """A named data set, a folder (`./name` if it has such a name), or a training's split.json."""
    if isinstance(spec, Path):
        spec = str(spec.expanduser().absolute())
    if spec == "synthetic":
        from inkmend.datasets.synthetic import SyntheticDataset

        return SyntheticDataset(split)

    if spec in PUBLISHED:
        if Path(spec).is_dir() and own_copy(spec) is None:
            raise BadInput(
                f"{spec} is both a named data set and a folder here; write ./{spec} for a plain folder, "
                f"or set {FOLDER_VARIABLE}=. to read it in its publisher's layout."
            )
        dataset: Dataset = pkgutil.resolve_name(f"inkmend.datasets.published.{PUBLISHED[spec].opener}")(split)
        return dataset

    root = Path(spec).expanduser()
    if not spec or (root.name == spec and not root.exists()):
        raise BadInput(f"{unknown_name('data set', spec, DATASETS)} Or give a folder of paintings.")

    if root.is_file() and root.suffix == ".json":
        from inkmend.datasets.splitting import open_part

        return open_part(root, split)

    from inkmend.datasets.folder import FolderDataset

    return FolderDataset(root, split)
