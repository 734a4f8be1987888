"""A fair comparison on one's own paintings: several trainings, their masks, their split and their start."""

import json
import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.core.system.children import Child
from inkmend.datasets.catalog import open_dataset
from inkmend.datasets.dataset import Painting
from inkmend.datasets.images import write_image
from inkmend.datasets.splitting import FolderSplit
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.networks.smooth_start import SmoothStart
from inkmend.methods.registry import TRAINABLE
from inkmend.methods.restorer import load_restorer
from inkmend.methods.training.corpus import Corpus, read_corpus
from inkmend.methods.training.holes import masks_hash, open_holes
from inkmend.methods.training.job import MaskOptions
from inkmend.methods.training.lineup import Lineup
from inkmend.methods.training.plan import Batches
from inkmend.methods.training.recipe import MAPS_FILE, Setting
from inkmend.methods.user.conventions import Conventions
from inkmend.runs.results import Results

NETWORK = """
from torch import nn

class Net(nn.Conv2d):
    def __init__(self, scale=1.0):
        super().__init__(3, 3, 3, padding=1)
        self.scale = scale

    def forward(self, image, hole):
        return super().forward(image) * self.scale
"""
QUICK = '--dataset flat --offline --set phases.*.batches={"count":2,"side":32} --set vgg_stages=2'


def picture(seed):
    blocks = np.random.default_rng(seed).integers(60, 200, (16, 16, 3), np.uint8)
    return blocks.repeat(4, 0).repeat(4, 1)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """`flat` has five groups: three of two crops, and two of a picture and its mirrored copy."""
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(NETWORK)
    for number in range(6):
        write_image(f"flat/crop{number}.png", picture(number))
    Path("flat/groups.csv").write_text("image,group\n" + "".join(f"crop{n},g{n // 2}\n" for n in range(6)))
    for number in (6, 7):
        write_image(f"flat/a{number}.png", picture(number))
        write_image(f"flat/b{number}.png", picture(number)[:, ::-1])


@pytest.fixture
def train(desk, monkeypatch):
    """In this process, which is quicker than one for each training."""
    here = SimpleNamespace(call=lambda function, job: function(job, validations=1), close=lambda: None)
    monkeypatch.setattr("inkmend.methods.training.lineup.Child", lambda _: here)
    return lambda words: main(["train", *words.split(), *QUICK.split()])


