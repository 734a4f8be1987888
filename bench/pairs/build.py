"""Writing the paired data set, whole or not at all."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.metrics import pairwise_distances_argmin_min

from inkmend import __version__
from inkmend.core.arrays import Floats
from inkmend.core.errors import BadInput
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import require_own_folder, write_text
from inkmend.core.progress import note, tracked
from inkmend.core.records import Record
from inkmend.core.system.devices import Machine
from inkmend.core.system.limits import in_threads
from inkmend.core.wording import counted
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.dataset import Dataset, Painting, Split, fixed_sample, summarise_remarks
from inkmend.datasets.folder import FolderDataset, painting_splits, split_named
from inkmend.datasets.images import centre_square, read_image, write_image
from inkmend.engine.options import DataOptions
from inkmend.methods.guidance.attributes import cluster_styles
from inkmend.methods.guidance.config import GuidanceOptions
from inkmend.methods.registry import shipped_weights
from inkmend.reports.figures.style_clusters import write_cluster_figure
from inkmend.restore.maps import require_networks, semantic_map, sketch_map, style_of
from inkmend.runs.spreadsheet import write_csv

_RECORD = "pairs.json"
_EXAMPLES = 8  # of each style, in the figure
_EXAMPLE_SIDE = 160


class PairOptions(DataOptions, GuidanceOptions):
    """Of the data options, those of masks play no part."""

    out: Path
    clusters: int | None = Field(None, ge=2, le=20)  # the figure has a row for each
    device: str = "auto"
    offline: bool = False


class Part(Record):
    source: str
    paintings: int
    labels: Literal["the data set's", "model-labelled"]


class Pairs(Record):
    """pairs.json"""

    format: int = 1
    splits: dict[Split, Part]
    size: int | Literal["native"]
    seed: int
    sketcher: str
    sketcher_sha256: str | None
    segmenter_sha256: str | None  # None where the data set has every label map
    clusters: int
    silhouettes: dict[int, float]
    inkmend: str = __version__


def build_pairs(options: PairOptions) -> Pairs:
    out, guidance = options.out.resolve(), options.guidance()
    _require_new(options.out)
    with offline(options.offline):
        datasets = _open_splits(options)
        count = len(fixed_sample(datasets["train"].names, options.limit))
        if options.clusters and options.clusters >= count:
            raise BadInput(f"--clusters {options.clusters} needs more than the {count} training paintings")
        parts = {split: _check_split(dataset, options) for split, dataset in datasets.items()}
        segments = not all(dataset.has_labels for dataset in datasets.values())
        device = Machine(options.device).device()
        require_networks(device, guidance, semantic=segments, style=True)
        out.parent.mkdir(parents=True, exist_ok=True)
        # Half a data set would be read as a whole one.
        with TemporaryDirectory(dir=out.parent, prefix=".partial-") as scratch:
            folder = Path(scratch, "pairs")
            table, styles = _write_maps(folder, datasets, options, device)
            clusters, silhouettes = _write_attributes(folder, table, styles, options)
            segmenter = guidance.segmenter or shipped_weights("segmenter")
            record = Pairs(
                splits=parts,
                size=options.size,
                seed=options.seed,
                sketcher=guidance.sketcher,
                sketcher_sha256=sha256_of(guidance.sketcher_weights) if guidance.sketcher_weights else None,
                segmenter_sha256=sha256_of(segmenter) if segments else None,
                clusters=clusters,
                silhouettes=silhouettes,
            )
            write_text(folder / _RECORD, record.model_dump_json(indent=2) + "\n")
            _require_new(options.out)
            out.mkdir(exist_ok=True)
            for entry in list(folder.iterdir()):
                entry.rename(out / entry.name)
    return record


def _require_new(out: Path) -> None:
    require_own_folder(out, _RECORD)
    if (out / _RECORD).exists():
        raise BadInput(f"{out} exists already, and may hold your corrected labels; give --out a new folder")


def _open_splits(options: PairOptions) -> dict[Split, Dataset]:
    """Each painting keeps its split, so that no test painting becomes a training one."""
    datasets: dict[Split, Dataset] = {"train": open_dataset(options.dataset, "train")}
    others: list[Split] = ["val", "test"]
    if isinstance(datasets["train"], FolderDataset):
        root = datasets["train"].root
        if split_named(root.resolve()) == "test":
            raise BadInput(f"{root} is a test split, and styles are fitted on train; give the folder above")
        if options.out.resolve().is_relative_to(root.resolve()):
            raise BadInput(f"--out {options.out} lies within the data set {root}; give another folder")
        others = [split for split in others if split in painting_splits(root)]
    return datasets | {split: open_dataset(options.dataset, split) for split in others}


def _paintings(dataset: Dataset, options: PairOptions, doing: str) -> Iterator[tuple[str, Painting]]:
    names = fixed_sample(dataset.names, options.limit)
    load = partial(dataset.load, size=None if options.size == "native" else options.size)
    return zip(tracked(names, f"{doing} {dataset.title}"), in_threads(load, names), strict=True)


def _check_split(dataset: Dataset, options: PairOptions) -> Part:
    """Files are decoded once, so that no bad one is first met hours into the work."""
    count = len(fixed_sample(dataset.names, options.limit))
    own = dataset.has_labels and not (isinstance(dataset, FolderDataset) and dataset.is_model_labelled())
    labels = "its label maps" if dataset.has_labels else "label maps from the segmenter"
    note(f"{dataset.title}: {count:,} of {counted(len(dataset.names), 'painting')}, with {labels}.")
    if options.dataset != "synthetic":
        remarks = {name: painting.remarks for name, painting in _paintings(dataset, options, "Reading")}
        for remark in summarise_remarks(remarks):
            note(remark)
    return Part(source=dataset.title, paintings=count, labels="the data set's" if own else "model-labelled")


def _write_maps(
    folder: Path, datasets: dict[Split, Dataset], options: PairOptions, device: str
) -> tuple[pd.DataFrame, Floats]:
    """A row for each painting, and its style features."""
    guidance = options.guidance()
    extractor, rows, styles = guidance.extractor(device), [], []
    for split, dataset in datasets.items():
        for name, painting in _paintings(dataset, options, "Pairing"):
            image = painting.image
            labels = semantic_map(image, device, guidance) if painting.labels is None else painting.labels
            files = [f"{kind}/{split}/{name}.png" for kind in ("images", "labels", "sketches")]
            sketch = sketch_map(image, device, extractor)
            for file, pixels in zip(files, (image, labels, sketch), strict=True):
                write_image(folder / file, pixels)
            rows.append((split, *files, f"{split}/{dataset.group(name)}"))
            styles.append(style_of(image, device))
    table = pd.DataFrame(rows, columns=["split", "image", "semantic", "sketch", "group"])
    write_csv(folder / "groups.csv", table[["image", "group"]])
    return table.drop(columns="group"), np.stack(styles)


def _write_attributes(
    folder: Path, table: pd.DataFrame, styles: Floats, options: PairOptions
) -> tuple[int, dict[int, float]]:
    """Algorithm 1 on the training paintings; the others take the nearest centre."""
    training = (table.split == "train").to_numpy()
    clusters = cluster_styles(styles[training], options.seed, options.clusters)
    attributes, distances = pairwise_distances_argmin_min(styles, clusters.centres)
    write_csv(folder / "pairs.csv", table.assign(attribute=attributes))
    ranked = table.assign(attribute=attributes, distance=distances)[training].sort_values("distance")
    examples = [
        [centre_square(read_image(folder / file), _EXAMPLE_SIDE) for file in members.image[:_EXAMPLES]]
        for _, members in ranked.groupby("attribute")
    ]
    write_cluster_figure(
        folder / "clusters", clusters.plane, attributes[training], clusters.silhouettes, examples
    )
    return len(clusters.centres), clusters.silhouettes
