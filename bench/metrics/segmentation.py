"""The counts behind mIoU: does a fixed segmenter still read the restoration as it does the original?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inkmend.core.arrays import Image, Labels
from inkmend.core.errors import BadInput
from inkmend.datasets.classes import UNLABELLED, Class
from inkmend.metrics.family import Features, Measurement, Original, Restoration
from inkmend.metrics.network import NetworkFamily, read_changed

_CLASSES = len(Class)


class _Prepared(NamedTuple):
    image: Image
    reading: Labels | None  # the segmenter's, which is needed only where there are no labels
    truth: Labels


class SegmentationAgreement(NetworkFamily):
    def __init__(self, names: Sequence[str], device: str) -> None:
        from inkmend.methods.guidance.segmenter import load_segmenter

        super().__init__(names, device)
        self._segmenter = load_segmenter(self._device)

    def _segment(self, images: Sequence[Image]) -> list[Labels]:
        return [reading.cpu().numpy() for reading in self._segmenter.segment_all(images)]

    def _prepare(self, batch: Sequence[Original]) -> list[tuple[_Prepared, Features]]:
        unlabelled = [image for image, labels in batch if labels is None]
        readings = iter(self._segment(unlabelled) if unlabelled else ())
        prepared: list[tuple[_Prepared, Features]] = []
        for image, labels in batch:
            truth = next(readings) if labels is None else _checked(labels)
            prepared.append((_Prepared(image, truth if labels is None else None, truth), {}))
        return prepared

    def _measure(self, batch: Sequence[Restoration]) -> list[Measurement]:
        return [
            Measurement(features={"confusion": _confusion(output.prepared.truth, reading)})
            for output, reading in zip(batch, read_changed(self._segment, batch), strict=True)
        ]


def _checked(labels: Labels) -> Labels:
    if (strays := labels[(labels >= _CLASSES) & (labels != UNLABELLED)]).size:
        raise BadInput(
            f"a label map holds the id {strays[0]}; use 0..{_CLASSES - 1}, and {UNLABELLED} for unknown."
        )
    return labels


def _confusion(truth: Labels, reading: Labels) -> np.ndarray:
    """Pixel counts: a row for each true class, a column for each class read."""
    known = truth != UNLABELLED
    cells = np.ravel_multi_index((truth[known], reading[known]), (_CLASSES, _CLASSES))
    return np.bincount(cells, minlength=_CLASSES**2).reshape(_CLASSES, _CLASSES)
