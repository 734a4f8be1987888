import dataclasses
import json
import pkgutil
import shlex
import shutil

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from safetensors.torch import load_file

from inkmend.cli.app import main
from inkmend.core import hashing
from inkmend.core.errors import MethodFailed
from inkmend.datasets.dataset import Painting
from inkmend.datasets.images import write_image
from inkmend.methods.guidance.attributes import STYLE_FEATURES
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.interface import Guidance
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.registry import TRAINABLE
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.method import load
from inkmend.methods.ssgr.sampler import sample
from inkmend.methods.training.corpus import Corpus
from inkmend.methods.training.holes import Holes
from inkmend.methods.training.losses import total_variation
from inkmend.methods.training.plan import changed
from inkmend.methods.training.recipe import Setting
from inkmend.reports.reproduction.published import published
from inkmend.reproduce.catalog import TABLES
from inkmend.reproduce.trainings import Trainer

TINY = {
    "tcsmaf": {
        "architecture.image_widths": [4, 4, 4, 8],
        "architecture.kernel_widths": [4, 4, 4, 4],
        "architecture.middle_blocks": 0,
        "architecture.decoder_blocks": 0,
        "phases.0.batches": {"count": 1, "side": 32},
        "vgg_stages": 2,
        "discriminator_width": 2,
    },
    "ssgr": {"architecture.widths": [8, 8], "batches": {"count": 16, "side": 8}, "sampling.steps": 1},
}
ABLATIONS = [table for table in TABLES.values() if not table.compares_methods]


@pytest.fixture(autouse=True)
def plain_holes(monkeypatch):
    """Generating masks, and validating at 256 pixels, would take longer than these trainings do."""
    monkeypatch.setattr(Holes, "draw", lambda _, rng, side: rng.random((side, side)) < 0.3)
    monkeypatch.setattr("inkmend.methods.training.corpus.SCORED_SIDE", 64)


@pytest.fixture(autouse=True)
def plain_guide(monkeypatch):
    """The pretrained networks that read the maps have tests of their own."""

    def read(self, image, labels=None):
        sketch = image.mean(axis=2, dtype=np.float32) / 255
        return Guidance(np.zeros(sketch.shape, np.uint8), sketch, np.ones(STYLE_FEATURES, np.float32))

    def plain(self, device, config=DEFAULT_GUIDANCE):
        self.device, self.extractor = device, config.extractor(str(device))

    monkeypatch.setattr(Guide, "__init__", plain)
    monkeypatch.setattr(Guide, "read", read)


def tiny(method):
    return [word for key, value in TINY[method].items() for word in ("--set", f"{key}={json.dumps(value)}")]


