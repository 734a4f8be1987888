"""A folder of really damaged scans, whose `labels/`, as in MuralDH, mark the damage and not classes."""

from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.datasets.dataset import Dataset
from inkmend.datasets.folder import FolderDataset, painting_splits
from inkmend.datasets.images import read_image
from inkmend.datasets.listing import READABLE, entries

_SAMPLED_FILES = 8


class DamagedScans(FolderDataset):
    """The test split, without label maps."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, "test")
        self.label_paths, self.has_labels = {}, False

    def masks_folder(self) -> Path:
        found = _folder_beside(self, "masks") or _folder_beside(self, "labels")
        if found is None:
            raise BadInput(
                f"{self.root} has no masks/ or labels/; name the folder of the scans' masks with --masks"
            )
        return found


def require_undamaged(dataset: Dataset) -> None:
    """Refuse a folder whose `labels/` mark one thing on black, as masks of real damage do."""
    labels = _folder_beside(dataset, "labels") if isinstance(dataset, FolderDataset) else None
    if labels is None:
        return
    files = sorted(path for path in labels.rglob("[!.]*") if path.suffix.lower() in READABLE)
    levels: set[int] = set()
    for path in files[:: len(files) // _SAMPLED_FILES + 1]:
        brightest = read_image(path).max(axis=2)
        if brightest.min() > 0:
            return
        levels.update(brightest[brightest > 0].tolist())
    if len(levels) == 1:
        raise BadInput(
            f"{labels} holds masks and not classes, so the pictures seem to be really damaged, as MuralDH's "
            "are, and no originals; restore them with `bench run --real-damage`. If they are sound, rename "
            "that folder to annotations/ (for classes) or masks/"
        )


def _folder_beside(dataset: FolderDataset, name: str) -> Path | None:
    """In the split's folder, in the data set's, or next to an `images/` that was given by itself."""
    root = dataset.root.absolute()
    homes = [painting_splits(root).get(dataset.split, root), root]
    if root.name.lower() == "images":
        homes.append(root.parent)
    folders = (path for home in homes for path in entries(home) if path.name.lower() == name)
    return next(filter(Path.is_dir, folders), None)
