"""Turning a loss into a step: Adam or Muon, with warm-up, decay and clipping. It never waits for a GPU."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.networks.tensors import has_bfloat16
from inkmend.methods.training.parallel import average_gradients
from inkmend.methods.training.plan import Optimisation

_WARM_UP_STEPS = 50


class Optimiser:
    """The optimisers of one network, which is on its device already."""

    def __init__(self, network: nn.Module, plan: Optimisation) -> None:
        self.plan, self.steps = plan, 0
        self.weights = [weight for weight in network.parameters() if weight.requires_grad]
        # Tensors, which a replayed CUDA graph reads anew.
        self._scheduled = self.weights[0].new_tensor(plan.rate / _WARM_UP_STEPS)
        self._rate = self._scheduled.clone()

        def is_matrix(weight: Tensor) -> bool:
            return plan.optimiser == "muon" and weight.ndim > 1 and min(weight.flatten(1).shape) >= 8

        others = [{"params": [weight for weight in self.weights if not is_matrix(weight)]}]
        self._adam = torch.optim.Adam(
            others, self._rate, plan.betas, fused=True, capturable=self._rate.is_cuda
        )
        self._optimisers: list[torch.optim.Adam | Muon] = [self._adam]
        if matrices := [weight for weight in self.weights if is_matrix(weight)]:
            self._optimisers.append(Muon(matrices, self._rate, plan.betas[0], plan.weight_decay))

    def schedule(self, progress: float, fine_tuning: bool = False) -> None:
        """Set the rate of the next step. `progress` is the share of the budget already spent."""
        self.steps += 1
        slowing = self.plan.fine_tuning if fine_tuning else 1
        factor = slowing * min(1, slowing * self.steps / _WARM_UP_STEPS)
        if progress > self.plan.decay_from:
            factor *= (1 - progress) / (1 - self.plan.decay_from)
        self._scheduled.fill_(self.plan.rate * factor)

    def step(self, loss: Tensor, factor: float = 1.0) -> None:
        """`factor` scales the rate."""
        torch.mul(self._scheduled, factor, out=self._rate)
        for weight in self.weights:
            weight.grad = None
        loss.backward(inputs=self.weights)
        average_gradients(self.weights)
        if self.plan.clip:
            nn.utils.clip_grad_norm_(self.weights, self.plan.clip, foreach=True)
        for optimiser in self._optimisers:
            optimiser.step()

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps, "optimisers": [each.state_dict() for each in self._optimisers]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self._adam.param_groups[0].update(lr=self._rate, capturable=self._rate.is_cuda)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push all singular values towards 1 by five Newton-Schulz steps. Rows and columns of zeros stay so."""
    matrices = matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp_min(1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


class Muon:
    """Orthogonalised Nesterov momentum (Jordan et al., 2024), scaled to share Adam's learning rate.

    `torch.optim.Muon` takes no convolutions and one matrix at a time, and always iterates in bfloat16, which
    most CPUs only emulate. Here the gradients are one vector, from which matrices of like shape are gathered.
    `weights` are contiguous or channels-last, so that a row of each one's matrix is a run in memory.
    """

    def __init__(self, weights: Sequence[Tensor], rate: Tensor, momentum: float, weight_decay: float) -> None:
        self.weights, self.momentum, device = weights, momentum, weights[0].device
        *self._starts, total = accumulate((weight.numel() for weight in weights), initial=0)
        self._velocity = torch.zeros(total, device=device)
        self._sgd = torch.optim.SGD(weights, rate, weight_decay=weight_decay, fused=True)
        self._precision = torch.bfloat16 if has_bfloat16(device) else torch.float
        alike = defaultdict(list)
        for weight, start in zip(weights, self._starts, strict=True):
            places = torch.arange(start, start + weight.numel(), device=device).view(len(weight), -1)
            places = places.T if places.shape[0] > places.shape[1] else places
            # A GPU gains more from few batches than it loses on padding.
            alike[places.shape if device.type == "cpu" else (len(places) - 1).bit_length()].append(places)
        self._batches = [_padded(group, total) for group in alike.values()]
        self._order = torch.cat([places.flatten() for places in self._batches]).argsort()[:total]
        self._scale = torch.cat(
            [w.new_full([w.numel()], 0.2 * max(w.flatten(1).shape) ** 0.5) for w in weights]
        )

    @torch.no_grad()
    def step(self) -> None:
        gradients = (torch.zeros_like(w) if w.grad is None else w.grad for w in self.weights)
        gradient = torch.cat([each.as_strided([each.numel()], [1]) for each in gradients])
        self._velocity.lerp_(gradient, 1 - self.momentum)
        ahead = F.pad(gradient.lerp(self._velocity, self.momentum), (0, 1)).to(self._precision)
        updates = torch.cat([orthogonalise(ahead.take(places)).flatten() for places in self._batches])
        updates = updates.take(self._order) * self._scale
        for weight, update in zip(self.weights, self._split(updates), strict=True):
            weight.grad = update
        self._sgd.step()

    def _split(self, vector: Tensor) -> list[Tensor]:
        pairs = zip(self.weights, self._starts, strict=True)
        return [vector.as_strided(weight.shape, weight.stride(), start) for weight, start in pairs]

    def state_dict(self) -> dict[str, Any]:
        parts = self._split(self._velocity)
        return {"state": {index: {"velocity": part.flatten(1)} for index, part in enumerate(parts)}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        parts = self._split(self._velocity)
        for index, saved in state["state"].items():
            parts[index].copy_(saved["velocity"].reshape(parts[index].shape))


def _padded(matrices: Sequence[Tensor], filler: int) -> Tensor:
    rows, columns = (max(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    return torch.stack(
        [F.pad(m, (0, columns - m.shape[1], 0, rows - len(m)), value=filler) for m in matrices]
    )
