"""Tiles and wide holes, with small functions as the method."""

import sys
import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest

from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_specs
from inkmend.methods.texture.transfer import TextureTransfer
from inkmend.restore.filling import REACH, Filler, ScanMaps
from inkmend.restore.fringes import without_fringes
from inkmend.restore.tiles import CONTEXT, FADE, tiles_over


def filled(method, image, hole, maps=None, side=256, seed=0):
    image = image.copy()
    restorer = load_restorer(parse_specs([method])[0], lambda: "cpu")
    Filler(restorer, side, seed).fill(image, hole, hole, maps, "test")
    return image


def blank(height, width, level=100):
    return np.full((height, width, 3), level, np.uint8), np.zeros((height, width), bool)


def steepest(image):
    return max(np.abs(np.diff(image.astype(int), axis=axis)).max() for axis in (0, 1))


@pytest.mark.parametrize("seed", range(12))
def test_tiles_fit_have_context_and_end_as_their_weighted_mean(seed):
    rng = np.random.default_rng(seed)
    shape, side = tuple(rng.integers(1, 1100, 2)), int(rng.integers(256, 500))
    laid, total, weights = np.full(shape, 1e6), np.zeros(shape), np.zeros(shape)
    for tile in tiles_over(np.ones(shape, bool), side):
        for kept, shown, length in zip(tile.kept, tile.shown, shape, strict=True):
            assert shown.stop - shown.start <= side
            assert 0 <= shown.start <= max(kept.start - CONTEXT, 0)
            assert length >= shown.stop >= min(kept.stop + CONTEXT, length)
        value, weight = rng.random(), np.outer(tile.rows.weights()[1], tile.columns.weights()[1])
        laid[tile.kept] += tile.opacity() * (value - laid[tile.kept])
        total[tile.kept] += weight * value
        weights[tile.kept] += weight
    np.testing.assert_allclose(weights, 1, atol=1e-6)
    np.testing.assert_allclose(laid, total, atol=1e-5)


def test_tiles_that_disagree_leave_no_seam():
    def moody(image, hole):
        return np.full_like(image, np.random.randint(0, 2) * 160)  # noqa: NPY002

    image, hole = blank(500, 700)
    hole[:] = True
    hole[::40, ::40] = False
    result = filled(moody, image, hole)[..., 0].astype(float)
    result[~hole] = np.nan
    assert np.nanmax(result) - np.nanmin(result) == 160
    assert max(np.nanmax(np.abs(np.diff(result, axis=axis))) for axis in (0, 1)) <= 160 / FADE + 2


def test_tiling_changes_nothing_for_a_local_method():
    def local(image, hole):
        weight = cv2.blur((~hole).astype(np.float32), (41, 41))[..., None]
        return (cv2.blur(image * ~hole[..., None] * 1.0, (41, 41)) / weight).clip(0, 255).astype(np.uint8)

    rng = np.random.default_rng(0)
    image = cv2.resize(rng.integers(0, 256, (20, 30, 3), dtype=np.uint8), (613, 401))
    hole = rng.random(image.shape[:2]) < 0.3
    expected = np.where(hole[..., None], local(image, hole), image)
    assert np.abs(filled(local, image, hole).astype(int) - expected).max() <= 1


def test_only_damaged_tiles_are_shown_and_work_follows_the_area():
    def pixels_shown(image, hole):
        sizes = []
        filled(lambda image, hole: sizes.append(hole.size) or image, image, hole, side=640)
        return sizes

    image, hole = blank(1000, 4000)
    assert pixels_shown(image, hole) == []
    hole[250, 2200] = True
    assert len(sizes := pixels_shown(image, hole)) == 1 and sizes[0] < 300**2
    hole[::50, ::50] = True
    assert sum(pixels_shown(image, hole)) < 1.8 * hole.size


