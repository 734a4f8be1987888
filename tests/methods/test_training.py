import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import inkmend
from inkmend.core.errors import BadInput, MethodFailed
from inkmend.datasets.images import write_image
from inkmend.datasets.likeness import unpack
from inkmend.datasets.synthetic import paint
from inkmend.methods.guidance import segmenter_recipe
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.registry import TRAINABLE, entries, shipped_weights
from inkmend.methods.ssgr import presets as ssgr
from inkmend.methods.ssgr.method import load as load_ssgr
from inkmend.methods.ssgr.recipe import SsgrRecipe
from inkmend.methods.tcsmaf import network as tcsmaf
from inkmend.methods.tcsmaf.network import load
from inkmend.methods.training import plan
from inkmend.methods.training.corpus import read_corpus
from inkmend.methods.training.inpainting import InpaintingRecipe
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import train
from inkmend.methods.training.plan import Batches
from inkmend.methods.training.recipe import Setting, validate_method

SMALL = Batches(count=2, side=32, recolour=True)


def changed(record, **changes):
    return record.model_copy(update=changes)


def quick(method):
    """The compact preset on tiny batches, with its closing phase from half way."""
    if method == "ssgr":
        preset = ssgr.PRESETS["compact"]
        stages = changed(preset.stages, closing_from=0.5, dropout_from=0.5, repainted=0.5)
        return changed(preset, batches=SMALL, stages=stages, sampling=changed(preset.sampling, steps=1))
    preset = tcsmaf.PRESETS["compact"]
    first, *_, closing = preset.phases
    return changed(preset, phases=(changed(first, batches=SMALL), changed(closing, batches=SMALL, start=0.5)))


