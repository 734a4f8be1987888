"""Algorithm 2. CLIP and Depth Anything are tiny random networks here, saved as their publishers save them."""

import runpy
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from inkmend.core.errors import BadInput, WeightsUnavailable
from inkmend.core.hashing import sha256_of
from inkmend.core.networks.pretrained import offline
from inkmend.core.networks.tensors import image_batch
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import SyntheticDataset
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.guidance.sketch import xdog
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.registry import shipped_weights
from inkmend.methods.sketching import depth_recipe, published
from inkmend.methods.sketching.depth import depth_reader, normalised
from inkmend.methods.sketching.generator import Architecture, Generator
from inkmend.methods.sketching.recipe import cycle_loss, encoder, geometry_loss
from inkmend.methods.training.corpus import Corpus
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import train
from inkmend.methods.training.recipe import Setting

CPU = torch.device("cpu")
TINY = {"hidden_size": 8, "num_attention_heads": 2}
QUICK = {"batches.count": 1, "batches.side": 32, "architecture.width": 4, "discriminator_width": 4}
ALTERNATIVES = {"semantic": "dinov2", "depth": "head"}


@pytest.fixture(scope="module")
def painting():
    return SyntheticDataset("val").load("val-0000", 256)


@pytest.fixture
def job(painting, tmp_path):
    for name in "train/a", "val/b":
        write_image(tmp_path / "paintings" / f"{name}.png", painting.image)
    write_image(tmp_path / "drawings/a.png", ~np.eye(40, dtype=bool))

    def make(changes, **options):
        folders = {"dataset": str(tmp_path / "paintings"), "drawings": tmp_path / "drawings"}
        fixed = {"method": "sketcher", "out": tmp_path / "out", "steps": 2, "device": "cpu"}
        return Job(**folders | fixed | options, changes=QUICK | changes)

    return make


@pytest.fixture
def publishers(tmp_path, monkeypatch):
    import transformers

    torch.manual_seed(0)
    tower = {**TINY, "intermediate_size": 8, "num_hidden_layers": 1}
    vision = published._CLIP_CONFIG | tower | {"projection_dim": 4}
    text = tower | {"vocab_size": 4, "bos_token_id": 0, "eos_token_id": 2}
    clip = transformers.CLIPModel(
        transformers.CLIPConfig(text_config=text, vision_config=vision, projection_dim=4)
    )
    # The published file is old enough to hold this buffer.
    state = clip.state_dict() | {"vision_model.embeddings.position_ids": torch.arange(50)[None]}
    (tmp_path / published.CLIP.name).parent.mkdir()
    torch.save(state, tmp_path / published.CLIP.name)

    config = {
        "backbone_config": published._DEPTH_ANYTHING_CONFIG["backbone_config"] | TINY,
        "reassemble_hidden_size": 8,
        "neck_hidden_sizes": [4] * 4,
        "fusion_hidden_size": 4,
        "head_hidden_size": 4,
        "initializer_range": 0.3,
    }
    depth = transformers.DepthAnythingForDepthEstimation(transformers.DepthAnythingConfig(**deepcopy(config)))
    depth.head.conv3.weight.data.abs_()  # or its closing ReLU may leave nothing
    depth.save_pretrained((tmp_path / published.DEPTH_ANYTHING.name).parent)

    monkeypatch.setenv("INKMEND_WEIGHTS", str(tmp_path))
    monkeypatch.setattr("inkmend.methods.sketching.depth.DEPTH_ANYTHING_SIDE", 56)
    for name, changed in ("CLIP", vision), ("DEPTH_ANYTHING", config):
        part = getattr(published, name)
        monkeypatch.setattr(published, name, replace(part, checksum=sha256_of(tmp_path / part.name)))
        monkeypatch.setattr(published, f"_{name}_CONFIG", changed)
    return clip.eval(), depth.eval()


@torch.no_grad()
def test_the_generator_gives_the_output_of_informative_drawings(shared):
    folder = shared / "reference/methods/informative-drawings"
    network, expected = Generator(3, 1, Architecture()), np.load(folder / "expected.npz")
    listed = dict(line.split("\t")[:2] for line in (folder / "state.tsv").read_text().splitlines()[1:])
    assert {key: "x".join(map(str, value.shape)) for key, value in network.state_dict().items()} == listed
    runpy.run_path(folder.parent / "fill.py")["fill_state"](network, 1.0)
    output = network(torch.from_numpy(expected["image"])).sigmoid().numpy()
    assert np.abs(output - expected["output"]).max() < expected["tolerance"]


@pytest.mark.parametrize("shape", [(1, 1), (33, 70)])
def test_a_sketch_has_the_size_of_its_painting(shape):
    assert Generator(2, 1, Architecture(width=2))(torch.rand(1, 2, *shape)).shape == (1, 1, *shape)


def test_the_losses_have_their_values_on_ramps():
    down, across = torch.meshgrid(torch.arange(5.0), torch.arange(7.0), indexing="ij")
    depth = (3 * down + 4 * across)[None, None]
    assert geometry_loss(torch.ones_like(depth), depth) == 25
    assert geometry_loss(depth + 2, depth) == 0
    assert (cycle_loss(depth + 2, depth, False), cycle_loss(depth + 2, depth, True)) == (2, 0)


