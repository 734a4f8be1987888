"""The reverse process, with classifier-free guidance, and SSGR and SDM as methods that sample by it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.arrays import Hole, Image
from inkmend.core.networks.tensors import plane_batch, to_images, upload
from inkmend.core.tracks import HOLE_TRACKS
from inkmend.datasets.classes import Class
from inkmend.methods.interface import Problem
from inkmend.methods.networks.batching import AcceptedSizes, cropped, damaged_batch
from inkmend.methods.ssgr.conditions import Conditions, canvas_for
from inkmend.methods.ssgr.diffusion import Diffusion, sampling_steps
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import Sampling

_WINDOW = 33  # pixels; a strip narrower than three quarters of it has no middle


def invention(undrawn: Tensor, semantic: Tensor) -> Tensor:
    """How far the `map_` settings hold: 0 at the rim, where known paint tells more, and 1 further in.

    It is 0 on background. That class holds inscriptions too, so more of it would be false writing.
    """
    share = F.avg_pool2d(undrawn, _WINDOW, 1, _WINDOW // 2, count_include_pad=False)
    brushed = semantic.sum(1, keepdim=True) - semantic[:, Class.BACKGROUND, None]
    return (4 * share - 3).clamp(min=0) * brushed * undrawn


def guidance_passes(conditions: Conditions, sampling: Sampling) -> list[tuple[float, Conditions]]:
    """The guided prediction as a weighted sum of passes. The first pass also gives the variance."""
    if sampling.guidance == "joint":
        passes = [(sampling.scale, conditions)]
    else:  # Eq. 11
        passes = [
            (sampling.scale, conditions.without_sketch()),
            (sampling.sketch_scale, conditions.without_semantic()),
        ]
    rest = round(1 - sum(weight for weight, _ in passes), 12)
    return [*passes, (rest, conditions.without_maps())] if rest else passes


@torch.no_grad()
def sample(
    network: UNet,
    sampling: Sampling,
    images: Tensor,
    hole: Tensor,
    conditions: Conditions,
    seeds: Sequence[int],
    undrawn: Tensor | None = None,
) -> Tensor:
    """Fill the holes of RGB images on 0..1. The `map_` settings are for the `undrawn` pixels."""
    diffusion = Diffusion(network.plan.schedule, network.plan.prediction)
    canvas = canvas_for(network.plan, images, hole)
    conditions = conditions.seen_by(network.plan)
    passes = [
        (weight, given, network.steer(given)) for weight, given in guidance_passes(conditions, sampling)
    ]
    count, temperature, push = sampling.steps, images.new_full((), sampling.temperature), None
    if undrawn is not None:
        count, invented = sampling.map_steps or count, invention(undrawn, conditions.semantic)
        if sampling.map_temperature is not None:
            temperature = temperature + (sampling.map_temperature - sampling.temperature) * invented
        if sampling.guidance == "joint" and sampling.map_scale != 1 and invented.any():
            push, unmapped = (sampling.map_scale - 1) * invented, conditions.without_semantic(undrawn)
            unmapped_steering = network.steer(unmapped)
    # A generator for each image, on the CPU, so that neither batching nor the device alters its noise.
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def draw() -> Tensor:
        noise = torch.stack([torch.randn(images.shape[1:], generator=source) for source in generators])
        return temperature * upload(noise.numpy(), images.device)

    known, noisy = canvas.encode(images), draw()
    steps = upload(np.array(sampling_steps(count)), images.device)
    for t, previous in pairwise(steps[:, None].expand(-1, len(images))):
        signal, _ = diffusion.amplitudes(t)
        outputs = [network(canvas.inputs(noisy, signal, given), t, steering) for _, given, steering in passes]
        prediction = torch.stack(
            [out[:, :3] * weight for out, (weight, _, _) in zip(outputs, passes, strict=True)]
        ).sum(0)
        if push is not None:
            owed_to_map = outputs[0] - network(canvas.inputs(noisy, signal, unmapped), t, unmapped_steering)
            prediction += push * canvas.lightness(owed_to_map[:, :3])
        clean = diffusion.denoised(prediction, noisy, t)
        clean = canvas.encode(canvas.decode(clean).clamp(0, 1))
        if sampling.sampler == "ddim":
            noisy = diffusion.ddim_step(clean, noisy, t, previous)
        else:
            noisy = diffusion.ddpm_step(clean, noisy, t, previous, outputs[0][:, 3:], draw())
        # The intact pixels, noised to the same level, take the place of what was sampled there (RePaint).
        noisy = torch.lerp(diffusion.noised(known, draw(), previous), noisy, hole)
    return canvas.decode(noisy)


@dataclass
class DiffusionMethod(ABC):
    network: UNet
    sampling: Sampling
    sizes: AcceptedSizes
    device: torch.device

    tracks = HOLE_TRACKS

    @abstractmethod
    def conditions(self, problems: Sequence[Problem], undrawn: Tensor | None) -> Conditions:
        """Padded to `sizes`, as `undrawn` is."""

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        """Images with undrawn pixels take more steps, so they go apart."""
        runs = groupby(problems, lambda problem: _undrawn(problem) is None)
        return [image for _, alike in runs for image in self._restore(list(alike))]

    @torch.no_grad()
    def _restore(self, problems: Sequence[Problem]) -> list[Image]:
        images, hole = damaged_batch(problems, self.device)
        padded, seeds = self.sizes.padded, [problem.seed for problem in problems]
        planes = [plane for plane in map(_undrawn, problems) if plane is not None]
        undrawn = padded(plane_batch(planes, self.device)) if planes else None
        conditions = self.conditions(problems, undrawn)
        output = sample(self.network, self.sampling, padded(images), padded(hole), conditions, seeds, undrawn)
        return to_images(cropped(output, images))


def _undrawn(problem: Problem) -> Hole | None:
    """Where an expert has given a class and no sketch, so that the brushwork must be invented."""
    undrawn = problem.guidance.undrawn if problem.guidance else None
    return undrawn if undrawn is not None and undrawn.any() else None
