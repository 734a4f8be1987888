import copy
import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from inkmend.baselines.training import sdm_recipe, synthesis_presets
from inkmend.baselines.training.sdm_recipe import SdmRecipe
from inkmend.baselines.training.synthesis_discriminators import (
    MultiScalePatches,
    PatchSettings,
    Segmenting,
    Segments,
)
from inkmend.baselines.training.synthesis_presets import Losses
from inkmend.baselines.training.synthesis_recipe import SynthesisRecipe, WholeCrops, generator, levelled
from inkmend.core.errors import BadInput
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.methods.interface import Guidance, Track, make_problem
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.training.corpus import read_corpus
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import train
from inkmend.methods.training.losses import balanced_cross_entropy
from inkmend.methods.training.plan import Batches
from inkmend.methods.training.recipe import Setting, Validation

CPU = torch.device("cpu")
PRESETS = {
    "spade": synthesis_presets.SPADE,
    "clade": synthesis_presets.CLADE,
    "oasis": synthesis_presets.OASIS,
    "sdm": sdm_recipe.SDM,
}


def changed(record, **changes):
    return record.model_copy(update=changes)


def quick(name):
    preset = changed(PRESETS[name]["compact"], batches=Batches(count=2, side=32))
    if name == "sdm":
        return changed(preset, whole=1)
    return changed(preset, architecture=changed(preset.architecture, width=4))


def size(build, plan):
    with torch.device("meta"):
        return sum(weight.numel() for weight in build(plan).parameters())


@pytest.fixture(scope="module")
def paintings(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "paintings"
    for seed, split in enumerate(["train", "train", "val"]):
        painting = paint(seed, 64)
        write_image(root / split / "images" / f"{seed}.png", painting.image)
        write_image(root / split / "labels" / f"{seed}.png", painting.labels)
    return root


def test_the_papers_discriminators_have_their_published_sizes():
    assert round(size(MultiScalePatches, PatchSettings()) / 1e6, 2) == 5.56
    assert round(size(Segmenting, Segments()) / 1e6, 2) == 22.25


@pytest.mark.parametrize(
    ("name", "published"),
    [("spade", 92_419_011), ("clade", 67_197_123), ("oasis", 70_554_563), ("sdm", 652_774_918)],
)
def test_the_presets_sizes(name, published):
    build = UNet if name == "sdm" else generator
    assert size(build, PRESETS[name]["paper"].architecture) == published
    assert size(build, PRESETS[name]["compact"].architecture) <= 900_000


def test_a_rare_class_counts_as_much_as_a_common_one():
    labels = torch.zeros(1, 4, 4, dtype=torch.long)
    labels[0, 0, 0] = 3
    logits = 50 * F.one_hot(labels + 1, 16).permute(0, 3, 1, 2).float()
    logits[0, :, 0, 0] = 0
    assert balanced_cross_entropy(logits, labels).item() == pytest.approx(math.log(16) / 2)


def test_levelled_paintings_share_a_tone_and_a_contrast():
    rng = np.random.default_rng(0)
    images = [rng.normal(*tone, (32, 32, 3)).astype(np.uint8) for tone in [(80, 10), (180, 20)]]
    for image in levelled(images):
        assert (image.mean(), image.std()) == pytest.approx((129.5, 15), abs=1)


def test_eased_crops_seek_out_a_rare_class():
    labels = [np.full((64, 64), 5 * (index == 0), np.uint8) for index in range(26)]
    crops = WholeCrops([np.zeros((64, 64, 3), np.uint8)] * 26, labels, eased=True)
    batch = crops.draw(Batches(count=300, side=8), np.random.default_rng(0), CPU)
    assert (batch.labels == 5).float().mean().item() == pytest.approx(1 / 6, abs=0.05)


@pytest.mark.parametrize("name", PRESETS)
def test_trained_weights_load_and_paint_what_was_validated(name, paintings, tmp_path, load, monkeypatch):
    painting = paint(9, 40)
    guidance = Guidance(painting.labels, np.ones((40, 40), np.float32), np.zeros(2048, np.float32))
    problem, painted = make_problem(Track.SYNTHESIS, painting.image, np.ones((40, 40), bool), guidance, 0), []

    def validate(method, *_):
        painted.extend(method.restore([problem]))
        return Validation({}, painted[-1], "by eye")

    recipe = SdmRecipe if name == "sdm" else SynthesisRecipe
    monkeypatch.setattr(f"{recipe.__module__}.validate_method", validate)
    monkeypatch.setattr("inkmend.baselines.training.synthesis_recipe._SETTLING_BATCHES", 2)
    weights = train(
        Job(method=name, dataset=str(paintings), out=tmp_path, device="cpu", steps=2), quick(name)
    )
    np.testing.assert_allclose(
        load(f"{name}@{weights}").method.restore([problem])[0] * 1.0, painted[-1], atol=2
    )
    if name == "sdm":
        sampling = load(f"sdm@{weights}+steps=3").method.sampling
        assert sampling == changed(quick(name).sampling, steps=3, map_steps=None)
    if name == "spade":
        with pytest.raises(BadInput, match=r"leave out \+edges"):
            load(f"spade@{weights}+edges=true")


def test_settling_fits_the_spectral_vectors_and_keeps_steady_statistics(paintings, tmp_path):
    preset = changed(quick("clade"), losses=Losses(), gain=0.02)
    recipe = SynthesisRecipe(preset, Setting(read_corpus(str(paintings), 0), CPU, 0, tmp_path))
    average = copy.deepcopy(recipe.network)
    recipe.settle(average)
    block = average.head_0
    assert torch.linalg.matrix_norm(block.conv_0.weight.flatten(1), 2).item() == pytest.approx(1, abs=0.03)
    assert not block.norm_0.param_free_norm.running_mean.any()