def test_one_command_trains_all_and_prints_the_run_that_scores_only_unseen_paintings(train, capsys):
    before = sorted(Path("flat").rglob("*"))
    assert train("pconv,misf --seeds 2 --seed 3 --steps 1 --masks box --out all") == 0
    printed = capsys.readouterr()
    cards = [read_card(Path(line), Path(line).stem) for line in printed.out.split()]
    assert [(card.method, card.steps) for card in cards] == [("pconv", 1)] * 2 + [("misf", 1)] * 2
    assert sorted(Path("flat").rglob("*")) == before
    assert "2 of its 10 paintings in 5 groups are set aside" in printed.err

    assert train("misf --seed 5 --steps 1 --masks box --out alone") == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inkmend.methods.training.lineup.Child", Child)
        assert train("misf --seed 5 --steps 1 --masks box --out all") == 0
    alone, among = (load_file(f"{folder}/misf.safetensors") for folder in ("alone", "all/misf-seed-5"))
    torch.testing.assert_close(alone, among, rtol=0, atol=0)

    run = [*shlex.split(printed.err.splitlines()[-1])[1:], "--metrics", "psnr", "--size", "64"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inkmend.reports.publish.publish", lambda *_: None)
        assert main([*run, "--out", "part"]) == main([*run, "--dataset", "flat", "--out", "whole"]) == 0
    part, whole = (Results.read(Path(folder)).record for folder in ("part", "whole"))
    assert (part.protocol.images, part.protocol.cells[0].mask_kind) == (2, "box")
    assert [method.seen_in_training for method in part.methods] == [()] * 4
    assert list(whole.methods[0].seen_in_training) == FolderSplit.read(Path("alone/split.json")).train


def test_several_trainings_resume_grow_together_and_outlive_a_failure(train, capsys):
    assert train("A=net.py:Net,net.py:Net+scale=1e999 --steps 2 --out all") == 1
    *_, command, failure = capsys.readouterr().err.splitlines()
    assert "--methods A=net.py:Net@all/A-seed-0 " in command and "diverged" in failure
    assert train("A=net.py:Net --steps 3 --out all") == 0
    assert "Resuming from step 2" in capsys.readouterr().err
    for words, message in {
        "A=net.py:Net,misf --steps 2": "would not be equal",
        "A=net.py:Net,misf --steps 3 --masks box": "another choice of masks",
        "A=net.py:Net,misf --steps 3 --test-share 0": "another data set",
    }.items():
        assert train(f"{words} --out all") == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "misf,misf"}, "would share"),
        ({"method": "misf,ssgr"}, "steps differ"),
        ({"method": "misf,ssgr", "changes": {"vgg_stages": 2}}, "ssgr: unknown setting"),
        ({"method": "misf,han", "init": "misf"}, "fits one network"),
        ({"method": "misf", "smooth_start": True}, "of your own"),
        ({"method": "segmenter", "masks": "box"}, "fills no holes"),
        ({"method": "misf", "seeds": 0}, "seeds is 0"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_work(options, message):
    with pytest.raises(BadInput, match=message):
        Lineup({"dataset": "synthetic", "out": "unused"} | options)


@pytest.mark.parametrize("share", [0.1, 0.3, 0.6])
def test_crops_and_copies_stay_in_one_part(desk, share):
    split = read_corpus("flat", 0, share).split
    part_of = {name: part for part in ("train", "val", "test") for name in getattr(split, part)}
    assert len(part_of) == 10 and len(split.test) >= 10 * share
    for one, other in [
        ("crop0", "crop1"),
        ("crop2", "crop3"),
        ("crop4", "crop5"),
        ("a6", "b6"),
        ("a7", "b7"),
    ]:
        assert part_of[one] == part_of[other]


def test_a_split_moves_with_its_folder_and_notices_changes_to_it(desk, capsys):
    corpus = read_corpus("flat", 0, 0.2)
    corpus.split.write(Path("own/split.json"))
    Path("moved").mkdir()
    for folder in ("flat", "own"):
        shutil.move(folder, "moved")
    write_image("moved/flat/new.png", picture(9))
    assert open_dataset("moved/own/split.json").names == corpus.split.test
    assert "'new'" in capsys.readouterr().err
    assert read_corpus("moved/own/split.json", 0).fingerprint == corpus.fingerprint

    Path("moved/flat/groups.csv").write_text(
        f"image,group\n{corpus.split.train[0]},g\n{corpus.split.test[0]},g"
    )
    with pytest.raises(BadInput, match="share their groups"):
        open_dataset("moved/own/split.json")
    Path(f"moved/flat/{corpus.split.test[1]}.png").unlink()
    with pytest.raises(BadInput, match="no longer holds"):
        open_dataset("moved/own/split.json")


def test_a_training_without_a_test_part_stays_so(train, capsys):
    assert train("net.py:Net --steps 1 --test-share 0 --out own") == 0
    assert train("net.py:Net --steps 1 --out own") == 0
    assert read_card(Path("own/Net.safetensors"), "Net").data == {"flat": 9}
    assert "--dataset OTHER-PAINTINGS" in capsys.readouterr().err
    assert "trainings" not in json.loads(Path("own/training.json").read_text())


def test_crops_get_the_named_masks_however_thin_and_never_those_of_a_test_split(tmp_path):
    line = np.zeros((256, 256), bool)
    line[100] = True
    write_image(tmp_path / "train" / "line.png", line)
    write_image(tmp_path / "test" / "wide.png", np.tri(256, k=-100, dtype=bool))
    options, rng = MaskOptions(masks=str(tmp_path)), np.random.default_rng(0)
    holes, before = open_holes(options), masks_hash(options)
    assert {holes.draw(rng, 96).sum() for _ in range(10)} == {96}
    write_image(tmp_path / "train" / "line.png", line.T)
    assert masks_hash(options) != before
    boxes = open_holes(MaskOptions(masks="box", mask_ratio="70-80"))
    assert 0.7 <= boxes.draw(rng, 256).mean() < 0.8


@pytest.mark.parametrize(
    ("last", "levels"), [(nn.Identity(), "0..1"), (nn.Sigmoid(), "0..1"), (nn.BatchNorm2d(3), "-1..1")]
)
def test_any_untrained_network_starts_at_the_smooth_fill_and_cannot_see_under_the_hole(last, levels):
    torch.manual_seed(0)
    images = torch.from_numpy(np.stack([picture(0), picture(1)])).permute(0, 3, 1, 2) / 255
    hole = torch.zeros(2, 1, 64, 64)
    hole[..., 20:40, 10:50] = 1
    conventions = Conventions(input_layout="stacked", input_range=levels)
    network = SmoothStart(nn.Sequential(nn.Conv2d(4, 3, 3, padding=1), last), conventions.call)
    network.calibrate(images, hole)
    output, fill = network(images, hole), smooth_fill(images, hole)
    assert ((output - images) * hole).norm() < 1.02 * ((fill - images) * hole).norm()
    assert torch.equal(output, network(images * (1 - hole), hole))


def test_cards_say_which_of_our_networks_start_from_the_smooth_fill():
    shipped = [entry for entry in TRAINABLE.values() if entry.tracks and not entry.cleans]
    without = {entry.name for entry in shipped if not read_card(entry.weights, entry.name).smooth_start}
    assert without == {"spade", "clade", "oasis"}


def test_a_run_repeats_the_start_by_itself_and_its_table_says_who_has_it(train, capsys, monkeypatch):
    assert train("net.py:Net --steps 1 --out plain") == 0
    assert train("net.py:Net --steps 1 --smooth-start --out first") == 0
    assert train("net.py:Net --steps 1 --init first --out smooth") == 0
    assert train("net.py:Net --steps 1 --init plain --smooth-start --out neither") == 2
    capsys.readouterr()
    monkeypatch.setattr("inkmend.reports.publish.publish", lambda *_: None)
    monkeypatch.setattr(
        "inkmend.engine.methods.open_restorer",
        lambda spec, *_: nullcontext(load_restorer(spec, lambda: "cpu")),
    )
    methods = "A=net.py:Net@smooth,B=net.py:Net@plain,smooth-fill"
    options = "--dataset plain/split.json --metrics psnr --size 64 --offline --out run"
    assert main(["run", "--methods", methods, *options.split()]) == 0
    assert "favours A over B." in " ".join(capsys.readouterr().out.split())
    psnr = Results.read(Path("run")).scores.query("metric == 'psnr'").groupby("method").value.mean()
    assert psnr["A"] == pytest.approx(psnr["smooth-fill"], abs=0.1) and psnr["B"] < psnr["A"] - 3


@pytest.mark.parametrize("method", ["ssgr", "sdm"])
def test_the_diffusion_networks_take_the_masks_too(method, tmp_path):
    np.savez(tmp_path / MAPS_FILE, np.zeros((64, 64), np.uint8), styles=np.zeros((1, 2048), np.float32))
    entry, cpu = TRAINABLE[method], torch.device("cpu")
    corpus, masks = (
        Corpus({"one": [Painting(picture(0))]}, {}, ""),
        MaskOptions(masks="box", mask_ratio="1-2"),
    )
    setting = Setting(corpus, cpu, 0, tmp_path, masks=masks)
    recipe = resolve_name(entry.recipe)(resolve_name(entry.presets)["compact"], setting)
    assert recipe.crops.draw(Batches(count=2, side=256), np.random.default_rng(0), cpu).hole.mean() < 0.02