@pytest.fixture(scope="module")
def paintings(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "paintings"
    for seed, split in enumerate(["train", "train", "train", "val"]):
        painting = paint(seed, 64)
        write_image(root / split / "images" / f"{seed}.png", painting.image)
        write_image(root / split / "labels" / f"{seed}.png", painting.labels)
    (root / "test").mkdir()
    (root / "test" / "never-opened.png").write_bytes(b"training would stop at this file")
    return root


def job(method, paintings, out, **options):
    return Job(method=method, dataset=str(paintings), out=out, device="cpu", **options)


def test_a_stray_mask_among_the_paintings_is_named(paintings, tmp_path, capsys):
    shutil.copytree(paintings / "val" / "images", tmp_path / "val")
    shutil.copytree(paintings / "train" / "images", tmp_path / "train")
    write_image(tmp_path / "train" / "stray.png", np.tri(400, dtype=bool))
    read_corpus(str(tmp_path), 0)
    assert "as masks are: 1 of 4 paintings ('stray')" in capsys.readouterr().err


def test_a_resumed_training_equals_an_uninterrupted_one(paintings, tmp_path, monkeypatch):
    whole = train(job("tcsmaf", paintings, tmp_path / "whole", steps=4), quick("tcsmaf"))
    step, taken = InpaintingRecipe.step, []

    def interrupted(self, rng, progress):
        taken.append(progress)
        if len(taken) == 4:
            raise KeyboardInterrupt
        return step(self, rng, progress)

    monkeypatch.setattr(InpaintingRecipe, "step", interrupted)
    monkeypatch.setattr("inkmend.methods.training.loop._SAVE_EVERY_S", -1)
    monkeypatch.setattr("inkmend.methods.training.loop._WORK_PER_SAVE", -1)
    with pytest.raises(KeyboardInterrupt):
        train(job("tcsmaf", paintings, tmp_path / "parts", steps=4), quick("tcsmaf"))
    resumed = train(job("tcsmaf", paintings, tmp_path / "parts", steps=4), quick("tcsmaf"))
    assert taken == [0, 0.25, 0.5, 0.75, 0.75]
    torch.testing.assert_close(load_file(resumed), load_file(whole), rtol=0, atol=0)

    last = json.loads((tmp_path / "whole" / "history.jsonl").read_text().splitlines()[-1])
    assert {"l1", "perceptual", "style", "adversarial", "PSNR, inpaint"} <= set(last)
    assert (tmp_path / "whole" / "samples" / "step-0000004.png").is_file()
    with pytest.raises(BadInput, match="another seed"):
        train(job("tcsmaf", paintings, tmp_path / "whole", steps=4, seed=1), quick("tcsmaf"))


def test_trained_ssgr_weights_run_and_say_what_they_are(paintings, tmp_path):
    weights = train(
        job("ssgr", paintings, tmp_path / "mine", steps=2, sketcher="depth-sensitive"),
        quick("ssgr"),
        validations=1,
    )
    card = read_card(weights, "ssgr")
    assert (card.steps, card.data) == (2, {"paintings/train": 3})
    assert str(tmp_path) not in weights.with_suffix(".md").read_text()
    options = {"dataset": paintings / "val", "size": 32, "metrics": "psnr", "out": tmp_path / "run"}
    assert "--sketcher depth-sensitive" in card.command and ssgr.XDOG not in card.settings["departures"]
    with pytest.raises(BadInput, match="give --sketcher depth-sensitive"):
        inkmend.run(f"ssgr@{weights.parent}", **options)
    options["sketcher"] = "depth-sensitive"
    with pytest.raises(BadInput, match="give --sketcher xdog"):
        inkmend.run("ssgr", **options)
    [method] = inkmend.run(f"ssgr@{weights.parent}+sampler=ddpm+steps=2", **options).record.methods
    assert (method.name, method.failure) == ("ssgr@mine+sampler=ddpm+steps=2", None)
    assert method.budget.startswith("2 steps")


def test_ssgr_takes_other_sketches_on_request():
    guidance = GuidanceConfig.parse("depth-sensitive", None)
    method, _ = load_ssgr(shipped_weights("ssgr"), "cpu", {"sketches": "any", "steps": "1"}, guidance)
    assert method.guide.extractor.depth is not None


def test_the_segmenter_learns_its_labels(paintings, tmp_path):
    preset = changed(segmenter_recipe.PRESETS["compact"], batches=Batches(count=2, side=224))
    scores = read_card(train(job("segmenter", paintings, tmp_path, steps=60), preset), "segmenter").validation
    assert scores["pixel accuracy"] > scores["share of the commonest class"]


def test_conditions_are_dropped_independently_and_only_in_the_second_stage(paintings, tmp_path, monkeypatch):
    monkeypatch.setattr("inkmend.methods.training.holes._MASKS_KEPT", 10)
    preset = quick("ssgr")
    preset = changed(
        preset, batches=Batches(count=400, side=16), stages=changed(preset.stages, blind=0, repainted=0)
    )
    recipe = SsgrRecipe(preset, Setting(read_corpus(str(paintings), 0), torch.device("cpu"), 0, tmp_path))
    rng = np.random.default_rng(0)
    batch = recipe.crops.draw(preset.batches, rng, torch.device("cpu"))

    def null_shares(progress):
        _, given = recipe.hole_and_conditions(batch, rng, progress)
        semantic, sketch = (~maps.flatten(1).any(1) for maps in (given.semantic, given.drawn))
        return [share.float().mean().item() for share in (semantic, sketch, semantic & sketch)]

    assert null_shares(0.4) == [0, 0, 0]
    assert null_shares(0.6) == pytest.approx([0.3, 0.3, 0.09], abs=0.06)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(("method", "recipe"), [("ssgr", SsgrRecipe), ("tcsmaf", InpaintingRecipe)])
def test_a_step_in_mixed_precision_is_near_the_exact_one(
    method, recipe, device, paintings, tmp_path, monkeypatch
):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    setting, losses = Setting(read_corpus(str(paintings), 0), torch.device(device), 0, tmp_path), []
    for mixed in (False, True):
        monkeypatch.setattr(
            Setting, "autocast", lambda _, on=mixed: torch.autocast(device, torch.bfloat16, on)
        )
        torch.manual_seed(0)
        losses.append(recipe(quick(method), setting).step(np.random.default_rng(0), 0.9)["loss"].item())
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


def test_a_test_split_is_refused(paintings):
    with pytest.raises(BadInput, match="is a test split"):
        read_corpus(str(paintings / "test"), 0)


def test_without_a_val_split_paintings_are_held_out(paintings):
    corpus = read_corpus(str(paintings / "train"), 1)
    assert {title: len(each) for title, each in corpus.sources.items()} == {
        "paintings/train": 2,
        "synthetic": 1,
    }
    assert len(corpus.validation) == 1


def test_reading_says_what_is_learnt_and_when_no_test_part_is_left(paintings, tmp_path, capsys):
    read_corpus(str(paintings), 0)
    said = capsys.readouterr().err
    assert "Training on 3 paintings of paintings/train; validating on 1 of paintings/val." in said
    assert "no test part" not in said
    read_corpus(str(shutil.copytree(paintings / "train", tmp_path / "loose")), 0)
    assert "no test part is left" in capsys.readouterr().err


def test_names_are_spelt_as_for_a_run(tmp_path):
    options = {"dataset": "", "out": tmp_path}
    spelt = Job(method="AOTGAN", init="aot_gan", **options)
    assert (spelt.method, spelt.start) == ("aot-gan", TRAINABLE["aot-gan"].weights)
    for method, message in {"telea": "unknown network", "net.py:Net,misf": "one at a time"}.items():
        with pytest.raises(BadInput, match=message):
            Job(method=method, **options)


NETWORK = """
from torch import nn
from parts.activation import squash

class Net(nn.Conv2d):
    def __init__(self):
        super().__init__(3, 3, 1)

    def forward(self, image, hole):
        return squash(super().forward(image))
"""


@pytest.fixture
def own_network(paintings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    Path("parts/activation.py").write_text("from torch import sigmoid as squash")
    Path("net.py").write_text(NETWORK)
    changes = {"phases.*.batches": {"count": 1, "side": 32}, "vgg_stages": 2, "discriminator_width": 1}
    return lambda **options: job("net.py:Net", paintings, "out", changes=changes, **options)


def test_a_training_carries_on_only_with_the_code_that_began_it(own_network):
    weights = train(own_network(steps=1))
    Path("net.py").write_text(f"# A remark changes nothing.{NETWORK}")
    finished = train(own_network(steps=2)).read_bytes()
    Path("parts/activation.py").write_text("from torch import tanh as squash")
    with pytest.raises(BadInput, match="has changed since"):
        train(own_network(steps=3))
    assert weights.read_bytes() == finished

    lines = Path("out/training.json").read_text().splitlines()
    Path("out/training.json").write_text("\n".join(line for line in lines if '"code"' not in line))
    assert read_card(train(own_network(steps=3)), "Net").steps == 3


def test_the_images_of_a_fine_tuning_are_kept_though_those_of_its_start_are_unknown(own_network):
    save_file({"weight": torch.eye(3).view(3, 3, 1, 1), "bias": torch.zeros(3)}, "start.safetensors")
    card = read_card(train(own_network(steps=1, init="start.safetensors")), "Net")
    assert card.unknown_start and len(unpack(card.trained_on)) == 3


def test_finished_weights_outlive_a_shorter_training(paintings, tmp_path):
    weights = train(job("tcsmaf", paintings, tmp_path, steps=2), quick("tcsmaf"), validations=1)
    finished = weights.read_bytes()
    train(job("tcsmaf", paintings, tmp_path, steps=1), quick("tcsmaf"))
    (tmp_path / "resume.pt").unlink()
    with pytest.raises(BadInput, match="holds finished weights"):
        train(job("tcsmaf", paintings, tmp_path, steps=1), quick("tcsmaf"))
    assert weights.read_bytes() == finished


def test_a_few_steps_of_fine_tuning_do_no_harm_and_the_card_has_every_stage(paintings, tmp_path):
    corpus, shipped = read_corpus(str(paintings), 0), read_card(shipped_weights("tcsmaf"), "tcsmaf")
    weights = train(
        job("tcsmaf", paintings, tmp_path, steps=3, init="tcsmaf"), quick("tcsmaf"), validations=1
    )
    card, method = read_card(weights, "tcsmaf"), load(shipped_weights("tcsmaf"), "cpu")[0]
    assert card.validation == pytest.approx(validate_method(method, corpus.validation).scores, abs=0.01)
    assert card.earlier == shipped.stages and card.budget.startswith(f"{shipped.budget}, then 3 steps")
    assert len(unpack(card.trained_on)) == len(unpack(shipped.trained_on)) + 3


@pytest.mark.parametrize(
    ("failure", "message"),
    [(torch.OutOfMemoryError(), r"out of memory.*phases.\*.batches.count"), (None, "diverged")],
)
def test_a_failed_training_says_why_and_bars_no_other(failure, message, paintings, tmp_path, monkeypatch):
    step = Mock(side_effect=failure, return_value={"loss": torch.tensor(torch.nan)})
    monkeypatch.setattr(InpaintingRecipe, "step", step)
    for method in ("tcsmaf", "pconv"):
        with pytest.raises(MethodFailed, match=message):
            train(job(method, paintings, tmp_path, steps=1))
    assert not list(tmp_path.glob("*.safetensors"))


def test_wrong_checkpoints_are_named(tmp_path):
    cut, foreign = tmp_path / "cut.safetensors", tmp_path / "foreign.safetensors"
    cut.write_bytes(shipped_weights("tcsmaf").read_bytes()[:100_000])
    save_file({"weight": torch.zeros(1)}, foreign)
    for path in (cut, foreign):
        with pytest.raises(BadInput, match="is cut off, or is not a checkpoint"):
            read_card(path, "tcsmaf")
    with pytest.raises(BadInput, match="holds weights for ssgr, not tcsmaf"):
        read_card(shipped_weights("ssgr"), "tcsmaf")


@pytest.mark.parametrize("name", TRAINABLE)
def test_each_shipped_card_is_the_one_in_its_checkpoint(name):
    weights = {entry.name: entry.weights for entry in entries()}.get(name) or shipped_weights(name)
    assert weights.with_suffix(".md").read_text(encoding="utf-8") == read_card(weights, name).markdown()


def test_settings_are_changed_by_dotted_keys():
    preset = plan.changed(tcsmaf.PRESETS["compact"], {"phases.*.style": 7, "architecture.coordinates": False})
    assert [phase.style for phase in preset.phases] == [7, 7]
    assert not preset.architecture.coordinates
    for changes, message in [
        ({"optimisation.rat": 1}, "Did you mean 'rate'"),
        ({"steps.0": 1}, "a single value"),
        ({"optimisation.rate": "fast"}, "valid number"),
    ]:
        with pytest.raises(BadInput, match=message):
            plan.changed(preset, changes)
