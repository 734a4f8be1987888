"""Training SSGR: the hybrid loss, first with all its conditions and then with some dropped."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from inkmend.core.arrays import Floats
from inkmend.core.networks.tensors import upload
from inkmend.core.progress import note
from inkmend.datasets.dataset import Painting
from inkmend.methods.guidance.attributes import cluster_styles, nearest_cluster
from inkmend.methods.guidance.config import CLASSICAL
from inkmend.methods.networks.checkpoint import read_weights
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.denoising import Denoising
from inkmend.methods.ssgr.method import Ssgr
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import XDOG, Preset
from inkmend.methods.training.crops import Batch, Crops
from inkmend.methods.training.recipe import Setting, Validation, read_maps, validate_method

_REPAINTED_BLIND = 0.2  # share of the repainted crops without a map, for guidance to push away from


class SsgrRecipe(Denoising):
    def __init__(self, preset: Preset, setting: Setting) -> None:
        labels, styles = read_maps(setting)
        centres = (
            read_weights(setting.start)["style_centres"] if setting.start else _centres(styles, setting.seed)
        )
        self.attributes = nearest_cluster(torch.from_numpy(styles), centres).numpy()
        plan = preset.architecture.model_copy(update={"attributes": len(centres)})
        classical = setting.guidance.sketcher == CLASSICAL
        departures = tuple(each for each in preset.departures if classical or each != XDOG)
        crops = Crops([painting.image for painting in setting.corpus.paintings], labels, setting.masks)
        super().__init__(
            preset.model_copy(update={"architecture": plan, "departures": departures}), setting, crops
        )
        self.network.style_centres.copy_(centres)

    def hole_and_conditions(
        self, batch: Batch, rng: np.random.Generator, progress: float
    ) -> tuple[Tensor, Conditions]:
        """Give each crop the hole and the conditions of one of the three tracks, or of a repainted map."""
        stages, images = self.preset.stages, batch.images
        assert batch.labels is not None
        track, semantic, sketch = rng.random((3, len(images)))
        ordinary = np.arange(len(images)) < len(images) - self.repainted
        blind = np.where(
            ordinary, (track < stages.blind) & (progress >= stages.blind_from), track < _REPAINTED_BLIND
        )
        dropout = stages.dropout if progress >= stages.dropout_from else 0
        flags = [
            ordinary & (track >= 1 - stages.synthesis),
            blind,
            blind | ~ordinary,
            ordinary & (semantic < dropout),
            ordinary & (sketch < dropout),
        ]
        planes = upload(np.stack(flags), images.device).float()[..., None, None, None]
        whole, unmapped, undrawn, no_map, no_sketch = planes
        hole = torch.maximum(batch.hole, whole)
        # A sketch of the original would show, along the rim, a little of what lies in the hole.
        lines = self.guide.extractor(torch.lerp(images, smooth_fill(images, hole), undrawn))
        conditions = Conditions.of(batch.labels, lines, upload(self.attributes[batch.sources], images.device))
        conditions = conditions.without_semantic(torch.maximum(hole * unmapped, no_map))
        return hole, conditions.without_sketch(torch.maximum(hole * undrawn, no_sketch))

    def validate(self, network: UNet, paintings: Mapping[str, Painting]) -> Validation:
        return validate_method(Ssgr(network, self.preset.sampling, self.guide), paintings, self.guide)


def _centres(styles: Floats, seed: int) -> Tensor:
    clusters = cluster_styles(styles, seed)
    curve = ", ".join(f"{count}: {score:.3f}" for count, score in clusters.silhouettes.items())
    note(f"{len(clusters.centres)} style clusters (silhouettes {curve or 'undefined'})")
    return torch.from_numpy(clusters.centres)
