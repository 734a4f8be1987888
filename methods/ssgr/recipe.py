"""Training SSGR: the hybrid loss, first with all its conditions and then with some dropped."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Floats, Labels
from inkmend.core.backbones import vgg16
from inkmend.core.files import atomic
from inkmend.core.progress import note, tracked
from inkmend.datasets.dataset import Painting
from inkmend.methods.frame import smooth_fill
from inkmend.methods.guidance.attributes import cluster_styles, nearest_cluster
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.guidance.sketch import xdog
from inkmend.methods.ssgr.canvas import canvas_for
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.diffusion import TRAINING_STEPS, Diffusion
from inkmend.methods.ssgr.method import Ssgr
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import Preset
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.losses import perceptual_and_style
from inkmend.methods.training.optimiser import Descent
from inkmend.methods.training.recipe import Setting, Stateful, Validation
from inkmend.methods.training.validation import validate_method


class SsgrRecipe:
    def __init__(self, preset: Preset, setting: Setting) -> None:
        self.setting, self.guide = setting, Guide(setting.device)
        if preset.stages.perceptual:
            vgg16(setting.device)  # so that missing weights are reported now, and not in the closing phase
        labels, styles = self._read_maps()
        self.crops = Crops([painting.image for painting in setting.corpus.paintings], labels)

        clusters = cluster_styles(styles, setting.seed)
        curve = ", ".join(f"{count}: {score:.3f}" for count, score in clusters.silhouettes.items())
        note(f"{len(clusters.centres)} style clusters (silhouettes {curve or 'undefined'})")
        centres = torch.from_numpy(clusters.centres)
        self.attributes = nearest_cluster(torch.from_numpy(styles), centres).to(setting.device)

        plan = preset.architecture.model_copy(update={"attributes": len(centres)})
        self.preset = preset.model_copy(update={"architecture": plan})
        self.diffusion = Diffusion(plan.schedule, plan.prediction)
        self.network = UNet(plan)
        self.network.centres.copy_(centres)
        setting.place(self.network)
        self.descent = Descent(self.network, preset.optimisation)
        self.parts: dict[str, Stateful] = {"descent": self.descent}

    def _read_maps(self) -> tuple[list[Labels], Floats]:
        """Each painting's semantic map and style features, kept on disk for resuming."""
        path, paintings = self.setting.folder / "maps.npz", self.setting.corpus.paintings
        if not path.exists():
            maps = [self.guide.read(each.image, each.labels) for each in tracked(paintings, "Reading maps")]
            with atomic(path) as partial:
                styles = np.stack([each.style for each in maps])
                np.savez_compressed(partial, *(each.semantic for each in maps), styles=styles)
        with np.load(path) as saved:
            return [saved[f"arr_{index}"] for index in range(len(paintings))], saved["styles"]

    def step(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        stages, diffusion = self.preset.stages, self.diffusion
        batch = self.crops.draw(self.preset.batches, rng, self.setting.device)
        images = batch.images
        hole, conditions = self.pose(batch, rng, progress)
        canvas = canvas_for(self.preset.architecture, images, hole)

        shares = (1 - rng.random(len(images))) ** (1 / stages.noise_bias)
        t = torch.from_numpy(np.ceil(shares * TRAINING_STEPS) - 1).long().to(images.device)
        clean = canvas.encode(images)
        noise = torch.randn_like(clean)
        noisy = diffusion.noised(clean, noise, t)
        inputs = canvas.inputs(noisy, diffusion.amplitudes(t)[0], conditions)
        with self.setting.autocast():
            output = self.network(inputs, t, self.network.steer(conditions))

        error = diffusion.squared_error(output[:, :3], clean, noise, t) * canvas.weight(images)
        terms = {
            "squared": canvas.mean(error),
            "bound": canvas.mean(diffusion.variational_bound(output, clean, noisy, t)),
        }
        loss = terms["squared"] + terms["bound"]  # Eq. 12
        if stages.perceptual and progress >= stages.closing_from:
            implied = torch.lerp(images, canvas.decode(diffusion.denoised(output[:, :3], noisy, t)), hole)
            seen = slice(stages.closing_crops)
            with self.setting.autocast():
                terms["perceptual"], _ = perceptual_and_style(implied[seen], images[seen], stages=4)
            loss = loss + stages.perceptual * terms["perceptual"]
        self.descent.step(loss, progress, stages.second_rate if progress >= stages.dropout_from else 1)
        return {name: term.item() for name, term in {"loss": loss, **terms}.items()}

    def pose(self, batch: Batch, rng: np.random.Generator, progress: float) -> tuple[Tensor, Conditions]:
        """Give each crop the hole and the conditions of one of the three tracks."""
        stages, images = self.preset.stages, batch.images
        assert batch.labels is not None
        track, semantic, sketch = images.new_tensor(rng.random((3, len(images), 1, 1, 1)))
        hole = torch.maximum(batch.hole, (track >= 1 - stages.synthesis).float())
        blind = (track < stages.blind).float() * (progress >= stages.blind_from)
        # A sketch of the original would show, along the rim, a little of what lies in the hole.
        visible = torch.lerp(images, smooth_fill(images, hole), blind)
        conditions = Conditions.of(batch.labels, xdog(visible), self.attributes[batch.sources])
        conditions = conditions.without_maps(hole * blind)
        if progress >= stages.dropout_from:
            conditions = conditions.without_semantic((semantic < stages.dropout).float())
            conditions = conditions.without_sketch((sketch < stages.dropout).float())
        return hole, conditions

    def validate(self, network: UNet, paintings: Mapping[str, Painting]) -> Validation:
        method = Ssgr(network, self.preset.sampling, self.setting.device)
        return validate_method(
            method, paintings, lambda painting: self.guide.read(painting.image, painting.labels)
        )
