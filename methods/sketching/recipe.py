"""Training the sketcher: lines 5 to 10 of Algorithm 2."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.core.arrays import Image
from inkmend.core.errors import BadInput, WeightsUnavailable
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.backbones import DINOV2_PATCH, dinov2, standardise
from inkmend.core.networks.pretrained import DINOV2
from inkmend.core.networks.tensors import image_batch, to_images
from inkmend.core.progress import tracked
from inkmend.datasets.dataset import Painting
from inkmend.datasets.images import read_sketch, resize_image
from inkmend.datasets.listing import find_images
from inkmend.methods.guidance.config import trained_file
from inkmend.methods.guidance.sketch import xdog
from inkmend.methods.networks.checkpoint import load_checkpoint
from inkmend.methods.registry import shipped_weights
from inkmend.methods.sketching.depth import DepthHead, depth_reader
from inkmend.methods.sketching.depth_recipe import depth_picture
from inkmend.methods.sketching.generator import Generator
from inkmend.methods.sketching.published import CLIP_SIDE, clip
from inkmend.methods.sketching.sketcher import Preset, Semantic, Sketcher, grey_and_depth
from inkmend.methods.training.discriminators import PatchDiscriminator
from inkmend.methods.training.plan import SCORED_SIDE
from inkmend.methods.training.recipe import PICTURED, Recipe, Setting, Validation

Loaded = TypeVar("Loaded")

_LEAST_SIDE = 32  # of what the discriminator can judge
_SEMANTIC_NOTES = {
    "clip": "The semantic loss uses CLIP ViT-B/32; the paper names no size.",
    "dinov2": "The semantic loss uses the class token of DINOv2 ViT-S/14, not CLIP.",
}
Encoder = Callable[[Tensor], Tensor]
"""Square RGB images on 0..1 to one embedding each."""


class SketcherRecipe(Recipe[Preset]):
    def __init__(self, preset: Preset, setting: Setting) -> None:
        super().__init__(preset, setting)
        if not _LEAST_SIDE <= preset.batches.side <= SCORED_SIDE or preset.batches.recolour:
            raise BadInput(
                f"the sketcher takes crops of {_LEAST_SIDE} to {SCORED_SIDE} pixels, not recoloured"
            )
        self.drawings = _read_drawings(setting.drawings)
        head, depth_note = _depth_head(preset, setting.device)
        self.encode = _or_advise(lambda: encoder(preset.semantic, setting.device), "semantic=dinov2")
        self.read_depth = _or_advise(lambda: depth_reader(head, setting.device), "depth=head")
        # Depth belongs to the whole painting, so it is read before any cropping.
        self.paintings = [
            self._with_depth(_at_scored_size(painting.image)).cpu().half()
            for painting in tracked(setting.corpus.paintings, "Reading depth")
        ]

        notes = (_SEMANTIC_NOTES[preset.semantic], depth_note, f"It imitates {len(self.drawings)} drawings.")
        width = None if head is None else head.layout.out_channels
        self.preset = preset.model_copy(
            update={"head": None, "head_width": width, "departures": (*preset.departures, *notes)}
        )
        drawings = hashlib.sha256(b"".join(drawing.numpy().tobytes() for drawing in self.drawings))
        self.parts["inputs"] = _Unchanged({"drawings": drawings.hexdigest(), "depth": depth_note})
        self.network = Sketcher(self.preset)
        self.network.head = head
        setting.place(self.network)
        self.inverse = self.parts["inverse"] = setting.place(Generator(1, 2, preset.architecture))
        self.add_optimiser(nn.ModuleList([self.network.generator, self.inverse]))
        self.add_discriminator(
            PatchDiscriminator(preset.discriminator_width), preset.optimisation, "critique"
        )

    def _with_depth(self, image: Image) -> Tensor:
        images = image_batch([image], self.setting.device)
        return torch.cat([images, self.read_depth(images)], 1)

    def _crops(self, sources: Sequence[Tensor], rng: np.random.Generator) -> Tensor:
        side, crops = self.preset.batches.side, []
        for index in rng.integers(len(sources), size=self.preset.batches.count):
            top, left = (rng.integers(length - side + 1) for length in sources[index].shape[2:])
            crop = sources[index][..., top : top + side, left : left + side]
            crops.append(crop.flip(3) if rng.random() < 0.5 else crop)
        return torch.cat(crops).to(self.setting.device, torch.float, memory_format=torch.channels_last)

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, Tensor]:
        preset, rgbd, real = self.preset, self._crops(self.paintings, rng), self._crops(self.drawings, rng)
        seen = slice(preset.semantic_crops)
        with self.setting.autocast():
            sketches = self.network(rgbd)
            fake = sketches.expand(-1, 3, -1, -1)
            terms = {
                "semantic": semantic_loss(self.encode, rgbd[seen, :3], sketches[seen]),
                "geometry": geometry_loss(sketches, rgbd[:, 3:]),
                "adversarial": self.discriminator.generator_loss(fake),
                "cycle": cycle_loss(self.inverse(2 * sketches - 1), grey_and_depth(rgbd), preset.centred),
            }
        loss = torch.stack([weight * terms[name] for name, weight in preset.weights]).sum()
        self.optimiser.step(loss)
        with self.setting.autocast():
            terms["discriminator"] = self.discriminator.own_loss(real.expand_as(fake), fake.detach())
        self.discriminator_optimiser.step(terms["discriminator"], progress)
        return {name: term.detach() for name, term in {"loss": loss, **terms}.items()}

    @torch.no_grad()
    def validate(self, network: Sketcher, paintings: Mapping[str, Painting]) -> Validation:
        """The picture has a column a painting: itself, its depth, the sketch, and XDoG's."""
        side, losses, columns = self.preset.batches.side, defaultdict(list), []
        middle = slice((SCORED_SIDE - side) // 2, (SCORED_SIDE + side) // 2)
        for painting in paintings.values():
            rgbd = self._with_depth(painting.image)
            image, depth = rgbd[:, :3], rgbd[:, 3:]
            rows = [image, depth_picture(depth)]
            for whose, sketch in ("", network(rgbd)), (", XDoG (no learning)", xdog(image)):
                semantic = semantic_loss(self.encode, image[..., middle, middle], sketch[..., middle, middle])
                losses[f"semantic loss{whose}"].append(semantic.item())
                losses[f"geometry loss{whose}"].append(geometry_loss(sketch, depth).item())
                rows.append(sketch.expand_as(image))
            columns.append(np.vstack(to_images(torch.cat(rows))))
        scores = {label: float(np.mean(values)) for label, values in sorted(losses.items())}
        protocol = f"with the semantic loss on their central {side}x{side} pixels"
        return Validation(scores, np.hstack(columns[:PICTURED]), protocol)


@dataclass(frozen=True)
class _Unchanged:
    """Saved with the training's state, so that it cannot carry on from other inputs."""

    inputs: dict[str, str]

    def state_dict(self) -> dict[str, Any]:
        return self.inputs

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, value in self.inputs.items():
            if state[name] != value:
                raise BadInput(f"--out holds a training with other {name}; give a new folder")


def _or_advise(load: Callable[[], Loaded], setting: str) -> Loaded:
    """Nothing stands in for a published network unless the user names it."""
    try:
        return load()
    except WeightsUnavailable as error:
        if DINOV2.name in str(error):  # both alternatives rest on it
            raise
        raise WeightsUnavailable(f"{error}, or choose the alternative with --set {setting}") from error


def _depth_head(preset: Preset, device: torch.device) -> tuple[DepthHead | None, str]:
    """The head, if one is chosen, and what the card says of the depth."""
    if preset.depth != "head":
        if preset.head:
            raise BadInput("--set head=PATH needs --set depth=head")
        return None, "Depth comes from Depth Anything V2 Small; the paper gives MiDaS as an example."
    path = trained_file(preset.head, "depth") if preset.head else shipped_weights("depth")
    head, _ = load_checkpoint(path, "depth", lambda card: DepthHead(card.settings["width"]), device)
    return head, (
        f"Depth comes from a small head trained on synthetic paintings (SHA-256 {sha256_of(path)[:16]}), "
        "not from a MiDaS-class model."
    )


def _at_scored_size(image: Image) -> Image:
    height, width = (round(side * SCORED_SIDE / min(image.shape[:2])) for side in image.shape[:2])
    return resize_image(image, height, width)


def _read_drawings(folder: Path | None) -> list[Tensor]:
    if folder is None:
        raise BadInput("the sketcher needs line drawings to imitate; give a folder of them as --drawings")
    drawings = [_at_scored_size(read_sketch(path)) for path in find_images(folder).values()]
    return [(torch.from_numpy(drawing)[None, None] / 255).half() for drawing in drawings]


def encoder(name: Semantic, device: torch.device) -> Encoder:
    network = clip(device) if name == "clip" else dinov2(device)

    def by_clip(images: Tensor) -> Tensor:
        from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

        mean, deviation = images.new_tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None]
        return network((_resized(images, CLIP_SIDE) - mean) / deviation).image_embeds

    def by_dinov2(images: Tensor) -> Tensor:
        side = max(round(images.shape[2] / DINOV2_PATCH), 1) * DINOV2_PATCH
        return network(standardise(_resized(images, side))).last_hidden_state[:, 0]

    return by_clip if name == "clip" else by_dinov2


def _resized(images: Tensor, side: int) -> Tensor:
    return F.interpolate(images, (side, side), mode="bilinear", antialias=True)


def semantic_loss(encode: Encoder, images: Tensor, sketches: Tensor) -> Tensor:
    return 1 - F.cosine_similarity(encode(images).float(), encode(sketches.expand_as(images)).float()).mean()


def geometry_loss(sketches: Tensor, depth: Tensor) -> Tensor:
    """The squared length of the difference between their gradients, by forward differences."""
    difference = sketches - depth
    return difference.diff(dim=2).square().mean() + difference.diff(dim=3).square().mean()


def cycle_loss(recovered: Tensor, planes: Tensor, centred: bool) -> Tensor:
    error = recovered - planes
    return (error - error.mean((2, 3), keepdim=True) if centred else error).abs().mean()
