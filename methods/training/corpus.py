"""The paintings that a training learns from and is validated on. A test split is never opened."""

import hashlib
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.progress import note, tracked
from inkmend.core.seeds import derive_seed
from inkmend.core.system.children import process_pool
from inkmend.core.system.limits import in_threads, memory_bytes
from inkmend.core.wording import counted
from inkmend.datasets.catalog import DATASETS, PUBLISHED, open_dataset
from inkmend.datasets.dataset import Dataset, Painting, summarise_remarks
from inkmend.datasets.folder import FolderDataset, painting_splits, split_named
from inkmend.datasets.images import resize_image, resize_labels
from inkmend.datasets.likeness import hash_images
from inkmend.datasets.real_damage import require_undamaged
from inkmend.datasets.splitting import FolderSplit
from inkmend.datasets.synthetic import SECONDS_A_PAINTING, SyntheticDataset
from inkmend.methods.training.plan import SCORED_SIDE

LARGEST_SAMPLE = 20_000  # of a named data set: 3.9 GB at 256x256
MOST_PAINTINGS = 1_000_000  # their hashes take up to 86 MB of the 100 MB that a safetensors header may

_ESTIMATED_FROM = 50  # paintings
_UNREADABLE_SHARE = 0.01
_LONGEST_SHORT_SIDE = 384
_MOST_VALIDATED = 64
_HELD_OUT = 0.05


@dataclass(frozen=True)
class Corpus:
    sources: dict[str, list[Painting]]  # training paintings, by the title of their data set
    validation: dict[str, Painting]  # by name, at the scored size
    validation_title: str
    split: FolderSplit | None = None  # of a folder that has no splits of its own

    @cached_property
    def paintings(self) -> list[Painting]:
        return [painting for source in self.sources.values() for painting in source]

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for painting in self.paintings:
            digest.update(painting.image.tobytes())
            digest.update(b"" if painting.labels is None else painting.labels.tobytes())
        return digest.hexdigest()

    @cached_property
    def hashes(self) -> str:
        """The card's `trained_on`. Validation paintings are not in it."""
        return hash_images(painting.image for painting in self.paintings)


def is_flat(spec: str) -> bool:
    """Whether it is a folder that neither has splits nor is one."""
    folder = Path(spec).expanduser()
    if spec in DATASETS or not folder.is_dir():
        return False
    return not painting_splits(folder) and not split_named(folder.resolve())


def read_corpus(spec: str, synthetic: int, test_share: float = 0) -> Corpus:
    """The data set's training split, and `synthetic` of the built-in paintings besides.

    `test_share` of a flat folder is set aside.
    """
    if Path(spec).is_dir() and split_named(Path(spec).resolve()) == "test":
        raise BadInput(f"{spec} is a test split; give the folder that holds train/, or train/ itself")
    train, split = open_dataset(spec, "train"), None
    require_undamaged(train)
    val: Dataset
    if test_share:
        if not isinstance(train, FolderDataset) or not is_flat(spec):
            raise BadInput(f"{spec} is split already; leave out --test-share")
        split = FolderSplit.of(train, test_share)
        train, val = train.part("train", split.train), train.part("val", split.val)
        train_names, val_names, validation_title = split.train, split.val, val.title
    elif isinstance(train, FolderDataset) and "val" not in train.splits:
        val, (train_names, val_names) = train, _hold_out(train)
        validation_title = f"{train.title}, held out of training"
    else:
        val = open_dataset(spec, "val")
        train_names, val_names, validation_title = list(train.names), list(val.names), val.title
        if spec not in DATASETS and Path(spec).expanduser().is_file():
            split = FolderSplit.read(Path(spec).expanduser())

    if synthetic and spec == "synthetic":
        train_names = train_names[:synthetic]
    title, side = train.title, None
    if spec in PUBLISHED:
        side = PUBLISHED[spec].training_side
        if len(train_names) > LARGEST_SAMPLE:
            title += f", a fixed sample of its {len(train_names):,}"
            train_names = nsmallest(LARGEST_SAMPLE, train_names, key=lambda name: derive_seed("sample", name))
            note(f"Training holds its images in memory, so it takes {LARGEST_SAMPLE:,} of {train.title}.")
    extra = open_dataset("synthetic", "train") if synthetic and spec != "synthetic" else None
    if extra and synthetic > len(extra.names):
        raise BadInput(f"--synthetic can add at most {len(extra.names)} paintings")

    # A few of a publisher's files are damaged, and the user cannot mend those.
    spare = int(_UNREADABLE_SHARE * len(train_names)) if spec in PUBLISHED else 0
    sources = {title: _read(train, train_names, side, spare)}
    if extra:
        sources[extra.title] = _read(extra, extra.names[:synthetic], None, 0)
    validation = {name: val.load(name, SCORED_SIDE) for name in _shuffled(val_names)[:_MOST_VALIDATED]}
    learnt = " and ".join(f"{counted(len(each), 'painting')} of {of}" for of, each in sources.items())
    note(f"Training on {learnt}; validating on {len(validation)} of {validation_title}.")
    if is_flat(spec) and not split:
        note(f"{spec} has no splits, so no test part is left; score the weights on other paintings.")
    return Corpus(sources, validation, validation_title, split)


def _read(dataset: Dataset, names: Sequence[str], side: int | None, spare: int) -> list[Painting]:
    """Up to `spare` unreadable files are left out. A set too large for memory is refused early."""
    if len(names) > MOST_PAINTINGS:
        raise BadInput(f"{dataset.title} has over {MOST_PAINTINGS:,} paintings; train on a part of it")
    paintings: dict[str, Painting] = {}
    held, room = 0, memory_bytes() // 2
    with closing(_loaded(dataset, names, side)) as loaded:
        for name, painting in zip(names, loaded, strict=True):
            if isinstance(painting, BadInput):
                if not spare:
                    raise painting
                spare -= 1
                note(f"Left out of training: {painting}")
                continue
            paintings[name] = painting
            held += painting.image.nbytes + (0 if painting.labels is None else painting.labels.nbytes)
            needed = held * len(names) / max(len(paintings), _ESTIMATED_FROM)
            if needed > room:
                raise BadInput(
                    f"the {len(names):,} paintings of {dataset.title} would fill more than half of this "
                    f"machine's memory ({room / 1e9:.1f} GB); train on a folder with a part of them"
                )
    for remark in summarise_remarks({name: painting.remarks for name, painting in paintings.items()}):
        note(remark)
    return list(paintings.values())


def _loaded(
    dataset: Dataset, names: Sequence[str], side: int | None
) -> Generator[Painting | BadInput, None, None]:
    """In order, several at a time."""
    seconds = len(names) * SECONDS_A_PAINTING if isinstance(dataset, SyntheticDataset) else 0
    with process_pool(seconds) as pool:

        def load(name: str) -> Painting | BadInput:
            try:
                return _shrunk(pool.call(dataset.load, name, side))
            except BadInput as error:
                return error

        yield from in_threads(load, tracked(names, f"Reading {dataset.title}"))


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
        return painting
    height, width = (round(side * factor) for side in painting.image.shape[:2])
    labels = None if painting.labels is None else resize_labels(painting.labels, height, width)
    return Painting(resize_image(painting.image, height, width), labels, remarks=painting.remarks)
