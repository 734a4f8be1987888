"""The counts behind mIoU: does a fixed segmenter still read the restoration as the same scene?"""

from collections.abc import Sequence

import numpy as np
import torch

from inkmend.core.arrays import Hole, Image, Labels
from inkmend.core.errors import BadInput
from inkmend.datasets.classes import UNLABELLED, Class
from inkmend.metrics.family import Features, Measurement
from inkmend.metrics.precision import full_precision

_CLASSES = len(Class)


class SegmentationAgreement:
    def __init__(self, names: Sequence[str], device: str) -> None:
        from inkmend.methods.guidance.segmenter import load_segmenter

        self._device = torch.device(device)
        self._segmenter = load_segmenter(self._device)

    def prepare(self, image: Image, labels: Labels | None) -> tuple[Labels, Features]:
        if labels is None:
            return self._segment(image), {}
        if (strays := labels[(labels >= _CLASSES) & (labels != UNLABELLED)]).size:
            raise BadInput(
                f"a label map holds the id {strays[0]}; use 0..{_CLASSES - 1}, and {UNLABELLED} for unknown."
            )
        return labels, {}

    def measure(self, prepared: Labels, restored: Image, hole: Hole | None) -> Measurement:
        """Pixel counts: a row for each true class, a column for each class read."""
        known = prepared != UNLABELLED
        cells = np.ravel_multi_index((prepared[known], self._segment(restored)[known]), (_CLASSES, _CLASSES))
        counts = np.bincount(cells, minlength=_CLASSES**2).reshape(_CLASSES, _CLASSES)
        return Measurement(features={"confusion": counts})

    def _segment(self, image: Image) -> Labels:
        with full_precision(self._device):
            return self._segmenter.segment(image)
