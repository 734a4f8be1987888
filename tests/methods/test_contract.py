"""What every registered method owes the harness. Registering one is enough to get it tested."""

from functools import cache

import numpy as np
import pytest
import torch

from inkmend.datasets.synthetic import paint
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.interface import Problem, Track, composite, make_problem
from inkmend.methods.registry import entries
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec, parse_specs

READY = [entry for entry in entries() if entry.ready and not entry.published and not entry.cleans]
EVERY_TRACK = pytest.mark.parametrize(
    ("name", "track"), [(entry.name, track) for entry in READY for track in entry.tracks]
)
NETWORKS = [entry.name for entry in READY if entry.network]
LABELS_ONLY = {"spade", "clade", "oasis"}  # they never see the known pixels, and so cannot match them


@cache
def restorer(name):
    return load_restorer(parse_spec(name), lambda: "cpu")


@cache
def case(shape, seed=1):
    image = np.ascontiguousarray(paint(seed, 256).image[-shape[0] :, 100 : 100 + shape[1]])
    hole = generate("stroke", RatioBin(20, 30), shape, seed, "contract")
    return image, hole, Guide(torch.device("cpu")).read(image)


def problem(track, shape=(64, 64), seed=1):
    return make_problem(track, *case(shape, seed), seed)


def test_every_network_of_ours_ships_with_weights():
    without = {entry.name for entry in entries() if entry.network and not entry.weights}
    assert without == {"lama", "mat", "diffusers"}


def test_all_has_one_ssgr_whose_budget_is_the_first_stage_of_the_other():
    assert [spec.name for spec in parse_specs(["all"]) if "ssgr" in spec.name] == ["ssgr"]
    assert restorer("ssgr").card.stages == restorer("ssgr-map").card.stages[:1]
    card = parse_spec("ssgr-map").weights.with_suffix(".md")
    assert card.read_text(encoding="utf-8") == restorer("ssgr-map").card.markdown()


def test_the_networks_of_each_table_had_the_same_data_and_near_budgets():
    minutes = {}
    for name in NETWORKS:
        card = restorer(name).card
        assert card.trained_on == restorer("tcsmaf").card.trained_on
        if name == "ssgr":  # the first stage of ssgr-map, which stands for it in its paper's table
            continue
        [(device, spent)] = card.minutes_by_device.items()
        minutes.setdefault((device, len(restorer(name).tracks)), []).append(spent)
    assert len(minutes) == 2
    assert all(max(spent) < 1.2 * min(spent) for spent in minutes.values())


@EVERY_TRACK
@pytest.mark.parametrize("shape", [(64, 64), (37, 101), (16, 17)])
def test_any_size_gives_an_eight_bit_image_of_that_size(name, track, shape):
    [output] = restorer(name).method.restore([problem(track, shape)])
    assert (output.shape, output.dtype) == ((*shape, 3), np.uint8)


@EVERY_TRACK
def test_repeatable(name, track):
    first, second = (restorer(name).restore([problem(track)])[0] for _ in range(2))
    np.testing.assert_array_equal(first, second)


@EVERY_TRACK
def test_batching_changes_nothing_but_rounding(name, track):
    alone = restorer(name).restore([problem(track)])[0]
    together = restorer(name).restore([problem(track, seed=2), problem(track)])[1]
    assert np.abs(alone.astype(int) - together).max() <= 1


def test_a_problem_holds_nothing_of_what_lies_under_the_hole():
    image, hole, guidance = case((64, 64))
    other = composite(image, hole, np.random.default_rng(0).integers(0, 256, image.shape, np.uint8))
    first, second = (make_problem(Track.INPAINT, each, hole, guidance, 0) for each in (image, other))
    np.testing.assert_array_equal(first.damaged, second.damaged)
    assert first.guidance is None


@pytest.mark.parametrize("name", NETWORKS)
def test_networks_ignore_the_hole_even_where_it_was_not_erased(name):
    image, hole, _ = case((64, 64))
    unerased = restorer(name).restore([Problem(image, hole, None, 0)])[0]
    erased = restorer(name).restore([make_problem(Track.INPAINT, image, hole, None, 0)])[0]
    np.testing.assert_array_equal(unerased[hole], erased[hole])


@pytest.mark.parametrize("name", [entry.name for entry in READY if entry.name not in LABELS_ONLY])
def test_the_fill_follows_the_colours_around_the_hole(name):
    """Its error is under half that of the best flat colour."""
    image = np.full((64, 64, 3), (200, 185, 150), np.uint8)
    image[:, 32:] = (90, 110, 100)
    hole = np.zeros((64, 64), bool)
    hole[28:36, 8:56] = True
    [output] = restorer(name).restore([make_problem(Track.INPAINT, image, hole, None, 0)])
    lost = image[hole].astype(int)
    assert np.abs(output[hole] - lost).mean() < np.abs(np.median(lost, axis=0) - lost).mean() / 2


@pytest.mark.parametrize("name", [name for name in NETWORKS if name not in LABELS_ONLY])
def test_blank_paper_gets_no_colour_speckle(name):
    paper = np.full((64, 64, 3), (200, 185, 150), np.uint8)
    hole = np.zeros((64, 64), bool)
    hole[16:48, 16:48] = True
    [output] = restorer(name).restore([make_problem(Track.INPAINT, paper, hole, None, 0)])
    change = output[hole].astype(int) - paper[hole]
    assert np.abs(change).mean() < 2
    assert np.ptp(change, axis=1).max() <= 4


@pytest.mark.parametrize("name", ["ssgr", "tcsmaf"])
def test_a_stroke_is_carried_across_a_gap(name):
    image = np.full((64, 64, 3), (200, 185, 150), np.uint8)
    image[:, 30:33] = 50
    hole = np.zeros((64, 64), bool)
    hole[26:38, 12:52] = True
    # On average, since SSGR samples: a single draw can leave the stroke as faint as Telea does.
    draws = restorer(name).restore(
        [make_problem(Track.INPAINT, image, hole, None, seed) for seed in range(6)]
    )
    output = np.mean(draws, axis=0)
    [blurred] = restorer("telea").restore([make_problem(Track.INPAINT, image, hole, None, 0)])
    assert output[32, 31].mean() < min(blurred[32, 31].mean(), 120)
    assert output[32, 20].mean() > 165


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", NETWORKS)
def test_cuda_agrees_with_the_cpu(name):
    on_gpu = load_restorer(parse_spec(name), lambda: "cuda:0").restore([problem(Track.INPAINT)])[0]
    assert np.abs(on_gpu.astype(int) - restorer(name).restore([problem(Track.INPAINT)])[0]).mean() < 0.5
