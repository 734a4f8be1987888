import pkgutil

import numpy as np
import pytest
import torch

from inkmend.datasets.synthetic import paint
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.registry import TRAINABLE
from inkmend.methods.training.corpus import Corpus
from inkmend.methods.training.inpainting import InpaintingRecipe
from inkmend.methods.training.plan import changed
from inkmend.methods.training.recipe import Setting

OWN_LOSSES = {
    "pconv": {"perceptual", "style", "total_variation"},
    "aot-gan": {"perceptual", "style", "adversarial"},
    "misf": {"perceptual", "style", "adversarial"},
    "coordfill": {"perceptual", "adversarial", "matching"},
    "han": {"perceptual", "style", "adversarial"},
}


@pytest.mark.parametrize("name", OWN_LOSSES)
def test_a_compact_network_starts_as_the_smooth_fill_and_learns_with_its_own_losses(name, tmp_path):
    presets = pkgutil.resolve_name(TRAINABLE[name].presets)
    preset = changed(presets["compact"], {"phases.*.batches": {"count": 1, "side": 96}})
    corpus = Corpus({"synthetic": [paint(0, 96)]}, {}, "")
    torch.manual_seed(0)
    recipe = InpaintingRecipe(preset, Setting(corpus, torch.device("cpu"), 0, tmp_path))
    batch = recipe.crops.draw(preset.phases[0].batches, np.random.default_rng(0), torch.device("cpu"))
    start = recipe.network(batch.images, batch.hole)
    torch.testing.assert_close(start, smooth_fill(batch.images, batch.hole))

    before, after = (recipe.step(np.random.default_rng(0), 0.8) for _ in range(2))
    assert after["l1"] < before["l1"]
    for recipe_preset in (preset, presets["paper"]):
        assert all(getattr(recipe_preset.phases[-1], loss) > 0 for loss in OWN_LOSSES[name])
    assert OWN_LOSSES[name] <= after.keys()
