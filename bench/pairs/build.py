"""Writing the paired data set, whole or not at all."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np
import pandas as pd

from inkmend import __version__
from inkmend.core.arrays import Floats
from inkmend.core.errors import BadInput
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.core.outputs import write_text
from inkmend.core.progress import tracked
from inkmend.core.records import Record
from inkmend.core.system.devices import Machine
from inkmend.core.system.limits import in_threads
from inkmend.datasets.dataset import Split
from inkmend.datasets.images import centre_square, read_image, write_image
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.shipped import shipped_weights
from inkmend.pairs.options import PairOptions
from inkmend.pairs.sources import Source, open_sources
from inkmend.runs.spreadsheet import write_csv

_EXAMPLES = 8  # of each style, in the figure
_EXAMPLE_SIDE = 160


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
    _require_empty(options.out)
    with offline(options.offline):
        sources = open_sources(options)
        if options.clusters and options.clusters >= (count := len(sources["train"].names)):
            raise BadInput(f"--clusters {options.clusters} needs more than the {count} training paintings")
        out.parent.mkdir(parents=True, exist_ok=True)
        # Half a data set would be read as a whole one.
        with TemporaryDirectory(dir=out.parent, prefix=".partial-") as scratch:
            folder = Path(scratch, "pairs")
            table, styles = _write_maps(folder, sources, guidance, Machine(options.device).device())
            clusters, silhouettes = _write_attributes(folder, table, styles, options)
            record = _record(options, sources, guidance, clusters, silhouettes)
            write_text(folder / "pairs.json", record.model_dump_json(indent=2) + "\n")
            _require_empty(options.out)
            out.mkdir(exist_ok=True)
            for entry in list(folder.iterdir()):
                entry.rename(out / entry.name)
    return record


def _require_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise BadInput(f"{out} exists already, and may hold your edits; give --out a new or empty folder")


def _write_maps(
    folder: Path, sources: dict[Split, Source], guidance: GuidanceConfig, device: str
) -> tuple[pd.DataFrame, Floats]:
    """A row for each painting, and its style features."""
    from inkmend.restore.maps import require_networks, semantic_map, sketch_map, style_of

    require_networks(device, guidance, semantic=_lack_labels(sources), style=True)
    extractor, rows, styles = guidance.extractor(device), [], []
    for split, source in sources.items():
        names = tracked(source.names, f"Pairing {source.dataset.title}")
        for name, painting in zip(names, in_threads(source.load, source.names), strict=True):
            labels = (
                semantic_map(painting.image, device, guidance) if painting.labels is None else painting.labels
            )
            sketch = sketch_map(painting.image, device, extractor)
            files = [f"{kind}/{split}/{name}.png" for kind in ("images", "labels", "sketches")]
            for file, pixels in zip(files, (painting.image, labels, sketch), strict=True):
                write_image(folder / file, pixels)
            rows.append((split, *files, f"{split}/{source.dataset.group(name)}"))
            styles.append(style_of(painting.image, device))
    table = pd.DataFrame(rows, columns=["split", "image", "semantic", "sketch", "group"])
    write_csv(folder / "groups.csv", table[["image", "group"]])
    return table.drop(columns="group"), np.stack(styles)


def _write_attributes(
    folder: Path, table: pd.DataFrame, styles: Floats, options: PairOptions
) -> tuple[int, dict[int, float]]:
    """Algorithm 1 on the training paintings; the others take the nearest centre."""
    from sklearn.metrics import pairwise_distances_argmin_min

    from inkmend.methods.guidance.attributes import cluster_styles
    from inkmend.reports.figures.style_clusters import write_cluster_figure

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


def _lack_labels(sources: dict[Split, Source]) -> bool:
    return not all(source.dataset.has_labels for source in sources.values())


def _record(
    options: PairOptions,
    sources: dict[Split, Source],
    guidance: GuidanceConfig,
    clusters: int,
    silhouettes: dict[int, float],
) -> Pairs:
    segmenter = guidance.segmenter or shipped_weights("segmenter")
    return Pairs(
        splits={
            split: Part(
                source=source.dataset.title,
                paintings=len(source.names),
                labels="the data set's" if source.dataset.has_labels else "model-labelled",
            )
            for split, source in sources.items()
        },
        size=options.size,
        seed=options.seed,
        sketcher=guidance.sketcher,
        sketcher_sha256=sha256_of(guidance.sketcher_weights) if guidance.sketcher_weights else None,
        segmenter_sha256=sha256_of(segmenter) if _lack_labels(sources) else None,
        clusters=clusters,
        silhouettes=silhouettes,
    )
