"""Training examples: crops of paintings at several scales, with generated masks filled with damage."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from inkmend.core.arrays import Hole, Image
from inkmend.core.networks.tensors import channel_values
from inkmend.datasets.images import resize_image
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.detection.brushwork import sheet
from inkmend.methods.detection.damage import damage
from inkmend.methods.detection.network import local_mean
from inkmend.methods.detection.plants import plant_sheet
from inkmend.methods.detection.sampling import Sampler, blur, grey
from inkmend.methods.detection.sound_paint import (
    draw_on,
    flower_painting,
    ground_colour,
    on_clean_ground,
    vary,
)

_SIDE = 320  # of the squares that crops are cut from
# No boxes or strokes: a straight edge is a mount's or a seal's, and a smooth line is the painter's.
_KINDS = ("crack", "flake", "crease", "mould", "crack", "flake", "crease")
_BINS = [RatioBin(*ends) for ends in ((1, 3), (2, 5), (4, 8), (8, 14), (14, 35))]
_DCT = tuple(
    math.cos((2 * n + 1) * k * math.pi / 16) * (0.5 if k else 8**-0.5) for k in range(8) for n in range(8)
)


class Examples(NamedTuple):
    images: Tensor  # N x 3 x H x W on 0..1
    hole: Tensor  # N x 1 x H x W
    weight: Tensor  # of each pixel in the loss: 0 for damage that changed nothing, which nobody could find
    ink: Tensor  # from 0 to 1: how much darker than its ground the sound paint is


def _squares(image: Image) -> list[Image]:
    """Up to three, from end to end."""
    short, long = sorted(image.shape[:2])
    starts = np.linspace(0, long - short, min(3, round(long / short + 0.3))).astype(int)
    parts = (image.take(range(start, start + short), int(image.shape[1] == long)) for start in starts)
    return [resize_image(part, _SIDE, _SIDE) for part in parts]


@cache
def _mask(index: int) -> Hole:
    return generate(_KINDS[index % len(_KINDS)], _BINS[index % len(_BINS)], (_SIDE, _SIDE), index, "detector")


@cache
def _plants(index: int) -> NDArray[np.uint8]:
    return plant_sheet(index, _SIDE)


class ExampleSource:
    def __init__(self, paintings: Sequence[Image], masks: int, device: torch.device) -> None:
        squares = np.stack([square for image in paintings for square in _squares(image)])
        self.paintings = torch.from_numpy(squares).to(device).permute(0, 3, 1, 2).contiguous()
        holes = np.stack([_mask(index) for index in range(masks)])
        self.masks = 255 * torch.from_numpy(holes).to(device)[:, None].byte()
        sheets = np.stack([sheet(index, _SIDE) for index in range(masks)])
        self.brushwork = torch.from_numpy(sheets).to(device)[:, None]
        self.plants = torch.from_numpy(np.stack([_plants(index) for index in range(masks)])).to(device)

    def _shape(self, draw: Sampler) -> Tensor:
        """From hairlines to losses wider than a crop, with outlines smooth or ragged."""
        zoom = draw.choice(
            (0.17, draw.uniform(0.4, 0.7)),
            (0.63, draw.log_uniform(0.7, 1.8)),
            (0.2, draw.log_uniform(1.8, 5)),
        )
        field = blur(draw.crops(self.masks, zoom, 1.6, 1.4), zoom * draw.uniform(0, 0.8) ** 2)
        ragged = (draw.noise(2) + draw.noise(5)) * draw.uniform(-0.2, 0.9).clamp_min(0)
        field = field + field * (1 - field) * ragged
        # Lone flakes and ends of cracks, so that damage need not come in crowds.
        field = field * torch.where(draw.chance(0.25), (4 * draw.noise(48)).clamp(0, 1), 1)
        level = draw.uniform(0.4, 0.7)
        steps = ((field - level) * 2 * zoom.clamp_min(1) + 0.5).clamp(0, 1)
        return torch.where(field > 0.9, 1, steps * (field > 0.1))

    def _painting(self, draw: Sampler, zoom: Tensor) -> Tensor:
        sound = draw.crops(self.paintings, zoom, 0.1, 1.1)
        # Paint is often the crisper of the two, or a crisp edge would be taken for damage.
        sharpening = draw.uniform(-1.2, 1.2).clamp(max=0)
        return torch.lerp(sound, blur(sound, 0.7 * zoom.clamp_min(1)), sharpening).clamp(0, 1)

    def _varied(self, draw: Sampler, sound: Tensor) -> Tensor:
        sound = vary(draw, sound, draw.crops(self.paintings, draw.log_uniform(0.9, 5), 0.3, 1.2))
        strokes = draw.crops(self.brushwork, draw.log_uniform(0.7, 2), 0.1, 1.2)
        return draw_on(draw, sound, blur(strokes, draw.uniform(0.2, 1.1)))

    def _flowers(self, draw: Sampler, sound: Tensor) -> Tensor:
        return flower_painting(draw, sound, draw.crops(self.plants, draw.log_uniform(0.55, 1.7), 1.6, 1.2))

    def _misleading(self, sound: Tensor) -> Tensor:
        """Of every eight crops, two become flower paintings, one gets a clean ground, and five are varied."""
        eighth = len(sound) // 8
        parts = sound.split([len(sound) - 3 * eighth, 2 * eighth, eighth])
        changes = zip((self._varied, self._flowers, on_clean_ground), parts, strict=True)
        side, device = sound.shape[2], sound.device
        return torch.cat(
            [change(Sampler(len(part), side, device), part) for change, part in changes if len(part)]
        )

    def draw(self, count: int, side: int, plain: bool = False) -> Examples:
        """`plain` examples lack the misleading paint and the scanner's faults."""
        draw = Sampler(count, side, self.paintings.device)
        zoom = draw.choice((0.6, draw.log_uniform(0.62, 1.3)), (0.4, draw.log_uniform(1.3, 3)))
        sound = self._painting(draw, zoom)
        if not plain:
            sound = self._misleading(sound)
        images, hole, damaged = sound, torch.zeros_like(sound[:, :1]), draw.chance(0.9)
        for present in (damaged, damaged & draw.chance(0.45)):
            shape = self._shape(draw) * present
            images = damage(draw, images, shape, zoom.clamp_min(1).sqrt() * draw.uniform(0.25, 0.85))
            hole = torch.maximum(hole, (shape > 0.5).float())
        change = (images - sound).abs().amax(1, keepdim=True) * hole
        change, area = blur(torch.cat([change, hole], 1), draw.uniform(3, 3)).split(1, 1)
        visible = ((change / (area + 1e-4) - 0.02) / 0.05).clamp(0, 1)
        tone = grey(sound) + 0.05
        ground = torch.maximum(local_mean(tone, 32), grey(ground_colour(sound)))
        ink = ((1 - tone / ground - 0.05) / 0.25).clamp(0, 1) * (area < 0.02)
        weight = torch.where(hole > 0, visible, 1)
        return Examples(images if plain else _scanned(draw, images), hole, weight, ink)


