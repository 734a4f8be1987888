"""What damage looks like: a colour, a texture, an opacity and an edge, each drawn independently."""

import torch
from torch import Tensor

from inkmend.methods.detection.network import local_mean
from inkmend.methods.detection.sampling import Sampler, blur, grey
from inkmend.methods.detection.sound_paint import earth, ground_colour


def _colour(draw: Sampler, images: Tensor) -> Tensor:
    around = torch.lerp(ground_colour(images), local_mean(images, 32), draw.uniform(-1, 1).clamp_min(0))
    return draw.choice(
        (0.27, torch.lerp(around, earth(draw) ** 0.4, draw.uniform(0.2, 1))),  # lighter
        (0.17, around * draw.uniform(0.15, 0.8) * earth(draw) ** 0.6),  # darker
        (0.12, around * draw.uniform(0.88, 1.2) * draw.uniform(0.94, 1.06, 3)),  # the bare ground
        (0.22, draw.uniform(0.25, 1) * earth(draw)),  # plaster or lining paper
        (0.17, draw.uniform(0.2, 0.85) * (1 + draw.uniform(-0.22, 0.22, 3))),  # mould or dirt of any dull hue
        (0.05, draw.uniform(-0.1, 1.4).clamp(0, 1)),  # a hole, through which the scanner sees its bed
    )


def _surface(draw: Sampler, images: Tensor, texture: Tensor) -> Tensor:
    """The exposed layer. Some take a real scan's grain, so that computed noise is no sign of damage."""
    other = grey(images).roll(1, 0).flip(2)
    grain = other - local_mean(other, 4)
    grain = (grain / (local_mean(grain.abs(), 8) + 0.004)).clamp(-2.5, 2.5)
    lumps = blur(draw.choice((0.6, draw.noise(3)), (0.4, draw.noise(6))), draw.uniform(0.3, 1))
    pattern = draw.choice((0.4, texture), (0.3, lumps), (0.3, grain))
    specks = 2.5 * (pattern - 0.5).clamp(0, 1.2) - 0.5
    relief = draw.choice((0.6, pattern), (0.2, pattern.abs() * 1.6 - 1.3), (0.2, specks))
    strength = draw.choice((0.35, draw.uniform(0, 0.02)), (0.65, draw.uniform(0.02, 0.11)))
    relief = relief * strength * draw.uniform(-1, 1).sign() * draw.uniform(0.8, 1.2, 3)
    shading = draw.noise(40) * draw.uniform(0, 0.07) + draw.noise(12, 3) * draw.uniform(0, 0.015)
    colour = _colour(draw, images)
    return colour * (1 + shading) + relief * (colour + 0.3)


def damage(draw: Sampler, images: Tensor, shape: Tensor, softness: Tensor) -> Tensor:
    """Damage `images` where `shape` is 1. `softness` is the least blur of its edge, in pixels."""
    texture = draw.texture()
    stain = earth(draw) ** draw.uniform(0.6, 1.5) * draw.uniform(0.4, 0.9)
    stained = draw.chance(0.1)
    surface = torch.where(stained, images * stain * (1 + 0.05 * texture), _surface(draw, images, texture))

    near = blur(shape, draw.log_uniform(0.7, 3), radius=6)
    uneven = (1 + 0.5 * draw.noise(14)).clamp(0, 2)
    rim = draw.choice(
        (0.55, draw.uniform(0, 0)), (0.35, draw.uniform(-0.7, -0.1)), (0.1, draw.uniform(0.1, 0.4))
    )
    surface = surface * (1 + rim * uneven * (2 * (1 - near)).clamp(max=1) * (1.3 - 0.5 * earth(draw)))
    halo = (2 * near).clamp(max=1) * uneven * draw.uniform(0.1, 0.5) * draw.chance(0.25)
    images = torch.lerp(images, images * stain, halo)

    worn = (draw.uniform(0.5, 0.95) + texture * draw.uniform(0, 0.25)).clamp(0.15, 1)
    opacity = torch.where(draw.chance(0.2), worn, 1)
    edge = torch.hypot(softness, draw.uniform(0.4, 1.6) * (stained | draw.chance(0.15)))
    images = torch.lerp(images, surface, blur(shape, edge) * opacity)

    # A step in the paint layer is lit on one side and shaded on the other.
    light = draw.uniform(-0.5, 0.5, 2) * draw.chance(0.25)
    down, across = torch.gradient(near, dim=(2, 3))
    return (images * (1 + 2 * (light[:, :1] * down + light[:, 1:] * across))).clamp(0, 1)
