"""The methods that take stains away, and training a network to do so."""

import shutil
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import inkmend
from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.masks.ratio import RatioBin
from inkmend.masks.stain_sources import GeneratedStains
from inkmend.masks.stains import stained
from inkmend.methods.cleaning.colours import with_colours
from inkmend.methods.cleaning.examples import ExampleSource
from inkmend.methods.interface import Track, composite, make_problem
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec, parse_specs
from inkmend.methods.training.job import Job
from inkmend.methods.user_network import Network

BOTH = pytest.mark.parametrize("name", ["cleaner", "wiener"])
NET = """
import torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.zeros(3, 1, 1))

    def forward(self, image, region):
        return image * (region * self.gain).exp()
"""


@cache
def restorer(name):
    return load_restorer(parse_spec(name), lambda: "cpu")


@cache
def painting():
    return paint(3, 256).image


def stain(kind, shape=(256, 256)):
    return GeneratedStains(kind).stain("test", shape, RatioBin(20, 30), 0)


def cleaned(name, picture, region):
    return composite(
        picture, region, restorer(name).restore([make_problem(Track.STAINS, picture, region, None, 0)])[0]
    )


def error(picture, truth, where):
    return np.sqrt(np.square(picture.astype(float) - truth)[where].mean())


@BOTH
def test_cleaning_gains_three_decibels(name):
    gains = []
    for kind in ("foxing", "mould", "tide", "crease"):
        absorbance, region = stain(kind)
        picture = stained(painting(), absorbance)
        before, after = (
            error(each, painting(), region) for each in (picture, cleaned(name, picture, region))
        )
        gains.append(20 * np.log10(before / after))
    assert np.mean(gains) > 3


@BOTH
def test_clean_paint_that_is_marked_by_mistake_hardly_changes(name):
    region = stain("foxing").region
    assert error(cleaned(name, painting(), region), painting(), region) < 4


@pytest.mark.parametrize(
    "colour", [(178, 52, 44), (96, 140, 124), (92, 122, 160)], ids=["seal", "green", "blue"]
)
def test_a_seal_or_a_wash_that_lies_wholly_under_a_stain_keeps_its_colour(colour):
    is_seal, (rows, columns) = colour[0] > 150, np.indices((128, 128)) - 64
    mark = (np.maximum(abs(rows), abs(columns)) < 12) & ((rows % 6 > 1) | (not is_seal))
    original = painting()[:128, 128:].copy()
    original[mark] = colour
    density = np.clip((36 - np.hypot(rows, columns)) / 8, 0, 1).astype(np.float32)
    picture = stained(original, density[..., None] * np.float32([0.12, 0.22, 0.4]))
    before, after = (
        np.linalg.norm(each[mark].mean(0) - colour)
        for each in (picture, cleaned("cleaner", picture, density > 0))
    )
    assert after < before


def test_examples_get_seals_and_washes_under_their_regions():
    region = np.zeros((160, 160), bool)
    region[10:14, 120:124] = True
    grey = np.full((160, 160, 3), 180, np.float32)
    colourfulness = np.mean(
        [np.ptp(with_colours(np.random.default_rng(seed), grey, region), axis=2) for seed in range(8)], 0
    )
    assert colourfulness[region].mean() > 20 and not colourfulness[100:].any()


@BOTH
@pytest.mark.parametrize("shape", [(1, 1), (16, 17), (37, 101)])
def test_any_size_and_any_region(name, shape):
    picture = painting()[: shape[0], : shape[1]]
    for region in (np.ones(shape, bool), np.eye(*shape, dtype=bool), ~np.eye(*shape, dtype=bool)):
        assert cleaned(name, picture, region).shape == picture.shape


def test_the_cleaner_divides_by_an_absorbance_that_is_zero_outside_the_region():
    absorbance, region = (each[:70, :90] for each in stain("foxing"))
    picture = stained(painting()[:70, :90], absorbance)
    found = restorer("cleaner").method.absorbance(picture, region)
    assert found.dtype == np.float32 and not found[~region].any()
    assert (
        np.abs(np.minimum(picture * np.exp(found), 255) - cleaned("cleaner", picture, region)).max() <= 0.501
    )


def test_examples_are_repeatable_and_their_absorbance_gives_the_paint_back():
    source = ExampleSource([np.full((64, 64, 3), 150, np.uint8)], [])
    examples = [source.draw(np.random.default_rng(seed), 64) for seed in range(12)]
    np.testing.assert_array_equal(examples[0].stained, source.draw(np.random.default_rng(0), 64).stained)
    assert all(each.region.any() for each in examples)
    # The paint is one colour, with some grain.
    spreads = [
        (each.stained * np.exp([0 * each.absorbance, each.absorbance])).std((1, 2)) for each in examples
    ]
    with_stain, without = np.mean(spreads, axis=(0, 2))
    assert without < 0.4 * with_stain


