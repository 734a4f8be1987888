"""The ways of selecting damage, on pictures whose damage the test has drawn."""

import cv2
import numpy as np
import pytest

from inkmend.core.errors import BadInput, WeightsUnavailable
from inkmend.core.networks.pretrained import FOLDER_VARIABLE, offline
from inkmend.detect import regions
from inkmend.detect.clicks import Click, ClickSelector
from inkmend.detect.losses import find_losses
from inkmend.detect.regions import with_soft_edge
from inkmend.detect.similar import select_similar
from inkmend.detect.stains import find_stains, join_bands
from inkmend.detect.thin import find_cracks, find_specks
from inkmend.masks.morphology import grown

SHAPE = 160, 224
SILK, INK, PLASTER = (150, 125, 90), (35, 30, 28), (225, 220, 205)


def line(start, end, width=1):
    return cv2.line(np.zeros(SHAPE, np.uint8), start, end, 1, width) > 0


def flake(x, y, radius):
    angles = np.linspace(0, 2 * np.pi, 19)[:-1]
    points = radius * np.random.default_rng(x).uniform(0.75, 1.2, 18) * [np.cos(angles), np.sin(angles)]
    return cv2.fillPoly(np.zeros(SHAPE, np.uint8), [(points.T + np.array([x, y])).astype(np.int32)], 1) > 0


def painted(*layers, blur=0.6):
    image = np.full((*SHAPE, 3), SILK, np.float32)
    for mask, colour in layers:
        image[mask] = colour
    grain = np.random.default_rng(0).normal(0, 2, (*SHAPE, 1))
    return (cv2.GaussianBlur(image, (0, 0), blur) + grain).clip(0, 255).astype(np.uint8)


def covers(found, truth, spare=3):
    return found[truth].mean() > 0.97 and not (found & ~grown(truth, spare)).any()


CRACK, BAND, STROKE = line((10, 20), (200, 45)), line((0, 80), (224, 80), 10), line((20, 140), (110, 110), 2)
SPECKS = line((150, 120), (151, 120), 2) | line((190, 140), (190, 141), 2)


@pytest.fixture(scope="module")
def worn():
    return painted((CRACK | BAND | SPECKS, PLASTER), (STROKE, INK))


def test_each_filter_finds_its_own_kind_tone_and_width(worn):
    assert covers(find_cracks(worn), CRACK)
    assert covers(find_specks(worn), SPECKS)
    assert covers(find_cracks(worn, "dark"), STROKE)
    assert np.array_equal(find_cracks(~worn, "dark"), find_cracks(worn))
    assert find_cracks(worn, width=16)[BAND].mean() > 0.9


def test_strength_finds_fainter_cracks():
    faint = painted((CRACK, np.add(SILK, 16)))
    assert not find_cracks(faint, strength=0.2).any()
    assert covers(find_cracks(faint, strength=0.9), CRACK)


def test_the_ground_between_strokes_is_no_crack():
    hatching = np.any([line((x, 30), (x + 20, 130), 2) for x in range(60, 130, 6)], axis=0)
    image = painted((hatching, INK))
    assert not (find_cracks(image) | find_specks(image)).any()


@pytest.mark.parametrize("find", [find_cracks, find_specks])
def test_a_region_and_tiles_only_cut_the_mask(worn, find, monkeypatch):
    scroll = np.hstack([worn, worn[:, ::-1], worn])
    region, whole = np.zeros(scroll.shape[:2], bool), find(scroll)
    region[10:130, 140:400] = True
    monkeypatch.setattr(regions, "_TILE", 256)
    assert np.array_equal(find(scroll), whole)
    assert np.array_equal(find(scroll, region=region), whole & region)


@pytest.mark.parametrize("options", [{"tone": "pale"}, {"width": 0}, {"width": 999}, {"strength": np.nan}])
def test_filters_refuse_bad_settings(worn, options):
    with pytest.raises(BadInput, match=next(iter(options))):
        find_cracks(worn, **options)


@pytest.mark.parametrize("blur", [0.5, 1.0, 1.5])
def test_no_trace_of_a_loss_lies_outside_its_soft_edge(blur):
    loss = flake(100, 80, 20)
    image = painted((loss, INK), blur=blur)
    hole = with_soft_edge(image, ~grown(~loss, 1))  # too tight, as a network's mask often is
    assert cv2.absdiff(image, painted())[~hole].max() < 0.15 * (SILK[0] - INK[0])
    assert covers(hole, loss, spare=int(2 + blur))


def test_a_hasty_dab_selects_the_losses_of_its_look_and_no_others():
    pale, dark = flake(40, 50, 22) | flake(170, 110, 15) | flake(120, 30, 8), flake(110, 90, 15)
    image = painted((pale, PLASTER), (dark, (90, 50, 30)), (STROKE, INK))
    dab = line((40, 50), (66, 50), 5)
    assert not pale[dab].all()
    found = select_similar(image, dab)
    assert found[dab].all()
    assert covers(found, pale | dab)
    assert not select_similar(image, np.zeros(SHAPE, bool)).any()


@pytest.mark.parametrize("find", [find_losses, find_stains])
def test_progress_rises_to_one_and_can_cancel(worn, find):
    shares = []
    find(worn[:48, :64], on_progress=shares.append)
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1
    with pytest.raises(ZeroDivisionError):
        find(worn[:48, :64], on_progress=lambda share: share / 0)


def test_a_join_gets_a_band_and_a_painted_edge_none():
    scroll = np.tile(painted((STROKE, INK)), (2, 3, 1))
    assert not join_bands(scroll).any()
    scroll[:, 250:] = scroll[:, 250:] * 0.88
    scroll[:150, 500:] = scroll[:150, 500:] * 0.88
    band = join_bands(scroll)
    assert band[:, 240:260].all() and band.mean() < 0.1
    assert np.array_equal(join_bands(scroll.swapaxes(0, 1)), band.T)


def test_clicks_add_and_take_away_whole_losses():
    try:
        selector = ClickSelector()
    except WeightsUnavailable as error:
        pytest.skip(str(error))
    first, second, beside = flake(50, 60, 25), flake(170, 110, 12), flake(83, 60, 14)
    view = selector.embed(painted((first | second | beside, PLASTER), (STROKE, INK)))
    assert covers(view.select([Click(170, 110)]), second, 4)
    both = [Click(170, 110), Click(50, 60), Click(86, 60)]
    assert covers(view.select(both), first | second | beside, 4)
    less = view.select([*both, Click(86, 60, adds=False)])
    assert less[first | second].mean() > 0.9 and less[beside & ~first].mean() < 0.3
    assert not view.select([Click(50, 60, adds=False)]).any()
    with pytest.raises(BadInput, match="outside the view"):
        view.select([Click(224, 0)])


def test_clicks_name_what_is_missing(monkeypatch):
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    with offline(), pytest.raises(WeightsUnavailable, match="bench weights fetch --all"):
        ClickSelector()
    monkeypatch.setattr("inkmend.core.errors.find_spec", lambda name: None)
    with pytest.raises(BadInput, match=r"pip install \"\.\[select\]"):
        ClickSelector()
