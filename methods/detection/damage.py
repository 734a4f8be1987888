"""What damage looks like: a colour, a texture, an opacity and an edge, each drawn independently.

`vary` adds sound paint that could be mistaken for it: other palettes, white and mineral pigments, heavy ink,
seals, mist and mounts.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.methods.detection.network import local_mean
from inkmend.methods.detection.sampling import Sampler, blur, grey


def _earth(draw: Sampler) -> Tensor:
    """A tint between neutral and the brown of clay, old paste and foxing."""
    warmth = draw.uniform(0, 1) ** 1.5
    return 1 - warmth * draw.colour(0, 0.24, 0.55) + draw.uniform(-0.05, 0.05, 3)


def _colour(draw: Sampler, images: Tensor) -> Tensor:
    around = torch.lerp(ground_colour(images), local_mean(images, 32), draw.uniform(-1, 1).clamp_min(0))
    return draw.choice(
        (0.27, torch.lerp(around, _earth(draw) ** 0.4, draw.uniform(0.2, 1))),  # lighter
        (0.17, around * draw.uniform(0.15, 0.8) * _earth(draw) ** 0.6),  # darker
        (0.12, around * draw.uniform(0.88, 1.2) * draw.uniform(0.94, 1.06, 3)),  # the bare ground
        (0.22, draw.uniform(0.25, 1) * _earth(draw)),  # plaster or lining paper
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
    stain = _earth(draw) ** draw.uniform(0.6, 1.5) * draw.uniform(0.4, 0.9)
    stained = draw.chance(0.1)
    surface = torch.where(stained, images * stain * (1 + 0.05 * texture), _surface(draw, images, texture))

    near = blur(shape, draw.log_uniform(0.7, 3), radius=6)
    uneven = (1 + 0.5 * draw.noise(14)).clamp(0, 2)
    rim = draw.choice(
        (0.55, draw.uniform(0, 0)), (0.35, draw.uniform(-0.7, -0.1)), (0.1, draw.uniform(0.1, 0.4))
    )
    surface = surface * (1 + rim * uneven * (2 * (1 - near)).clamp(max=1) * (1.3 - 0.5 * _earth(draw)))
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


def _standardised(planes: Tensor) -> Tensor:
    deviation, mean = torch.std_mean(planes, (2, 3), keepdim=True)
    return (planes - mean) / (deviation + 0.02)


def ground_colour(images: Tensor) -> Tensor:
    """Of the bare silk or paper, taken to be the lighter parts."""
    small = F.avg_pool2d(images, 4)
    weights = (1.5 * _standardised(grey(small)).clamp(max=1.2)).flatten(2).softmax(2)
    return (small.flatten(2) * weights).sum(2)[..., None, None]


def _pigment(draw: Sampler, white: float) -> Tensor:
    """Lead white with that probability; otherwise malachite, azurite, cinnabar, an earth or any colour."""
    colour = draw.choice(
        (0.17, draw.colour(0.28, 0.6, 0.5)),
        (0.13, draw.colour(0.22, 0.36, 0.6)),
        (0.17, draw.colour(0.62, 0.25, 0.17)),
        (0.1, draw.colour(0.8, 0.58, 0.18)),
        (0.18, draw.colour(0.33, 0.2, 0.13)),
        (0.17, draw.colour(0.74, 0.58, 0.44)),
        (0.08, draw.uniform(0.05, 0.85, 3)),
    )
    colour = colour * draw.uniform(0.6, 1.25) + draw.uniform(-0.06, 0.06, 3)
    return torch.where(draw.chance(white), draw.uniform(0.75, 1) + draw.uniform(-0.04, 0.02, 3), colour)


def _repaint(draw: Sampler, images: Tensor) -> Tensor:
    """The same drawing in other colours, as in a mural or in gold on indigo."""
    tone = _standardised(grey(images))
    fields = blur(tone, draw.uniform(0.5, 3))
    painted = _pigment(draw, 0.0) * draw.uniform(0.2, 1)
    for low, high, white in ((-1.3, -0.4, 0.15), (-0.3, 0.5, 0.2), (0.5, 1.3, 0.3)):
        share = ((fields - draw.uniform(low, high)) * draw.log_uniform(2, 12)).sigmoid()
        painted = torch.lerp(painted, _pigment(draw, white), share)
    painted = torch.lerp(images, painted * (1 + 0.1 * tone), draw.uniform(0.4, 1))
    return draw.choice(
        (0.85, images), (0.13, painted), (0.02, (1 - grey(images)) * _pigment(draw, 0.5) + 0.1)
    )


def _colour_fields(draw: Sampler, images: Tensor) -> Tensor:
    """Smooth shapes of flat pigment, such as robes, petals and clouds, and flowing lines."""
    field = blur(draw.choice((0.7, draw.noise(64)), (0.3, draw.noise(28))), draw.uniform(3, 5), radius=8)
    inside = (field - draw.uniform(0.2, 1.2)) * draw.uniform(12, 40)
    present = draw.chance(0.2)
    paint = _pigment(draw, 0.25) + (grey(images) - images.mean((1, 2, 3), keepdim=True)) * draw.uniform(
        0.2, 1
    )
    cover = draw.uniform(0.6, 1) * (present & draw.chance(0.7))
    images = torch.lerp(images, paint, (inside + 0.5).clamp(0, 1) * cover)
    line = (1.5 - (inside * draw.uniform(0.6, 2)).abs()).clamp(0, 1) * draw.uniform(0.5, 1)
    ink = torch.where(draw.chance(0.4), draw.uniform(0.02, 0.25), _pigment(draw, 0.15))
    return torch.lerp(images, ink, line * (present & draw.chance(0.7)))


def _brushwork(draw: Sampler, other: Tensor, texture: Tensor) -> Tensor:
    """Where other paintings have ink, with edges as crisp as on a fine scan."""
    ink = -_standardised(grey(other)) + texture * draw.uniform(0, 0.15)
    return ((ink - draw.uniform(0.7, 1.8)) * draw.log_uniform(1, 6)).clamp(0, 1)


def _seal(draw: Sampler, images: Tensor, texture: Tensor) -> Tensor:
    """Square or round, cut in relief or in intaglio, and unevenly inked."""
    size = draw.log_uniform(8, 90)
    x, y = ((axis - draw.side * draw.uniform(-0.45, 0.45)) / size for axis in (draw.x, draw.y))
    y = y * draw.uniform(0.6, 1.1)
    radius = torch.where(draw.chance(0.8), torch.maximum(x.abs(), y.abs()), torch.hypot(x, y))
    bars, field = draw.uniform(10, 22), draw.choice((0.5, draw.noise(12)), (0.5, draw.noise(32)))
    cuts = torch.where(field > 0, (bars * x).cos(), (bars * y).cos()) + 0.25 * texture
    lines = torch.where(radius > 0.88, 1, (3 * (cuts - draw.uniform(0, 0.6))).clamp(0, 1))
    face = ((1 - radius) * size + 0.4 * texture).clamp(0, 1) * torch.where(draw.chance(0.6), lines, 1 - lines)
    paste = draw.colour(0.72, 0.24, 0.18) * draw.uniform(0.65, 1.25) + draw.uniform(-0.06, 0.06, 3)
    cover = (draw.uniform(0.4, 1) + 0.12 * texture).clamp(0, 1) * draw.chance(0.15)
    return torch.lerp(images, paste, face * cover)


def _mount(draw: Sampler, images: Tensor, texture: Tensor) -> Tensor:
    """A straight border of silk, paper or the scanner's bed."""
    across = torch.where(draw.chance(0.5), draw.x + 0.01 * draw.y, draw.y) * draw.uniform(-1, 1).sign()
    beyond = (across - draw.side * draw.uniform(0.1, 0.49)).clamp(0, 1) * draw.chance(0.12)
    colour = draw.choice((0.6, _pigment(draw, 0.7)), (0.4, draw.uniform(-0.3, 1.4).clamp(0, 1)))
    return torch.lerp(images, colour + texture * draw.log_uniform(0.001, 0.04), beyond)