class Cleans(nn.Module):
    """On -1..1. It gives the region the mean colour of the rest, with some of the picture's own."""

    def forward(self, image, region):
        paper = (image * (1 - region)).sum((2, 3), keepdim=True) / (1 - region).sum()
        return (0.9 * paper + 0.1 * image + 1) / 2


def test_a_users_network_is_shown_the_stain_and_its_conventions_are_tried_on_stains():
    def loaded(**conventions):
        return load_restorer(parse_specs([Network(Cleans(), **conventions)], stains=True)[0], lambda: "cpu")

    absorbance, region = stain("foxing", (64, 64))
    problem = make_problem(Track.STAINS, stained(painting()[:64, :64], absorbance), region, None, 0)
    with pytest.raises(
        BadInput, match=r"cleans the built-in paintings clearly better with \+input.range=-1..1"
    ):
        loaded().restore([problem])
    right = loaded(input_range="-1..1", output_range="0..1")
    assert right.tracks == ("stains",) and np.ptp(right.restore([problem])[0][region], axis=0).min() > 0
    assert loaded(input_fill="grey").tracks == ("inpaint",)


@pytest.fixture
def train(tmp_path, monkeypatch, pictures, real_stains, no_views):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(NET)
    shutil.copytree(real_stains, "stains")
    for index, split in enumerate(("train", "train", "val", "test")):
        write_image(f"data/{split}/{index}.png", pictures[index])
    monkeypatch.setattr("inkmend.methods.cleaning.examples._GENERATED", 4)
    monkeypatch.setattr(
        "inkmend.engine.methods.open_restorer",
        lambda spec, *_: nullcontext(load_restorer(spec, lambda: "cpu")),
    )
    usual = "--dataset data --set side=32 --set crops=2 --offline"
    return lambda words: main(["train", *words.split(), *usual.split()])


def remarks(methods, masks):
    options = {"dataset": "data", "size": 64, "metrics": "psnr", "track": "stains", "offline": True}
    return inkmend.run(methods, masks=masks, **options).record.methods[-1]


def test_a_users_network_learns_to_clean_and_a_run_says_which_stains_it_has_seen(train, capsys):
    assert train("net.py:Net --track stains --stains stains --steps 12 --out net") == 0
    assert "--track stains" in capsys.readouterr().err
    card = read_card(Path("net/Net.safetensors"), "Net")
    assert card.validation["PSNR, cleaned"] > card.validation["PSNR, stained"]
    write_image(
        "stains/0.png",
        np.pad(np.full((9, 9, 3), 99, np.uint8), ((9, 9), (9, 9), (0, 0)), constant_values=220),
    )
    row = remarks("net.py:Net@net", "stains")
    assert (row.name, row.seen_in_training) == ("net.py:Net@net", ())
    assert row.remarks == (
        "It trained on 2 of the 3 real stains in stains, which flatters its scores on them.",
    )
    assert train("net.py:Net --track stains --stains stains --steps 13 --out net") == 2
    assert "another choice of --stains" in capsys.readouterr().err
    # It must never fill holes in training, where it would be shown what is in them.
    assert (
        main(["train", "net.py:Net", "--init", "net", "--dataset", "data", "--offline", "--out", "holes"])
        == 2
    )
    assert "add --track stains" in capsys.readouterr().err


def test_the_cleaner_trains_and_its_checkpoint_runs(train):
    assert train("cleaner --set widths=[4,4,4,4] --steps 2 --out first") == 0
    assert train("cleaner --init first --stains stains --steps 1 --out second") == 0
    assert len(read_card(Path("second/cleaner.safetensors"), "cleaner").real_stains) == 3
    [remark] = remarks("cleaner@first", "tide,stains").remarks
    assert "same generators" in remark


def test_a_checkpoint_without_a_card_is_taken_to_clean(train):
    save_file({"gain": torch.full((3, 1, 1), 0.2)}, "mine.safetensors")
    row = remarks("net.py:Net@mine.safetensors", "tide")
    assert (row.repaints, row.seen_in_training, row.failure) == (None, None, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "tcsmaf", "track": "stains"}, "cannot be trained for the stains track"),
        ({"method": "net.py:Net", "stains": "folder"}, "add --track stains"),
        ({"method": "cleaner", "masks": "box"}, "fills no holes"),
        ({"method": "net.py:Net", "track": "stains", "smooth_start": True}, "would hide the stain"),
    ],
)
def test_options_that_a_training_would_pass_over_are_refused(options, message):
    with pytest.raises(BadInput, match=message):
        Job.checked({"dataset": "data", "out": "out"} | options)