@pytest.fixture
def data(tmp_path, pictures, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, split in enumerate(["train", "val", "test", "test"]):
        write_image(tmp_path / "data" / split / f"{number}.png", pictures[number])


@pytest.fixture
def shortened(monkeypatch):
    """A table with only some of its rows."""

    def shorten(name, *kept):
        table = TABLES[name]
        variants = tuple(variant for variant in table.variants if variant.name in kept)
        claims = tuple(claim for claim in table.claims if set(sum(claim.wins, ())) <= set(kept))
        monkeypatch.setitem(TABLES, name, dataclasses.replace(table, variants=variants, claims=claims))

    return shorten


def test_tables_name_only_what_they_have_and_share_only_what_is_equal():
    assert len(TABLES) == 7
    changes = {}
    for table in TABLES.values():
        names = {variant.name for variant in table.variants}
        assert all(
            claim.metric in table.metrics and set(sum(claim.wins, ())) <= names for claim in table.claims
        )
        assert all(variant in names and metric in table.metrics for variant, metric in published(table.name))
        assert table.compares_methods or set(table.metrics) <= set(table.paper.ablation_metrics)
        for variant in table.variants:
            assert changes.setdefault((variant.method, variant.name), variant.changes) == variant.changes


@pytest.mark.parametrize("method", TINY)
def test_every_variant_learns_something_else_in_a_short_training(method, pictures, tmp_path):
    presets, recipe_class = map(pkgutil.resolve_name, (TRAINABLE[method].presets, TRAINABLE[method].recipe))
    variants = {v.name: v for table in ABLATIONS for v in table.variants if v.method == method}
    labels = np.zeros((64, 64), np.uint8)
    corpus = Corpus({"few": [Painting(image, labels) for image in pictures[:2]]}, {}, "")
    learnt = set()
    for variant in variants.values():
        changed(presets["paper"], variant.changes)
        torch.manual_seed(0)
        preset = changed(presets["ablation"], TINY[method] | variant.changes)
        recipe = recipe_class(preset, Setting(corpus, torch.device("cpu"), 0, tmp_path))
        for step in (0, 3, 4):
            recipe.step(np.random.default_rng(step), step / 5)
        learnt.add(b"".join(weight.detach().numpy().tobytes() for weight in recipe.network.parameters()))
    assert len(learnt) == len(variants) > 7


def test_total_variation_of_a_ramp_is_its_slopes():
    ramp = 0.2 * torch.arange(5.0)[:, None] - 0.1 * torch.arange(7.0)
    assert total_variation(ramp.expand(2, 3, 5, 7)).item() == pytest.approx(0.3)


def test_tables_resume_at_the_same_steps_and_share_their_work(data, shortened, tmp_path, monkeypatch, capsys):
    shortened("tcsmaf-2", "full", "no-skm")
    shortened("tcsmaf-3", "full", "no-style")
    options = shlex.split("--dataset data --size 32 --metrics psnr,edge-ssim --seeds 2 --out out")
    options += tiny("tcsmaf")
    run, done = Trainer.run, []

    def watched(self, job, shared_by):
        done.append(job.out.name)
        if len(done) == 2:
            raise KeyboardInterrupt
        if job.out.name == "no-style-seed-1":
            raise MethodFailed("training diverged")
        return run(self, job)

    assert main(["reproduce", "tcsmaf-2", *options, "--steps", "50", "--estimate"]) == 0
    assert "4 trainings of 50 steps, 4 still to do. They will take about" in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.safetensors"))

    options += ["--minutes", "0.1"]
    monkeypatch.setattr(Trainer, "run", watched)
    for seconds, status in ((1, 130), (0.5, 0)):
        monkeypatch.setattr("inkmend.reproduce.trainings.measure_pace", lambda *_, s=seconds: (s, 0))
        assert main(["reproduce", "tcsmaf-2", *options]) == status
    assert done == ["full-seed-0", "no-skm-seed-0", "no-skm-seed-0", "full-seed-1", "no-skm-seed-1"]
    assert {read_card(path, "tcsmaf").steps for path in tmp_path.rglob("*.safetensors")} == {6}
    shown = " ".join(capsys.readouterr().out.split())
    assert "0.742" in shown and "SKM raises edge-SSIM: UNDECIDED" in shown
    written = (tmp_path / "out/tcsmaf-2.md").read_text(encoding="utf-8")
    assert all(words in written for words in (r"vgg\_stages = 2", "500,000 steps", "6 steps"))

    assert main(["reproduce", "tcsmaf-3,tcsmaf-2", *options]) == 1
    assert done[5:] == ["no-style-seed-0", "no-style-seed-1"]
    assert len(list(tmp_path.glob("out/workings/runs/*"))) == 1
    second, third = (
        pd.read_csv(f"out/tcsmaf-{n}.csv").query("metric == 'psnr'").value.tolist() for n in "23"
    )
    assert second[0] == third[0]
    assert np.isnan(third[1])

    small = shutil.ignore_patterns(
        "trainings", "tcsmaf-[23]*.md", "tcsmaf-[23]*.tex", "tcsmaf-[23]*.csv", ".*", "*.sqlite"
    )
    shutil.copytree("out", "elsewhere", ignore=small)
    assert main(["reproduce", "tcsmaf-2,tcsmaf-3", "--rebuild", "--out", "elsewhere"]) == 1
    written, rebuilt = (
        {path.name: path.read_bytes() for path in tmp_path.glob(f"{out}/tcsmaf-*")}
        for out in ("out", "elsewhere")
    )
    assert written == rebuilt
    assert len(written) == 8

    [weights] = tmp_path.rglob("no-skm-seed-1/*.safetensors")
    assert main(shlex.split(read_card(weights, "tcsmaf").command)[1:]) == 0
    torch.testing.assert_close(
        load_file("no-skm-seed-1/tcsmaf.safetensors"), load_file(weights), rtol=0, atol=0
    )


def test_fine_tuning_keeps_the_variants_that_fit_and_tests_no_size(data, shortened, tmp_path, capsys):
    shortened("tcsmaf-3", "full", "kernels-3", "kernels-9", "no-style")
    train = shlex.split("train tcsmaf --dataset data --preset ablation --steps 2 --out start")
    assert main([*train, *tiny("tcsmaf")]) == 0
    options = shlex.split("--init start --dataset data --size 32 --metrics lpips --steps 5 --seeds 2")
    options += tiny("tcsmaf")
    for table in ("tcsmaf-1", "tcsmaf-2", "ssgr-2"):
        assert main(["reproduce", table, *options]) == 2
        assert "different networks; leave out --init" in capsys.readouterr().err
    assert main(["reproduce", "ssgr-3", *options[:2], "--dataset", "data", "--metrics", "psnr"]) == 2
    assert not (tmp_path / "runs").exists()

    assert main(["reproduce", "tcsmaf-3", *options]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "as other architectures: Kernels all 3; Kernels all 9." in shown
    assert "about fine-tuning one checkpoint" in shown
    assert "which had 2 steps" in (tmp_path / "runs/reproduce/tcsmaf-3.md").read_text(encoding="utf-8")
    assert len(pd.read_csv("runs/reproduce/tcsmaf-3-claims.csv")) == 1
    cards = [read_card(path, "tcsmaf") for path in tmp_path.glob("runs/**/*.safetensors")]
    assert [[stage.steps for stage in card.stages] for card in cards] == [[2, 5]] * 4
    assert main(["reproduce", "tcsmaf-3", "--rebuild"]) == 0
    assert " ".join(capsys.readouterr().out.split()) == shown

    train[train.index("2")] = "3"  # other weights under the same name
    assert main([*train, *tiny("tcsmaf")]) == 0
    assert main(["reproduce", "tcsmaf-3", *options, "--estimate"]) == 0
    assert "4 still to do" in capsys.readouterr().err


def test_workers_say_that_they_shared_the_device_and_train_without_dask(
    data, shortened, tmp_path, monkeypatch, capsys
):
    shortened("tcsmaf-2", "full")
    monkeypatch.setattr("inkmend.core.errors.find_spec", lambda name: None)
    children = set(psutil.Process().children())
    command = "reproduce tcsmaf-2 --dataset data --size 32 --metrics psnr --steps 5 --seeds 2 --workers 2"
    assert main([*command.split(), *tiny("tcsmaf")]) == 0
    shown = capsys.readouterr().err
    assert "One process will do the scoring" in shown
    assert "Trained enough for --seeds 2" in shown
    assert "Timing" not in shown
    assert set(psutil.Process().children()) <= children
    assert [read_card(path, "tcsmaf").shared_by for path in tmp_path.rglob("*.safetensors")] == [2, 2]


def test_a_variant_without_the_sketch_is_scored_without_it(data, shortened, tmp_path, capsys):
    shortened("ssgr-2", "full", "attributes-only")
    command = "reproduce ssgr-2 --dataset data --size 32 --metrics psnr --steps 5 --seeds 1 --out out"
    assert main([*command.split(), *tiny("ssgr")]) == 0
    assert "13.11" in capsys.readouterr().out
    assert len(list(tmp_path.rglob("maps.npz"))) == 1
    blank, labels = torch.ones(1, 1, 16, 16), torch.zeros(1, 16, 16).long()
    for name, blind in (("full", False), ("attributes-only", True)):
        method, _ = load(next(tmp_path.rglob(f"{name}-seed-0/*.safetensors")), "cpu", {}, DEFAULT_GUIDANCE)
        given = (Conditions.of(labels, sketch, labels[:, 0, 0]) for sketch in (blank, blank.triu()))
        images = blank.expand(1, 3, 16, 16)
        painted = [sample(method.network, method.sampling, images, blank, each, [0]) for each in given]
        assert torch.equal(*painted) == blind


def test_mended_code_is_trained_again(data, shortened, tmp_path, monkeypatch, capsys):
    shortened("tcsmaf-2", "full")
    command = "reproduce tcsmaf-2 --dataset data --size 32 --metrics psnr --steps 5 --seeds 1 --workers 1"
    words = [*command.split(), *tiny("tcsmaf")]
    assert main(words) == 0
    assert main([*words, "--estimate"]) == 0
    assert "0 still to do" in capsys.readouterr().err

    sha256_of = hashing.sha256_of
    monkeypatch.setattr(
        hashing, "sha256_of", lambda path: "edited" if path.match("losses.py") else sha256_of(path)
    )
    monkeypatch.setattr("inkmend.reproduce.trainings.methods_code", hashing.methods_code.__wrapped__)
    assert main(words) == 0
    assert "1 still to do" in capsys.readouterr().err
    assert len(list(tmp_path.rglob("*.safetensors"))) == 2


def test_ssgr_is_compared_with_the_weights_that_had_its_rivals_budget(data, shortened, tmp_path, capsys):
    shortened("ssgr-1", "ssgr")
    command = "reproduce ssgr-1 --dataset data --size 32 --metrics psnr --out out"
    assert main(command.split()) == 0
    written = (tmp_path / "out/ssgr-1.md").read_text(encoding="utf-8")
    assert "weights of ssgr-map" in written and written.count(", then ") >= 2
    assert ", then " not in capsys.readouterr().out


def test_a_comparison_scores_the_shipped_weights_and_outlives_a_trial(data, shortened, tmp_path, capsys):
    shortened("tcsmaf-1", "tcsmaf")
    command = "reproduce tcsmaf-1 --dataset data --size 32 --metrics psnr --steps 5 --out out"
    assert main(command.split()) == 0
    assert "add --retrain" in capsys.readouterr().err
    written = (tmp_path / "out/tcsmaf-1.md").read_text(encoding="utf-8")
    assert "ratios are our choice" in written
    assert read_card(TRAINABLE["tcsmaf"].weights, "tcsmaf").budget in written
    rows = pd.read_csv("out/tcsmaf-1.csv")
    assert rows.dropna(subset="value").mask_ratio.tolist() == ["10-20", "20-30", "30-40"]
    assert rows.published.isna().all()

    table, edited = tmp_path / "out/tcsmaf-1.csv", tmp_path / "out/tcsmaf-1.tex"
    real = table.read_bytes()
    assert main([*command.split(), "--limit", "1"]) == 2
    assert "with another --limit" in capsys.readouterr().err
    edited.write_text("mine")
    assert main(command.split()) == 0
    assert "Kept 'tcsmaf-1.tex'" in capsys.readouterr().err
    assert (table.read_bytes(), edited.read_text()) == (real, "mine")
    assert main([*command.split(), "--limit", "1", "--overwrite"]) == 0
    assert table.read_bytes() != real and edited.read_text() != "mine"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("tcsmaf2", "Did you mean 'tcsmaf-2'"),
        ("tcsmaf-2 --minutes 1 --steps 9", "not both"),
        ("tcsmaf-2 --steps 1", "steps is 1"),
        ("tcsmaf-2 --dataset data/test", "has no splits"),
        ("tcsmaf-2 --dataset data --out data", "holds other files"),
        ("tcsmaf-2 --dataset data --set widht=1", "unknown setting"),
        ("tcsmaf-4 --dataset data --set phases.0.style=4", "varies phases.0.style itself"),
        ("tcsmaf-3 --dataset data --set phases=[]", "the same"),
        ("tcsmaf-2,tcsmaf-9", "unknown table 'tcsmaf-9'"),
        ("tcsmaf-2 --rebuild", "give it only --out"),
        ("ssgr-2 --masks box", "leave out --masks"),
    ],
)
def test_mistakes_are_named_before_any_work(options, words, data, tmp_path, capsys):
    assert main(["reproduce", *options.split(), "--size", "32", "--metrics", "psnr"]) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()