def jpeg(draw: Sampler, images: Tensor) -> Tensor:
    """Halved colour resolution and quantised 8x8 cosine transforms, at qualities of about 50 to 97."""
    luma = (images * draw.colour(0.299, 0.587, 0.114)).sum(1, keepdim=True)
    chroma = torch.where(draw.chance(0.7), local_mean(images - luma, 2), images - luma)
    dct, frequency = (
        channel_values(_DCT, draw.device, torch.float).view(8, 8),
        torch.arange(8, device=draw.device),
    )
    steps = (10 + 7 * (frequency + frequency[:, None])) / 255 * draw.log_uniform(0.06, 1)
    # The blocks of a cropped JPEG start anywhere.
    places, start = torch.arange(draw.side, device=draw.device), torch.randint(8, (1,), device=draw.device)
    order, back = (places + start) % draw.side, (places - start) % draw.side
    shifted = luma[:, 0][:, order][:, :, order]
    blocks = shifted.unflatten(2, (-1, 8)).unflatten(1, (-1, 8))
    spectra = torch.einsum("ui,nyixj,vj->nyuxv", dct, blocks, dct)
    steps = steps[:, :, :, None]
    blocks = torch.einsum("ui,nyuxv,vj->nyixj", dct, (spectra / steps).round() * steps, dct)
    return blocks.reshape(shifted.shape)[:, back][:, :, back][:, None] + chroma


def _scanned(draw: Sampler, images: Tensor) -> Tensor:
    """What a camera and a file do to paint and damage alike, so that pasting leaves no trace of its own."""
    images = torch.lerp(grey(images), images, draw.uniform(0.5, 1.35) * draw.chance(0.93))
    images = torch.lerp(images, images.roll(1, 1), draw.uniform(-0.25, 0.35) * draw.chance(0.3))  # hue
    images = torch.lerp(images.mean((2, 3), keepdim=True), images, draw.uniform(0.6, 1.3))
    images = images * draw.uniform(0.75, 1.15) * draw.uniform(0.94, 1.06, 3)
    blurring = draw.choice(
        (0.45, draw.uniform(0, 0)), (0.25, draw.uniform(0.5, 1)), (0.3, draw.uniform(-1.2, 0))
    )
    images = torch.lerp(images, blur(images, draw.uniform(0.5, 1.1)), blurring)  # below 0, it sharpens
    images = images + (draw.noise() + 0.4 * draw.noise(2, 3)) * draw.log_uniform(0.001, 0.02)
    images = torch.where(draw.chance(0.65), jpeg(draw, images.clamp(0, 1)), images)
    return (255 * images.clamp(0, 1)).round() / 255
