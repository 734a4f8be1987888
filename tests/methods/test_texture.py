"""Texture transfer on a flat fill, where the right texture is known."""

import cv2
import numpy as np
import pytest

from inkmend.methods.texture.patches import marks_in
from inkmend.methods.texture.transfer import add_texture, blocks_over

PAPER = np.array([170, 150, 110], np.uint8)


def grainy(shape, seed=0):
    return (PAPER + np.random.default_rng(seed).normal(0, 3, (*shape, 1))).astype(np.uint8)


def textured(image, hole, seed=0):
    image = np.where(hole[..., None], PAPER, image)
    for corner in blocks_over(hole):
        add_texture(image, hole, hole, corner, seed)
    return image


def test_a_weave_is_continued_in_step_across_two_blocks():
    y, x = np.indices((96, 360))
    silk = (grainy(y.shape) + 9 * (np.sin(x * 1.3) + np.sin(y * 0.9))[..., None]).astype(np.uint8)
    hole = np.zeros(y.shape, bool)
    hole[30:70, 230:300] = True
    result = textured(silk, hole)
    assert np.array_equal(result[~hole], silk[~hole])
    assert 0.75 < result[hole].var(axis=0).mean() / silk[hole].var(axis=0).mean() < 1.25
    assert np.corrcoef(result[hole][:, 1], silk[hole][:, 1])[0, 1] > 0.7


def test_grain_is_not_repeated_and_follows_the_seed():
    paper, hole = grainy((160, 160)), np.zeros((160, 160), bool)
    hole[40:120, 40:120] = True
    result = textured(paper, hole)[..., 1]
    matches = np.sort(cv2.matchTemplate(result, result[64:96, 64:96], cv2.TM_CCOEFF_NORMED), axis=None)
    assert matches[-2] < 0.4 and result[hole].std() == pytest.approx(3, rel=0.2)
    assert not np.array_equal(textured(paper, hole, 1)[..., 1], result)


@pytest.mark.parametrize("ink", [(20, 20, 20), (200, 70, 50)], ids=["writing", "seals"])
def test_marks_all_around_a_loss_are_found_and_not_copied(ink):
    page, hole = grainy((200, 200)), np.zeros((200, 200), bool)
    hole[60:140, 60:140] = True
    drawn = np.zeros(hole.shape, np.uint8)
    for y in 40, 80, 120, 160:
        cv2.putText(drawn, "E#E#E#E#E", (30, y), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 1)
    page[drawn > 127] = ink
    assert np.abs(textured(page, hole)[hole] - PAPER.astype(int)).max() < 20
    found = marks_in(page, hole, np.ones_like(hole))
    assert found[(drawn > 127) & ~hole].mean() > 0.9 and not found[:15].any()


def test_the_end_of_a_lost_stroke_is_a_mark_and_a_rough_rim_is_not():
    page, hole = grainy((120, 120)), np.zeros((120, 120), bool)
    hole[30:90, 30:90] = True
    page[76:80, 90:92] = 20
    page[:40] = np.random.default_rng(0).integers(60, 200, (40, 120, 1))
    found = marks_in(page * ~hole[..., None], hole, np.ones_like(hole))
    assert found[76:80, 90:92].all() and not found[:30, 50:70].any()


@pytest.mark.parametrize("seed", range(6))
def test_any_size_and_any_share_of_loss(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(14, 40, 2))
    paper, hole = grainy(shape), rng.random(shape) < seed / 5
    result = textured(paper, hole)
    assert np.array_equal(result[~hole], paper[~hole]) and np.abs(result - PAPER.astype(int)).max() < 25
