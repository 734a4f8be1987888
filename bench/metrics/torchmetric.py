"""The benchmark's metrics for a training or validation loop. Nothing else of ours imports torchmetrics."""

import io
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import to_images
from inkmend.methods.interface import composite
from inkmend.metrics.catalog import METRICS, resolve
from inkmend.metrics.scorer import Comparison, Scorer
from inkmend.metrics.sets import set_value

_ROUNDING = 0.01  # beyond 0..1, as resizing an original can leave
_OVERSHOOT, _OUTLIERS = 0.2, 0.01  # how far beyond 0..1 an output may go, but for this share of its values


@cache
def _scorer(names: tuple[str, ...], device: str) -> Scorer:
    """Kept outside the metric, so that its networks are in no checkpoint, copy or optimiser."""
    return Scorer(names, device, required=True)


class BenchmarkMetric(Metric):
    """`compute()` gives the value that `bench run` would: one for a name, and a dictionary for a list.

    Metrics in one list share their passes through a network. `seed` is the run's, for KID and IS.

    The states hold arrays as bytes, since MPS has no float64 and casting a model must not round its scores.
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
        self.reset()

    def reset(self) -> None:
        super().reset()
        for state in self.metric_state:  # so that a process without a batch sends the others' type of tensor
            getattr(self, state).append(torch.empty(0, dtype=torch.uint8, device=self.device))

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
        holes, maps = _planes("hole", hole, original, bool), _planes("labels", labels, original, np.uint8)
        _require_output_range(restored, hole)
        comparisons = [
            Comparison(image, truth, [(output if lost is None else composite(image, lost, output), lost)])
            for output, image, lost, truth in zip(
                _images(restored), _images(original), holes, maps, strict=True
            )
        ]
        scorer = _scorer(self._names, str(original.device) if original.is_cuda else "cpu")
        rows: dict[str, list[float | np.ndarray]] = defaultdict(list)
        for features, [scored] in scorer.compare(comparisons):
            for name, value in scored.values.items():
                rows[name].append(value)
            for side, own in (("original", features), ("restored", scored.features)):
                for kind, row in own.items():
                    rows[f"{side} {kind}"].append(row)
        for state in rows.keys() & self.metric_state.keys():
            getattr(self, state).append(_packed(np.array(rows[state])).to(self.device))

    def compute(self) -> Tensor | dict[str, Tensor]:
        dtype = torch.float32 if self.device.type == "mps" else torch.float64
        values = {
            name: torch.tensor(self._value(name), dtype=dtype, device=self.device) for name in self._names
        }
        return values[self._names[0]] if self._single else values

    def _value(self, name: str) -> float:
        info, states = METRICS[name], [dim_zero_cat(getattr(self, state)) for state in _states(name)]
        if not len(states[0]):
            return math.nan
        restored, *original = map(_unpacked, states)
        if not info.per_image:
            reference = {info.features: original[0]} if original else {}
            return set_value(name, reference, {info.features: restored}, self._seed)
        defined = restored[~np.isnan(restored)].clip(max=info.cap)
        return math.fsum(defined) / len(defined) if len(defined) else math.nan


def _states(name: str) -> list[str]:
    info = METRICS[name]
    if info.per_image:
        return [name]
    sides = ["restored"] if info.uses_labels else ["restored", "original"]
    return [f"{side} {info.features}" for side in sides]


def _packed(rows: np.ndarray) -> Tensor:
    file = io.BytesIO()
    np.save(file, rows)
    return torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)


def _unpacked(state: Tensor) -> np.ndarray:
    file, batches = io.BytesIO(state.cpu().numpy().tobytes()), []
    while file.tell() < len(state):
        batches.append(np.load(file))
    return np.concatenate(batches)


def _require_output_range(restored: Tensor, hole: Tensor | None) -> None:
    """Of the pixels that are scored. Clipping an output on -1..1 or 0..255 would give a wrong score."""
    if restored.dtype == torch.uint8:
        return
    scored = restored.detach()
    if hole is not None:
        scored = scored.masked_select(hole.to(scored.device, torch.bool).reshape_as(scored[:, :1]))
    if ((scored < -_OVERSHOOT) | (scored > 1 + _OVERSHOOT)).float().mean() > _OUTLIERS:
        raise BadInput(
            f"restored runs from {scored.min():.3g} to {scored.max():.3g}; scale it to 0..1 or, "
            "if it is on 0..1 and overshoots, give restored.clamp(0, 1)"
        )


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
