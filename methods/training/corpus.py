"""The paintings that a training learns from and is validated on. A test split is never opened."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.progress import tracked
from inkmend.core.seeds import derive_seed
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.dataset import Dataset, Painting
from inkmend.datasets.folder import FolderDataset, painting_splits
from inkmend.datasets.images import resize_image, resize_labels
from inkmend.datasets.likeness import hash_images
from inkmend.methods.training.crops import SCORED_SIDE

_LONGEST_SHORT_SIDE = 384
_MOST_VALIDATED = 64
_HELD_OUT = 0.05


@dataclass(frozen=True)
class Corpus:
    sources: dict[str, list[Painting]]  # training paintings, by the title of their data set
    validation: dict[str, Painting]  # by name, at the scored size
    validation_title: str

    @cached_property
    def paintings(self) -> list[Painting]:
        return [painting for source in self.sources.values() for painting in source]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for painting in self.paintings:
            digest.update(painting.image.tobytes())
            digest.update(b"" if painting.labels is None else painting.labels.tobytes())
        return digest.hexdigest()

    def hashes(self) -> str:
        """The card's `trained_on`. Validation paintings are not in it."""
        return self._hashes

    @cached_property
    def _hashes(self) -> str:
        return hash_images(painting.image for painting in self.paintings)


def read_corpus(spec: str, synthetic: int) -> Corpus:
    """The data set's training split, and `synthetic` of the built-in paintings besides."""
    if Path(spec).is_dir() and Path(spec).resolve().name.lower() in ("test", "testing"):
        raise BadInput(f"{spec} is a test split; give the folder that holds train/, or train/ itself")
    train = open_dataset(spec, "train")
    val: Dataset
    if isinstance(train, FolderDataset) and "val" not in painting_splits(train.root):
        val, (train_names, val_names) = train, _hold_out(train)
        validation_title = f"{train.title}, held out of training"
    else:
        val = open_dataset(spec, "val")
        train_names, val_names, validation_title = list(train.names), list(val.names), val.title

    chosen = [(train, train_names)]
    if synthetic and isinstance(train, FolderDataset):
        extra = open_dataset("synthetic", "train")
        if synthetic > len(extra.names):
            raise BadInput(f"--synthetic can add at most {len(extra.names)} paintings")
        chosen.append((extra, list(extra.names[:synthetic])))
    return Corpus(
        {
            dataset.title: [
                _shrunk(dataset.load(name, None)) for name in tracked(names, f"Reading {dataset.title}")
            ]
            for dataset, names in chosen
        },
        {name: val.load(name, SCORED_SIDE) for name in _shuffled(val_names)[:_MOST_VALIDATED]},
        validation_title,
    )


def _shuffled(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: derive_seed("validation", name))


def _hold_out(dataset: Dataset) -> tuple[list[str], list[str]]:
    """Set whole groups aside, so that no crop of a training painting is validated on."""
    groups = _shuffled(list({dataset.group(name) for name in dataset.names}))
    if len(groups) < 2:
        raise BadInput(f"{dataset.title} has one painting; training needs another to validate on")
    aside = set(groups[: max(1, round(_HELD_OUT * len(groups)))])
    kept = [name for name in dataset.names if dataset.group(name) not in aside]
    return kept, [name for name in dataset.names if dataset.group(name) in aside]


def _shrunk(painting: Painting) -> Painting:
    """No crop needs more pixels than this, and the whole corpus stays in memory."""
    factor = _LONGEST_SHORT_SIDE / min(painting.image.shape[:2])
    if factor >= 1:
        return Painting(painting.image, painting.labels)
    height, width = (round(side * factor) for side in painting.image.shape[:2])
    labels = None if painting.labels is None else resize_labels(painting.labels, height, width)
    return Painting(resize_image(painting.image, height, width), labels)
