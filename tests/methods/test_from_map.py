from dataclasses import replace

import numpy as np
import pytest
import torch

from inkmend.datasets.classes import Class
from inkmend.methods.interface import Guidance, Track, make_problem
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.sampler import invention

PAPER = np.random.default_rng(0).normal((200, 185, 150), 4, (96, 96, 3)).astype(np.uint8)
HOLE = np.pad(np.ones((64, 64), bool), 16)
MIDDLE = np.s_[32:64, 32:64]


def problem(painted, undrawn=HOLE):
    semantic = np.where(HOLE, np.uint8(painted), np.uint8(Class.SKY))
    maps = Guidance(semantic, np.ones((96, 96), np.float32), np.zeros(2048, np.float32), undrawn)
    return make_problem(Track.GUIDED, PAPER, HOLE, maps, 0)


def restored(spec, *problems):
    return [image.astype(float) for image in load_restorer(parse_spec(spec), lambda: "cpu").restore(problems)]


@pytest.mark.parametrize(
    ("painted", "width", "expected"),
    [(Class.TREES, 40, 1), (Class.TREES, 24, 0), (Class.BACKGROUND, 40, 0), (255, 40, 0)],
)
def test_only_the_middle_of_a_wide_hole_with_a_brushed_class_is_invented(painted, width, expected):
    undrawn = torch.zeros(1, 1, 64, 96)
    undrawn[..., 28 : 28 + width] = 1
    invented = invention(undrawn, Conditions.semantic_only(torch.full((1, 64, 96), int(painted))).semantic)
    assert invented.max() == expected
    assert not invented[..., :30].any()


def test_the_map_scale_strengthens_a_class_without_tinting_it():
    [strong], [plain] = (restored(f"ssgr-map{more}", problem(Class.TREES)) for more in ("", "+map-scale=1"))
    darker = (plain - strong)[MIDDLE].mean((0, 1))
    assert darker.min() > 10
    assert np.ptp(darker) < darker.min() / 2


def test_a_users_steps_and_temperature_hold_for_a_map_too():
    [short], [both] = (
        restored(f"ssgr-map+steps=1+temperature=0{more}", problem(Class.TREES))
        for more in ("", "+map-steps=1+map-temperature=0")
    )
    np.testing.assert_array_equal(short, both)


@pytest.mark.parametrize("method", ["ssgr-map", "sdm"])
def test_an_image_painted_from_its_map_changes_no_other_in_its_batch(method):
    drawn, from_map = problem(Class.TREES, None), problem(Class.TREES)
    nothing_undrawn = replace(drawn, guidance=replace(drawn.guidance, undrawn=np.zeros_like(HOLE)))
    first, second, third = restored(method, drawn, from_map, nothing_undrawn)
    np.testing.assert_array_equal(first, restored(method, drawn)[0])
    np.testing.assert_array_equal(first, third)
    assert second[MIDDLE].std((0, 1)).min() > first[MIDDLE].std((0, 1)).min()
