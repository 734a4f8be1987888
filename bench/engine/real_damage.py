"""What a run on really damaged scans may measure, and the sound paintings that stand in for originals."""

import numpy as np
import pandas as pd

from inkmend.core.errors import BadInput
from inkmend.core.hashing import content_hash, hash_of_set
from inkmend.core.progress import tracked
from inkmend.core.system.limits import in_threads
from inkmend.core.tracks import Track
from inkmend.core.wording import some
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.likeness import hash_copy, join_copies
from inkmend.datasets.real_damage import require_undamaged
from inkmend.engine.leaks import Leaks
from inkmend.engine.manifest import Manifest
from inkmend.engine.options import RunOptions
from inkmend.metrics.catalog import DEFAULT_METRICS, METRICS, OF_THE_METHOD, WITHOUT_ORIGINALS
from inkmend.metrics.custom import UserMetric, select
from inkmend.metrics.family import Features, Original
from inkmend.metrics.scorer import Scorer
from inkmend.runs.record import MethodRecord, RunRecord
from inkmend.runs.statistics import group_keys

UNTOUCHED = "(untouched scans)"


def metrics_without_originals(options: RunOptions) -> list[str | UserMetric]:
    possible = [name for name in WITHOUT_ORIGINALS if options.sound_paintings or not METRICS[name].unpaired]
    metrics = select(options.metrics or [name for name in DEFAULT_METRICS if name in possible])
    for metric in metrics:
        name = metric if isinstance(metric, str) else metric.info.name
        if name not in WITHOUT_ORIGINALS:
            raise BadInput(
                f"{name} needs an original, and a really damaged scan has none: against the scan, the best "
                f"method would put the damage back. Choose from: {', '.join(WITHOUT_ORIGINALS)}"
            )
        if name not in possible:
            raise BadInput(f"{name} is a distance to sound paintings here; name them with --sound-paintings")
    return metrics


def untouched_row(record: RunRecord) -> list[MethodRecord]:
    """The scans as they are, wherever a restoration has a score to hold against theirs."""
    restored = any(not method.untrained for method in record.scored_methods)
    if not (record.protocol.real_damage and restored and record.computed.keys() - set(OF_THE_METHOD)):
        return []
    fingerprint = record.protocol.images_sha256
    return [MethodRecord(name=UNTOUCHED, track=Track.INPAINT, fingerprint=fingerprint, untouched=True)]


class SoundPaintings:
    """The test split of a data set, cut to the size of the scans."""

    def __init__(self, dataset: str, size: int | None, scorer: Scorer) -> None:
        self._dataset, self._size, self._scorer = open_dataset(dataset, "test"), size, scorer
        self._hashes: dict[str, tuple[str, str]] = {}  # exact and perceptual, by name
        self.table = pd.DataFrame()  # each image's group and hash, once they are read
        require_undamaged(self._dataset)
        if len(self._dataset.names) < 2:
            raise BadInput(f"{dataset} holds one painting; a distance between sets needs at least two")

    def read(self, manifest: Manifest, leaks: Leaks) -> dict[str, object]:
        """A first pass, as over the scans. Returns the protocol's fields."""

        def hashes(name: str) -> tuple[str, str]:
            image = self._dataset.load(name, self._size).image
            leaks.check(name, image)
            return content_hash(image), hash_copy(image)

        names = self._dataset.names
        read = in_threads(hashes, tracked(names, "Reading sound paintings"))
        self._hashes = dict(zip(names, read, strict=True))
        self._require_other_than(manifest)
        groups = join_copies({name: self._dataset.group(name) for name in names}, self._hashes)
        rows = [(groups[name], exact) for name, (exact, _) in self._hashes.items()]
        self.table = pd.DataFrame(rows, columns=["group", "image_sha256"])
        return {
            "sound_paintings": self._dataset.title,
            "sound_images": len(names),
            "sound_sha256": hash_of_set(group_keys(self.table).tolist()),
        }

    def _require_other_than(self, manifest: Manifest) -> None:
        """A distance to the scans themselves would be a score against the damage."""
        scans = {f"/{name}": (of.image_sha256, of.perceptual_hash) for name, of in manifest.hashes.items()}
        both = self._hashes | scans  # no painting's name begins with a slash
        groups = join_copies({name: name for name in both}, both)
        damaged = {groups[name] for name in scans}
        if copies := [name for name in self._hashes if groups[name] in damaged]:
            raise BadInput(
                f"the sound paintings hold copies of the damaged scans: {some(copies)}; take those out"
            )

    def features(self) -> Features:
        """A row for each, in the order of `table`."""
        rows: list[Features] = []
        waiting: list[Original] = []
        for name in tracked(self._dataset.names, "Describing sound paintings"):
            image = self._dataset.load(name, self._size).image
            if content_hash(image) != self._hashes[name][0]:
                raise BadInput(f"the sound painting {name} changed during the run; repeat the command")
            waiting.append(Original(np.ascontiguousarray(image), None))
            is_last = name == self._dataset.names[-1]
            if is_last or len(waiting) >= self._scorer.originals_at_once(image[..., 0].size):
                rows += [features for _, features in self._scorer.prepare_all(waiting)]
                waiting = []
        return {kind: np.stack([row[kind] for row in rows]) for kind in rows[0]}
