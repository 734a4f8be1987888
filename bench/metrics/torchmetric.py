"""The benchmark's metrics for a training or validation loop. Nothing else of ours imports torchmetrics."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import to_images
from inkmend.methods.contract import composite
from inkmend.metrics.catalog import METRICS, resolve
from inkmend.metrics.family import Features
from inkmend.metrics.scorer import Comparison, Measurement, Scorer
from inkmend.metrics.sets import set_value

_ROUNDING = 0.01  # beyond 0..1, as resizing an original can leave


@cache
def _scorer(names: tuple[str, ...], device: str) -> Scorer:
    """Kept outside the metric, so that its networks are in no checkpoint, copy or optimiser."""
    return Scorer(names, device, required=True)


class BenchmarkMetric(Metric):
    """`compute()` gives the value that `bench run` would: one for a name, and a dictionary for a list.

    Metrics in one list share their passes through a network. `seed` is the run's, for KID and IS.
    """

    is_differentiable = False
    full_state_update = False

    def __init__(self, names: str | Sequence[str], seed: int = 0, **options: object) -> None:
        super().__init__(**options)
        self._single, self._seed = isinstance(names, str), seed
        self._names = tuple(resolve([names] if isinstance(names, str) else names))
        _scorer(self._names, "cpu")  # a name or weights that cannot be used fail here, not after an epoch
        if self._single:  # as an entry, since `Metric` forbids setting the attribute
            vars(self)["higher_is_better"] = METRICS[self._names[0]].higher_is_better
        for state in dict.fromkeys(state for name in self._names for state in _states(name)):
            self.add_state(state, [], dist_reduce_fx="cat")

    def update(
        self, restored: Tensor, original: Tensor, hole: Tensor | None = None, labels: Tensor | None = None
    ) -> None:
        """Images are N x 3 x H x W, floats on 0..1 or uint8. `hole` and `labels` are N x [1 x] H x W.

        With a hole, in which 1 is lost paint, the composite is scored. Without one, `restored` is, whole.
        """
        _require_images(restored, original)
        if hole is None and (needy := [name for name in self._names if name.endswith("-hole")]):
            raise BadInput(f"{', '.join(needy)} needs the hole; call update(restored, original, hole)")
        if hole is not None and not ((hole == 0) | (hole == 1)).all():
            raise BadInput("the hole has values other than 0 and 1; give 1 or true where the paint is lost")
        scorer = _scorer(self._names, str(original.device) if original.is_cuda else "cpu")
        holes, maps = _planes("hole", hole, original, bool), _planes("labels", labels, original, np.uint8)
        comparisons = [
            Comparison(image, truth, [(output if lost is None else composite(image, lost, output), lost)])
            for output, image, lost, truth in zip(
                _images(restored), _images(original), holes, maps, strict=True
            )
        ]
        for features, [scored] in scorer.compare(comparisons):
            self._add(features, scored)

    def _add(self, original: Features, scored: Measurement) -> None:
        rows = {name: np.array(value) for name, value in scored.values.items()}
        for side, features in (("original", original), ("restored", scored.features)):
            rows |= {f"{side} {kind}": row for kind, row in features.items()}
        for state in rows.keys() & self.metric_state.keys():
            getattr(self, state).append(torch.tensor(rows[state], device=self.device)[None])

    def compute(self) -> Tensor | dict[str, Tensor]:
        values = {
            name: torch.tensor(self._value(name), dtype=torch.float64, device=self.device)
            for name in self._names
        }
        return values[self._names[0]] if self._single else values

    def _value(self, name: str) -> float:
        info, states = METRICS[name], [getattr(self, state) for state in _states(name)]
        if not len(states[0]):
            return math.nan
        restored, *original = (dim_zero_cat(state).cpu().numpy() for state in states)
        if not info.per_image:
            reference = {info.features: original[0]} if original else {}
            return set_value(name, reference, {info.features: restored}, self._seed)
        finite = restored[np.isfinite(restored)]
        if len(finite):
            return math.fsum(finite) / len(finite)
        return math.inf if np.isposinf(restored).any() else math.nan


def _states(name: str) -> list[str]:
    info = METRICS[name]
    if info.per_image:
        return [name]
    return [f"restored {info.features}"] + [f"original {info.features}"] * (not info.uses_labels)


def _require_images(restored: Tensor, original: Tensor) -> None:
    if original.ndim != 4 or original.shape[1] != 3 or restored.shape != original.shape:
        raise BadInput(
            f"restored is {tuple(restored.shape)} and original is {tuple(original.shape)}; "
            "give both as N x 3 x H x W"
        )
    if original.dtype != torch.uint8 and not -_ROUNDING <= original.min() <= original.max() <= 1 + _ROUNDING:
        raise BadInput(
            f"the originals run from {original.min():.3g} to {original.max():.3g}; "
            "give floats on 0..1, or uint8"
        )
    if restored.dtype != original.dtype and not (
        restored.is_floating_point() and original.is_floating_point()
    ):
        raise BadInput(
            f"restored is {restored.dtype} and original is {original.dtype}; give floats or uint8 for both"
        )


def _images(batch: Tensor) -> list[np.ndarray]:
    return to_images(batch / 255 if batch.dtype == torch.uint8 else batch)


def _planes(what: str, batch: Tensor | None, images: Tensor, dtype: type) -> Sequence[np.ndarray | None]:
    count, _, height, width = images.shape
    if batch is None:
        return [None] * count
    if batch.shape not in ((count, 1, height, width), (count, height, width)):
        raise BadInput(f"{what} is {tuple(batch.shape)}; give {(count, 1, height, width)}, as the images are")
    return list(batch.reshape(count, height, width).long().cpu().numpy().astype(dtype))