def draw_on(draw: Sampler, images: Tensor, strokes: Tensor) -> Tensor:
    """Lay `strokes` in ink, red ochre or another pigment. Half the time the ground is made bare first."""
    texture, present = draw.texture(), draw.chance(0.3)
    bare = ground_colour(images) * (1 + texture * draw.log_uniform(0.005, 0.07))
    images = torch.lerp(images, bare, draw.uniform(0.6, 1) * (present & draw.chance(0.5)))
    ink = draw.uniform(0.03, 0.3) * draw.uniform(0.88, 1.12, 3)
    ochre = draw.colour(0.55, 0.3, 0.12) * draw.uniform(0.6, 1.25) + draw.uniform(-0.07, 0.07, 3)
    paint = draw.choice((0.5, ink), (0.35, ochre), (0.15, _pigment(draw, 0.2)))
    worn = strokes + strokes * (1 - strokes) * texture * draw.uniform(0, 1)
    cover = (draw.uniform(0.6, 1.2) + texture * draw.uniform(0, 0.15)) * worn
    return torch.lerp(images, paint, cover.clamp(0, 1) * present).clamp(0, 1)


def vary(draw: Sampler, images: Tensor, other: Tensor) -> Tensor:
    """`other` holds crops of other paintings, which lend their brushwork."""
    texture = draw.texture()
    images = _colour_fields(draw, _repaint(draw, images))
    mist = (draw.noise(64) * draw.uniform(0.3, 0.9)).clamp(0, 1) * draw.chance(0.12)
    images = torch.lerp(images, ground_colour(images) * draw.uniform(1, 1.25), mist)
    paint = torch.where(draw.chance(0.35), draw.uniform(0.02, 0.25), _pigment(draw, 0.4))
    cover = _brushwork(draw, other, texture) * draw.uniform(0.5, 1) * draw.chance(0.16)
    images = _mount(draw, _seal(draw, torch.lerp(images, paint, cover), texture), texture)
    return (images * (1 + draw.texture() * draw.log_uniform(0.01, 0.07) * draw.chance(0.4))).clamp(0, 1)
