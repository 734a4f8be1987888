"""Sound paint that could be mistaken for damage: other palettes, white and mineral pigments, heavy ink,
seals, mist, mounts, and plants on bare ground."""

import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.methods.detection.sampling import Sampler, blur, grey


def earth(draw: Sampler) -> Tensor:
    """A tint between neutral and the brown of clay, old paste and foxing."""
    warmth = draw.uniform(0, 1) ** 1.5
    return 1 - warmth * draw.colour(0, 0.24, 0.55) + draw.uniform(-0.05, 0.05, 3)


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


def _ground(draw: Sampler, images: Tensor, texture: Tensor) -> Tensor:
    """New paper or old silk, with nothing on it."""
    paper = draw.uniform(0.7, 1.03) * earth(draw) ** draw.uniform(0, 0.6)
    colour = draw.choice((0.6, paper), (0.4, ground_colour(images)))
    return colour * (1 + texture * draw.log_uniform(0.001, 0.03) + draw.noise(64) * draw.uniform(0, 0.02))


def _ink(draw: Sampler) -> Tensor:
    """From black to pale, and often a little brown."""
    tint = earth(draw) ** draw.uniform(-0.5, 1).clamp_min(0)
    return draw.choice((0.65, draw.uniform(0, 0.2)), (0.35, draw.uniform(0.2, 0.55))) * tint


def flower_painting(draw: Sampler, images: Tensor, plants: Tensor) -> Tensor:
    """Sheets of `plants` in ink or in colour, on the bare ground of `images` or on paper."""
    texture, in_colour = draw.texture(), draw.chance(0.55)
    picture = ground = _ground(draw, images, draw.texture())
    green = draw.colour(0.3, 0.38, 0.26) * draw.uniform(0.5, 1.5) + draw.uniform(-0.08, 0.08, 3)
    colours = (
        draw.choice((0.5, _ink(draw)), (0.35, draw.uniform(0.25, 0.65) * earth(draw)), (0.15, green)),
        draw.choice((0.15, _ink(draw)), (0.7, green), (0.15, _pigment(draw, 0))),
        _pigment(draw, 0.4),
    )
    ink, mottling = _ink(draw), draw.noise(20)
    # Bark and wet ink take their texture from the brushwork of the real painting.
    brushwork = _standardised(grey(images)).clamp(-2, 2)
    for density, colour in zip(plants.split(1, 1), (*colours, ink.clamp(max=0.25)), strict=True):
        paint = torch.where(in_colour, colour, ink) * ground ** draw.uniform(0, 1)
        paint = paint * (1 + mottling * draw.uniform(-0.08, 0.08, 3) * in_colour)
        unevenness = brushwork * draw.log_uniform(0.02, 0.3) + texture * draw.log_uniform(0.005, 0.12)
        picture = torch.lerp(picture, paint, (density * (draw.uniform(0.5, 1.4) + unevenness)).clamp(0, 1))
    return picture.clamp(0, 1)


def on_clean_ground(draw: Sampler, images: Tensor) -> Tensor:
    """The darker brushwork of `images` alone, as fresh as in a recent painting, and sometimes tinted."""
    density = ((ground_colour(images) + 0.05) / (images + 0.05)).log()
    depth = grey(density)
    spread = depth.std((2, 3), keepdim=True) + 0.02
    body = blur(depth, draw.log_uniform(0.3, 3)) / spread - draw.uniform(0, 1.3) + 0.3 * draw.noise(64)
    kept = (body * draw.log_uniform(0.4, 2)).clamp(0, 1)
    wash = (
        -_pigment(draw, 0).clamp(0.05, 1).log() * (0.3 + 0.3 * draw.noise(48)).clamp(0, 1) * draw.chance(0.4)
    )
    density = torch.lerp(depth, density, draw.uniform(0, 1)) / spread * draw.log_uniform(0.12, 0.9) + wash
    return (_ground(draw, images, draw.texture()) * (-kept * density.clamp_min(0)).exp()).clamp(0, 1)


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