def test_normalised_depth_ignores_scale_and_shift():
    depth = torch.rand(2, 1, 9, 9, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(normalised(7 * depth + 3), normalised(depth))
    torch.testing.assert_close(normalised(depth).square().mean((1, 2, 3)), torch.ones(2))
    assert not normalised(torch.ones(1, 1, 4, 4)).any()


def test_the_published_networks_give_what_transformers_does(publishers, painting):
    import transformers

    clip, depth = publishers
    image = painting.image[:224, :224].copy()
    ours = encoder("clip", CPU)(image_batch([image], CPU))
    pixels = transformers.CLIPImageProcessor()(image, return_tensors="pt").pixel_values
    theirs = clip.visual_projection(clip.vision_model(pixels).pooler_output)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)

    image = painting.image[100:156, 100:156].copy()
    imagenet = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    pixels = transformers.DPTImageProcessor(do_resize=False, **imagenet)(
        image, return_tensors="pt"
    ).pixel_values
    theirs = normalised(depth(pixels).predicted_depth[:, None])
    assert theirs.std() > 0.99
    torch.testing.assert_close(depth_reader(None, CPU)(image_batch([image], CPU)), theirs, atol=1e-3, rtol=0)


def test_a_published_file_that_lacks_a_tensor_is_refused(publishers, monkeypatch):
    monkeypatch.setattr(published, "load_file", lambda path: dict(list(load_file(path).items())[1:]))
    with pytest.raises(RuntimeError, match="do not fit"):
        published.depth_anything(CPU)


def test_the_paper_preset_trains_on_the_published_networks_and_draws(publishers, job):
    weights = train(job({}, preset="paper"), validations=1)
    assert "Depth Anything" in (notes := weights.with_suffix(".md").read_text()) and "CLIP ViT-B/32" in notes
    extractor = GuidanceConfig.parse(f"depth-sensitive@{weights.parent}", None).extractor("cpu")
    assert extractor(torch.rand(1, 3, 30, 41)).shape == (1, 1, 30, 41)


@pytest.mark.parametrize("named", ALTERNATIVES)
def test_nothing_stands_in_unless_it_is_named(job, monkeypatch, named):
    for name in "CLIP", "DEPTH_ANYTHING":
        monkeypatch.setattr(published, name, replace(getattr(published, name), name="absent"))
    (other,) = ALTERNATIVES.keys() - {named}
    with offline(), pytest.raises(WeightsUnavailable, match=f"--set {other}={ALTERNATIVES[other]}"):
        train(job({named: ALTERNATIVES[named]}))


def test_the_alternatives_are_on_the_card_and_the_drawings_must_stay(job, tmp_path):
    head = shipped_weights("depth")
    weights = train(job(ALTERNATIVES | {"head": str(head)}), validations=1)
    card, state = read_card(weights, "sketcher"), load_file(weights)
    assert ALTERNATIVES.items() <= card.settings.items()
    assert "not CLIP" in card.markdown() and sha256_of(head)[:16] in card.markdown()
    assert all(torch.equal(state[f"head.{key}"], value) for key, value in load_file(head).items())
    assert state["generator.model4.1.weight"].any()  # it starts at zero
    write_image(tmp_path / "drawings/a.png", ~np.eye(50, dtype=bool))
    with pytest.raises(BadInput, match="other drawings"):
        train(job(ALTERNATIVES | {"head": str(head)}, steps=3))


def test_missing_inputs_are_explained(job, tmp_path):
    with pytest.raises(BadInput, match="--drawings"):
        train(job({}, drawings=None))
    with pytest.raises(BadInput, match="--dataset synthetic"):
        train(Job(method="depth", dataset=str(tmp_path / "paintings"), out=tmp_path / "depth"))


def test_the_depth_head_learns(painting, tmp_path):
    torch.manual_seed(0)
    setting = Setting(Corpus({"one": [painting]}, {}, ""), CPU, 0, tmp_path)
    recipe = depth_recipe.DepthRecipe(
        depth_recipe.PRESETS["compact"].model_copy(update={"count": 1}), setting
    )
    losses = []
    for _ in range(40):
        recipe.optimiser.schedule(0)
        losses.append(recipe.step(np.random.default_rng(0), 0)["loss"])
    assert losses[-1] < losses[0] / 2
    assert recipe.validate(recipe.network.eval(), {"one": painting}).scores["mean error"] < losses[0] / 2


@torch.no_grad()
def test_the_shipped_sketcher_reads_depth_and_draws_the_ink(painting):
    extractor, images = (
        GuidanceConfig.parse("depth-sensitive", None).extractor("cpu"),
        image_batch([painting.image], CPU),
    )
    depth = extractor.depth(images)
    assert np.corrcoef(depth.flatten(), painting.depth.flatten())[0, 1] < -0.8
    sketch = extractor.draw(torch.cat([images, depth], 1))
    assert sketch.median() > 0.8 and np.corrcoef(sketch.flatten(), xdog(images).flatten())[0, 1] > 0.6
    assert (sketch - extractor.draw(torch.cat([images, -depth], 1))).abs().max() > 0.02
