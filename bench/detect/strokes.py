"""Learning from a user's strokes: a small perceptron that corrects the network's log-odds from each pixel's
colour and texture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.networks.tensors import image_batch, plane_batch
from inkmend.core.progress import tracked
from inkmend.core.seeds import rng_for
from inkmend.detect.scores import kept_part, tiles_of
from inkmend.methods.detection.network import STRIDE, cues, local_mean
from inkmend.methods.networks.batching import padded
from inkmend.restore.tiles import Tile

_PIXELS = 20_000  # sampled of each kind from a scan
_BATCH, _STEPS, _WIDTH = 512, 250, 32
_SUREST = 6.0  # log-odds are cut to this, so that a correction can always overturn them
# The scan as a whole counts this many times as much as the strokes of one kind. The ground that a hasty
# stroke takes in beside a crack is then outvoted by all the ground that nobody marked.
_UNMARKED_WEIGHT = 6.0


class Strokes(NamedTuple):
    damage: Hole
    sound: Hole

    def overrule(self, hole: Hole) -> Hole:
        return (hole | self.damage) & ~self.sound


def _features(image: Image, scores: Floats, tile: Tile) -> Floats:
    odds = padded(plane_batch([scores[tile.shown]], "cpu"), STRIDE).clamp(-_SUREST, _SUREST)
    planes = torch.cat([odds, cues(padded(image_batch([image[tile.shown]], "cpu"), STRIDE))], 1)
    planes = planes.contiguous(memory_format=torch.channels_last)
    return kept_part(tile, torch.cat([planes, local_mean(planes, 4), local_mean(planes, 16)], 1))


def sample(image: Image, scores: Floats, strokes: Strokes) -> list[Floats]:
    """Pixels x features, of damage, of sound paint and from anywhere. The first feature is the log-odds."""
    rng, kinds = rng_for("strokes"), (*strokes, np.broadcast_to(True, scores.shape))
    shares = [_PIXELS / max(int(np.count_nonzero(kind)), 1) for kind in kinds]
    found: tuple[list[Floats], ...] = ([], [], [])
    for tile in tiles_of(scores.shape):
        features = _features(image, scores, tile)
        draws = rng.random(features.shape[:2], np.float32)
        for pixels, kind, share in zip(found, kinds, shares, strict=True):
            pixels.append(features[kind[tile.kept] & (draws < share)])
        del features  # before the next tile's are made
    return [np.concatenate(pixels) for pixels in found]


class Correction(nn.Module):
    def __init__(self, samples: Sequence[list[Floats]]) -> None:
        """Fit the strokes, and elsewhere keep to what the network says."""
        super().__init__()
        damage, sound, anywhere = (
            torch.from_numpy(np.concatenate(kind)) for kind in zip(*samples, strict=True)
        )
        self.mean, self.spread = anywhere.mean(0), anywhere.std(0, correction=0) + 0.05
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self.layers = nn.Sequential(nn.Linear(len(self.mean), _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))
            optimiser = torch.optim.AdamW(self.parameters(), 0.02, weight_decay=0.05)
            schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
            for _ in range(_STEPS):
                loss = _UNMARKED_WEIGHT * self._loss(anywhere, None)
                for pixels, target in ((damage, 1.0), (sound, 0.0)):
                    if len(pixels):
                        loss = loss + self._loss(pixels, target)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()

    def forward(self, features: Tensor) -> Tensor:
        return features[..., 0] + self.layers((features - self.mean) / self.spread)[..., 0]

    def _loss(self, pixels: Tensor, target: float | None) -> Tensor:
        """With no `target`, it is the network's own probability."""
        batch = pixels[torch.randint(len(pixels), (_BATCH,))]
        targets = batch[:, 0].sigmoid() if target is None else torch.full((_BATCH,), target)
        return F.binary_cross_entropy_with_logits(self(batch), targets)

    @torch.inference_mode()
    def correct(self, image: Image, scores: Floats, title: str) -> None:
        """In place."""
        before = scores.copy()
        for tile in tracked(tiles_of(scores.shape), title):
            rows = torch.from_numpy(_features(image, before, tile)).split(32)  # to bound memory
            scores[tile.kept] = torch.cat([self(some) for some in rows]).numpy()
            del rows