@pytest.mark.parametrize("box", [np.s_[100:700, 90:801], np.s_[:, 300:], np.s_[1:, 1:]])
def test_a_hole_wider_than_a_tile_is_never_posed_as_one(box):
    def nearest(image, hole):
        gaps, labels = cv2.distanceTransformWithLabels(
            hole.view(np.uint8), cv2.DIST_C, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        assert gaps.max() <= REACH
        return image[~hole][labels - 1]

    image, hole = blank(771, 893, (200, 170, 90))
    hole[box] = True
    assert np.array_equal(filled(nearest, image * ~hole[..., None], hole), image)


def test_a_wide_hole_in_a_gradient_is_smooth_and_ignores_what_it_hides(monkeypatch):
    image, hole = blank(420, 520)
    image[:] = np.linspace(60, 200, 520)[:, None]
    hole[60:360, 100:420] = True
    result = filled("telea", image, hole)
    assert steepest(result) <= 12  # Telea's own streaks
    assert np.abs(result.astype(int) - image)[hole].mean() < 15
    monkeypatch.setattr("inkmend.datasets.scans._STRIP_PIXELS", 1)
    assert np.array_equal(result, filled("telea", np.where(hole[..., None], ~image, image), hole))


def test_every_orientation_is_turned_back_and_paints_differently():
    def ramp(image, hole):
        return image // 2 + np.arange(image.shape[1], dtype=np.uint8)[:, None] + hole.cumsum(0)[..., None] * 2

    image, hole = blank(40, 50)
    hole[5:15, 10:30] = True
    filler, fills = Filler(load_restorer(parse_specs([ramp])[0], lambda: "cpu"), 256, 0), set()
    for index in range(8):
        filler.alternative(index).fill(image, hole, hole, None, "test")
        assert (image[hole] > 64).all() and (image[~hole] == 100).all()
        fills.add(image.tobytes())
    assert len(fills) == 8


def test_a_wide_loss_in_an_inscription_gets_the_grain_of_the_paper_and_no_ink():
    image, hole = blank(288, 288)
    image[:] = np.random.default_rng(0).normal(180, 4, (*hole.shape, 1))
    hole[74:214, 74:214] = True
    for y in 90, 160, 230:
        cv2.putText(image, "E#", (30, y), cv2.FONT_HERSHEY_SIMPLEX, 1.4, (20, 20, 20), 4)
    telea = load_restorer(parse_specs(["telea"])[0], lambda: "cpu")
    Filler(replace(telea, method=TextureTransfer(telea.method)), 256, 0).fill(image, hole, hole, None, "test")
    middle = image[100:190, 100:190]
    assert middle.min() > 150 and 0.6 < middle.var() / 4**2 < 1.4


def test_a_line_in_the_middle_of_a_wide_hole_is_drawn_at_full_size():
    class Tracer:
        tracks = ("guided",)

        def restore(self, problems):
            return [np.dstack([200 * each.guidance.sketch] * 3) for each in problems]

    image, hole = blank(401, 403, 200)
    hole[30:370, 30:370] = True
    sketch = np.full(hole.shape, 255, np.uint8)
    sketch[201, 30:370] = 0
    maps = ScanMaps(np.zeros_like(sketch), sketch, np.zeros(2048, np.float32))
    result = filled(Tracer(), image, hole, maps)
    assert (result[201, 30:370] == 0).all()
    assert (result[[199, 200, 202, 203], 30:370] == 200).all()


def test_a_class_without_a_sketch_is_painted_at_full_size_across_a_hole_of_128_pixels():
    class Weaver:
        tracks = ("guided",)

        def restore(self, problems):
            return [np.indices(each.damaged.shape)[0].astype(np.uint8) % 2 * 200 for each in problems]

    image, hole = blank(200, 200)
    hole[36:164, 36:164] = True
    white = np.full(hole.shape, 255, np.uint8)
    result = filled(
        Weaver(), image, hole, ScanMaps(np.zeros_like(white), white, np.zeros(2048, np.float32), hole)
    )
    assert set(np.unique(result[hole])) == {0, 200}


def test_the_pixels_are_the_same_on_any_number_of_cores(monkeypatch):
    import torch

    image = np.random.default_rng(0).normal(150, 9, (64, 900, 3)).astype(np.uint8)
    hole = np.zeros(image.shape[:2], bool)
    hole[::7], hole[20:45, 240:560] = True, True  # so that no patch of texture is whole
    results, threads, stdout = [], torch.get_num_threads(), sys.stdout
    try:
        for count in 1, 4:
            monkeypatch.setattr("inkmend.restore.cores.cores", lambda count=count: count)
            torch.set_num_threads(count)
            results.append(filled("texture-transfer", image, hole))
            assert torch.get_num_threads() == count and sys.stdout is stdout
    finally:
        torch.set_num_threads(threads)
    assert np.array_equal(*results)


def test_a_users_method_is_called_from_the_callers_thread_alone(monkeypatch):
    monkeypatch.setattr("inkmend.restore.cores.cores", lambda: 4)
    callers, (image, hole) = [], blank(40, 900)
    hole[10:20] = True
    filled(lambda image, hole: callers.append(threading.get_ident()) or image, image, hole)
    assert len(callers) > 4 and set(callers) == {threading.get_ident()}


def test_progress_rises_to_one_and_can_stop_the_work(capsys):
    image, hole = blank(40, 900)
    hole[10:20] = True
    unknown = hole | np.roll(hole, 2, axis=0)
    image[unknown] = 255
    filler, shares = Filler(load_restorer(parse_specs(["telea"])[0], lambda: "cpu"), 256, 0), []
    filler.fill(image.copy(), unknown, hole, None, None, on_progress=shares.append)
    assert len(shares) > 4 and shares == sorted(shares) and shares[-1] == 1
    stopped = image.copy()
    with pytest.raises(ZeroDivisionError):
        filler.fill(stopped, unknown, hole, None, None, on_progress=lambda share: share / 0)
    assert np.array_equal(stopped[~hole], image[~hole]) and (stopped[10:20, 500:] == 255).all()
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("method", ["texture-transfer", "tcsmaf"])
def test_a_gap_in_black_writing_on_grey_paper_stays_grey(method):
    image, hole = blank(160, 160, 170)
    for y in 45, 90, 135:
        cv2.putText(image, "E#E#E", (10, y), cv2.FONT_HERSHEY_SIMPLEX, 1.4, (30, 30, 30), 5)
    hole[50:110, 50:110] = True
    assert np.ptp(filled(method, image, hole)[hole], axis=1).max() <= 2


def test_fringes_go_and_the_colours_of_the_paint_stay():
    image, hole = blank(60, 60)
    image[:], image[20:24], image[40:44] = (190, 170, 160), (200, 70, 50), (30, 30, 30)
    hole[10:50, 25:35] = True
    fringed = image.copy()
    fringed[42, 30] = 40, 10, 40
    assert np.abs(without_fringes(fringed, hole, REACH).astype(int) - image).max() <= 1
