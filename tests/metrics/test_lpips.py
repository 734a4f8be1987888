import math

import lpips
import numpy as np
import pytest
import torch
from torchvision import models

from inkmend.core.networks.backbones import vgg16
from inkmend.core.networks.pretrained import FOLDER_VARIABLE, offline
from inkmend.core.networks.tensors import image_batch
from inkmend.metrics import perceptual, tiles, trunks
from inkmend.metrics.network import full_precision
from inkmend.metrics.scorer import Comparison, Scorer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:torchvision")


def library_on(trunk, net):
    """`lpips.LPIPS` itself, handed a trunk in place of the one it would download."""
    model = torch.nn.Module()
    model.features = trunk
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, {"vgg": "vgg16", "alex": "alexnet"}[net], lambda **_: model)
        metric = lpips.LPIPS(net=net, verbose=False)

    def distance(image, restored, spatial=False):
        metric.spatial = spatial
        with torch.no_grad():
            return metric(*(image_batch([x], "cpu") * 2 - 1 for x in (image, restored)))[0, 0].numpy()

    return distance


@pytest.fixture(scope="module")
def vgg(scorer_or_skip):
    return scorer_or_skip(["lpips", "lpips-hole"]), library_on(vgg16(torch.device("cpu")), "vgg")


@pytest.fixture
def alex(tmp_path, monkeypatch, publish):
    """A seeded random AlexNet in the published file's format, read by the real loader."""
    with torch.device("meta"):
        network = models.alexnet()
    generator = torch.Generator().manual_seed(0)
    state = {
        key: torch.randn(value.shape, generator=generator) / 20
        if key.startswith("features")
        else torch.zeros(1).expand(value.shape)  # keeps the file small
        for key, value in network.state_dict().items()
    }
    torch.save(state, path := tmp_path / perceptual.ALEXNET.name)
    network.load_state_dict(state, assign=True)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    publish(perceptual, "ALEXNET", path)
    monkeypatch.setattr(perceptual, "alexnet", perceptual.alexnet.__wrapped__)  # keeps it out of the cache
    with offline():
        return Scorer(["lpips-alex"], "cpu", required=True), library_on(network.features, "alex")


def measure(scorer, image, restored, hole=None):
    [(_, [measured])] = scorer.compare([Comparison(image, None, [(restored, hole)])])
    return measured.values


def test_the_published_alexnet_on_the_calibration_pairs(calibration, scorer_or_skip):
    image, distorted, expected = calibration
    with offline():
        scorer = scorer_or_skip(["lpips-alex"])
    assert measure(scorer, image, distorted)["lpips-alex"] == pytest.approx(
        expected["lpips", "published_alex_v0.1_minus1to1"], abs=1e-4
    )


@pytest.mark.parametrize("size", [(16, 16), (45, 70)])
def test_vgg_equals_the_library(size, vgg, make_pair):
    scorer, library = vgg
    image, restored, hole = make_pair(*size)
    assert scorer.min_side == 16
    assert measure(scorer, image, restored, hole) == pytest.approx(
        {
            "lpips": library(image, restored).item(),
            "lpips-hole": library(image, restored, spatial=True)[hole].mean(),
        },
        abs=1e-6,
    )


@pytest.mark.parametrize("size", [(31, 31), (64, 90)])
def test_alexnet_equals_the_library(size, alex, make_pair):
    scorer, library = alex
    image, restored, _ = make_pair(*size)
    assert scorer.min_side == 31
    assert measure(scorer, image, restored) == pytest.approx(
        {"lpips-alex": library(image, restored).item()}, abs=1e-6
    )


@pytest.mark.parametrize(("net", "size"), [("vgg", (17, 261)), ("vgg", (290, 16)), ("alex", (261, 300))])
def test_tiles_give_the_score_of_one_pass(net, size, request, make_pair, monkeypatch):
    scorer, _ = request.getfixturevalue(net)
    case = make_pair(*size)
    whole = measure(scorer, *case)
    monkeypatch.setattr(tiles, "_WHOLE_PIXELS", 0)
    monkeypatch.setattr(tiles, "_TILE", 128)
    assert measure(scorer, *case) == pytest.approx(whole, abs=1e-6)


def test_vgg_is_torchvisions(vgg):
    with torch.device("meta"):
        assert repr(vgg16(torch.device("cpu"))) == repr(models.vgg16().features)


@pytest.mark.parametrize("seed", range(3))
def test_skipping_what_did_not_change_leaves_every_map_as_it_is(seed, vgg, make_pair):
    """Single pixels, anywhere: a reach that is one short shows in the maps, though hardly in their mean."""
    rng, cpu = np.random.default_rng(seed), torch.device("cpu")
    image = make_pair(*rng.permutation([rng.integers(16, 30), rng.integers(130, 150)]).tolist(), seed)[0]
    restored = image.copy()
    for row, column in [(-1, -1), (0, 0), rng.integers(image.shape[:2])][seed % 3 :]:
        restored[row, column, seed % 3] ^= 128
    heads = {index: torch.ones(width) for index, width in {3: 64, 8: 128, 15: 256, 22: 512, 29: 512}.items()}
    sparse, dense = (route(vgg16(cpu), heads, cpu) for route in (trunks.SparseTrunk, trunks.BatchedTrunk))
    ours, expected = (trunk.maps(trunk.read([image]), [restored])[0] for trunk in (sparse, dense))
    assert (ours[0] == 0).float().mean() > 0.9
    torch.testing.assert_close(ours, expected, rtol=1e-3, atol=1e-7)


def test_tiles_that_did_not_change_are_not_read(vgg, make_pair, monkeypatch):
    image = make_pair(18, 401)[0]
    restored = image.copy()
    restored[:, :20] = 0
    whole = measure(vgg[0], image, restored)["lpips"]
    monkeypatch.setattr(tiles, "_WHOLE_PIXELS", 0)
    monkeypatch.setattr(tiles, "_TILE", 128)
    passes = count_passes(monkeypatch)
    assert measure(vgg[0], image, restored)["lpips"] == pytest.approx(whole, abs=1e-6)
    assert len(passes) == 2


def count_passes(monkeypatch):
    passes, real = [], trunks.as_activation
    monkeypatch.setattr(trunks, "as_activation", lambda *both: passes.append(1) or real(*both))
    return passes


def test_each_image_goes_through_vgg_once(vgg, make_pair, compare, monkeypatch):
    scorer, _ = vgg
    image, restored, hole = make_pair(24, 24)
    passes = count_passes(monkeypatch)
    first, same, again = (x.values for x in compare(scorer, image, restored, image, restored, hole=hole)[1:])
    assert len(passes) == 4
    assert first == again
    assert same == {"lpips": 0, "lpips-hole": 0}
    assert math.isnan(measure(scorer, image, restored, np.zeros_like(hole))["lpips-hole"])


def test_a_callers_mixed_precision_does_not_reach_the_score(vgg, make_pair):
    case = make_pair(24, 24)
    with torch.autocast("cpu"):
        inside = measure(vgg[0], *case)
    assert inside == measure(vgg[0], *case)


def test_tf32_is_off_inside_and_put_back_after():
    operations = (torch.backends.cudnn.conv, torch.backends.cuda.matmul)
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        with full_precision(torch.device("cpu")):
            assert [operation.fp32_precision for operation in operations] == ["ieee", "ieee"]
        assert [operation.fp32_precision for operation in operations] == ["tf32", "tf32"]
        assert torch.get_float32_matmul_precision() == "high" and torch.backends.cudnn.allow_tf32
    finally:
        torch.set_float32_matmul_precision(before)
