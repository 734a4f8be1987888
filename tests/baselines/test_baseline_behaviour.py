"""The baselines behind the method interface, on narrow stand-in checkpoints."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from inkmend.baselines import han, misf, synthesiser
from inkmend.core.networks.tensors import to_images
from inkmend.core.tracks import HOLE_TRACKS
from inkmend.methods.interface import Guidance, Track, make_problem
from inkmend.methods.networks.batching import AcceptedSizes, damaged_batch

INPAINTERS = ["pconv", "aot-gan", "misf", "coordfill", "han"]
SYNTHESISERS = ["spade", "clade", "oasis", "sdm"]
METHODS_AND_TRACKS = [
    *product([*INPAINTERS, "patchmatch"], [Track.INPAINT]),
    *product(SYNTHESISERS, HOLE_TRACKS),
]


@pytest.fixture(autouse=True)
def _segmenter(monkeypatch):
    """Classes by brightness, so that any leak from under the hole would show."""
    segmenter = SimpleNamespace(segment=lambda image: image[..., 0] // 18)
    monkeypatch.setattr(synthesiser, "load_segmenter", lambda device, weights: segmenter)


@pytest.fixture(scope="module")
def method(checkpoint, load):
    loaded = {}

    def get(name):
        if name == "patchmatch":
            pytest.importorskip("patchmatch")
            return load(name)
        if name not in loaded:
            loaded[name] = load(f"{name}@{checkpoint(name)}" + "+steps=2" * (name == "sdm"))
        return loaded[name]

    return get


def problem(track, seed=0, shape=(27, 45)):
    rng = np.random.default_rng(seed)
    hole = np.zeros(shape, bool)
    hole[shape[0] // 2 :, shape[1] // 3 : shape[1] // 3 + 9] = True  # it touches the edge that is padded
    semantic = rng.integers(0, 15, shape, np.uint8)
    guidance = Guidance(semantic, np.ones(shape, np.float32), np.zeros(2048, np.float32))
    return make_problem(track, rng.integers(0, 256, (*shape, 3), np.uint8), hole, guidance, 2**62 + seed)


def gap(first, second):
    return np.abs(first.astype(int) - second).max()


@pytest.mark.parametrize(("name", "track"), METHODS_AND_TRACKS)
def test_neither_hidden_pixels_nor_batching_change_the_result(method, name, track):
    restorer, first, second = method(name), problem(track), problem(track, seed=1)
    assert track in restorer.tracks
    (alone,) = restorer.restore([first])
    peeking = replace(first, damaged=np.where(first.hole[..., None], second.damaged[::-1], first.damaged))
    peeking.damaged[first.hole] //= 3
    np.testing.assert_array_equal(restorer.restore([peeking])[0], alone)
    other, together = restorer.restore([second, first])
    assert gap(together, alone) <= 1  # kernels round differently in a batch
    assert gap(other[first.hole], alone[first.hole]) > 5


@pytest.mark.parametrize("name", [*INPAINTERS, *SYNTHESISERS, "patchmatch"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (97, 33)])
def test_any_size(method, name, shape):
    assert method(name).restore([problem(Track.INPAINT, shape=shape)])[0].shape == (*shape, 3)


@pytest.mark.parametrize("name", ["han", "oasis", "sdm", "patchmatch"])
def test_randomness_follows_the_seed(method, name):
    first = problem(Track.INPAINT)
    assert gap(*method(name).restore([first, replace(first, seed=1)])) > 0


@pytest.mark.parametrize("name", SYNTHESISERS)
def test_synthesis_reads_the_given_map_with_unlabelled_pixels_as_background(method, name):
    given = problem(Track.SYNTHESIS)

    def painted(label):
        semantic = np.where(np.arange(45) < 20, np.uint8(label), given.guidance.semantic)
        return method(name).restore([replace(given, guidance=replace(given.guidance, semantic=semantic))])[0]

    background = painted(0)
    assert gap(painted(255), background) == 0
    assert gap(painted(14), background) > 5


@pytest.mark.parametrize("name", ["pconv", "aot-gan", "misf", "coordfill"])
def test_a_size_that_the_original_takes_is_not_padded(method, narrow, name):
    given = problem(Track.INPAINT, shape=(64, 64))
    (direct,) = to_images(narrow(name)(*damaged_batch([given], "cpu")))
    assert gap(method(name).restore([given])[0], direct) <= 1


def test_padding_mirrors_as_numpy_does():
    maps = torch.arange(30.0).view(1, 2, 3, 5)
    mirrored = np.pad(maps.numpy(), ((0, 0), (0, 0), (0, 5), (0, 3)), "symmetric")
    np.testing.assert_array_equal(AcceptedSizes(4, least=8).padded(maps).numpy(), mirrored)


def test_misf_filters_a_rectangle_as_its_definition_says():
    generator = torch.Generator().manual_seed(0)
    features, kernels = (torch.randn(1, channels, 3, 5, generator=generator) for channels in (8, 18))
    around, slow = torch.nn.functional.pad(features, (1, 1, 1, 1)), torch.zeros_like(features)
    for channel, row, column, tap in product(range(8), range(3), range(5), range(9)):
        weight = kernels[0, (9 * channel + tap) // 4, row, column]
        slow[0, channel, row, column] += weight * around[0, channel, row + tap // 3, column + tap % 3]
    torch.testing.assert_close(misf.filtered(features, kernels), slow)


def test_han_at_another_size_equals_the_network_made_for_that_size(narrow, monkeypatch):
    images, hole = damaged_batch([problem(Track.INPAINT, shape=(96, 96))], "cpu")
    made_for_it = narrow("han", side=96)(images, hole)
    monkeypatch.setattr(han, "_SCORES_AT_ONCE", 50_000)
    torch.testing.assert_close(narrow("han")(images, hole), made_for_it, atol=1e-4, rtol=0)


def test_han_measures_distances_on_a_rectangle():
    assert han.nearness(2, 3, slice(2, 4)).tolist() == [[-2, -1, 0, -3, -2, -1], [-1, -2, -3, 0, -1, -2]]


def test_coordfill_lays_its_tiles_out_alike_on_a_rectangle(narrow):
    """With the scale's weights at zero, a tile's first pixel depends only on what the encoder saw."""
    network = narrow("coordfill").requires_grad_(False)
    network.get_parameter("asap.lowres_stream.out_para.0.weight")[:, -1] = 0
    images = torch.rand(1, 3, 256, 256, generator=torch.Generator().manual_seed(0))
    square = network(images, torch.zeros(1, 1, 256, 256))
    wide = network(images.repeat_interleave(2, 3), torch.zeros(1, 1, 256, 512))
    torch.testing.assert_close(wide[..., ::16], square[..., ::8], atol=1e-5, rtol=0)


def test_patchmatch_continues_a_pattern(method):
    stripes = np.zeros((48, 48, 3), np.uint8)
    stripes[:, np.arange(48) % 8 < 4] = 200, 120, 40
    hole = np.zeros((48, 48), bool)
    hole[20:26, 18:30] = True
    (output,) = method("patchmatch").restore([make_problem(Track.INPAINT, stripes, hole, None, 0)])
    assert np.abs(output.astype(int) - stripes)[hole].mean() < 10
