import threading

import numpy as np
import pytest
import torch

from inkmend.core.errors import BadInput
from inkmend.metrics import network, perceptual, trunks
from inkmend.metrics.family import Original, Restoration
from inkmend.metrics.scorer import Comparison, Scorer

NAMES = ["psnr", "lpips", "lpips-hole", "fd-dino", "miou"]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


class Cramped(network.FeatureFamily):
    """Reads an image's first value, and runs out of memory on more than `room` images."""

    def __init__(self, room):
        super().__init__(["fid"], "cpu")
        self.room, self.images_read = room, 0

    def _features(self, images):
        if len(images) > self.room:
            raise torch.OutOfMemoryError
        self.images_read += len(images)
        return [{"first": image[0, 0, 0]} for image in np.stack(images)]


@pytest.fixture
def batching(monkeypatch):
    """The CPU takes a GPU's route."""

    def switch_on():
        monkeypatch.setitem(network._BATCH_SIZES, "cpu", 8)
        monkeypatch.setattr(perceptual, "SparseTrunk", trunks.BatchedTrunk)

    return switch_on


def numbered(sides):
    return [Original(np.full((side, side, 3), number, np.uint8), None) for number, side in enumerate(sides)]


def read(family, sides):
    return [features["first"] for _, features in family.prepare_all(numbered(sides))]


@pytest.mark.parametrize("room", [1, 3, 8])
def test_images_of_mixed_sizes_keep_their_order_in_whatever_memory_there_is(batching, room):
    batching()
    sides = [512, 4, 512, 4, 512, *[4] * 9]
    assert read(Cramped(room), sides) == list(range(len(sides)))


def test_no_room_for_one_image_is_one_line(batching):
    batching()
    with pytest.raises(BadInput, match=r"too little free memory for fid on one 4x4 image.*--device cpu"):
        read(Cramped(room=0), [4] * 3)


def test_a_restoration_that_equals_its_original_is_not_read_again(batching):
    batching()
    family, originals = Cramped(room=8), numbered([4] * 3)
    states = [state for state, _ in family.prepare_all(originals)]
    outputs = [Restoration(state, originals[1].image.copy(), None) for state in states]
    assert [own.features["first"] for own in family.measure_all(outputs)] == [1, 1, 1]
    assert family.images_read == 3 + 2


def scores(scorer, make_pair, side):
    """Of two originals, one with labels, and three restorations, one of them perfect."""
    (image, restored, hole), (other, mended, _) = (make_pair(side, side, seed) for seed in range(2))
    labelled = Comparison(other, other[..., 0] // 32, [(mended, hole)])
    unlabelled = Comparison(image, None, [(image, hole), (restored, hole)])
    return [each for _, measured in scorer.compare([labelled, unlabelled]) for each in measured]


def assert_same(ours, expected):
    for one, other in zip(ours, expected, strict=True):
        assert one.values == pytest.approx(other.values, abs=1e-6)
        np.testing.assert_allclose(one.features["dino"], other.features["dino"], atol=2e-4)
        # A pixel that lies between two classes may tip over.
        assert np.abs(one.features["confusion"] - other.features["confusion"]).sum() <= 4


def test_batches_give_the_scores_of_single_images(scorer_or_skip, make_pair, batching):
    singly = scores(scorer_or_skip(NAMES), make_pair, 16)
    batching()
    assert_same(scores(scorer_or_skip(NAMES), make_pair, 16), singly)


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.mark.parametrize("threads", [1, 2, 12])
def test_images_in_parallel_use_no_more_threads_than_there_are_and_give_them_back(set_threads, threads):
    set_threads(threads)
    for pixels in (16**2, 512**2, 1024**2):
        at_once = network.images_at_once(pixels)
        together = threading.Barrier(at_once, timeout=30)

        def call(together=together):
            together.wait()
            return torch.get_num_threads()

        assert threads / 2 < sum(network.in_parallel([call] * at_once, [pixels] * at_once)) <= threads
        assert torch.get_num_threads() == threads


def test_images_in_parallel_score_as_on_one_thread_to_the_last_bit(scorer_or_skip, make_pair, set_threads):
    set_threads(1)
    expected = scores(scorer_or_skip(["psnr", "lpips"]), make_pair, 16)
    set_threads(3)
    precision = torch.backends.mkldnn.matmul.fp32_precision
    assert scores(scorer_or_skip(["psnr", "lpips"]), make_pair, 16) == expected
    assert torch.backends.mkldnn.matmul.fp32_precision == precision


def test_the_device_is_asked_for_once_and_at_the_first_image(scorer_or_skip, make_pair, compare):
    scorer_or_skip(["miou"])
    calls = []
    scorer = Scorer(["miou", "fd-dino"], lambda: calls.append(1) or "cpu", required=True)
    assert list(scorer.compare([])) == calls == []
    image = make_pair(16, 16)[0]
    compare(scorer, image, image)
    assert calls == [1]


@needs_cuda
def test_cuda_gives_the_cpus_scores_though_the_caller_allows_tf32(scorer_or_skip, make_pair, monkeypatch):
    expected = scores(scorer_or_skip(names := [*NAMES, "dists"]), make_pair, 256)
    for operation in (torch.backends.cudnn.conv, torch.backends.cuda.matmul):
        monkeypatch.setattr(operation, "fp32_precision", "tf32")
    with torch.autocast("cuda"):
        assert_same(scores(Scorer(names, "cuda:0", required=True), make_pair, 256), expected)


@needs_cuda
def test_cuda_carries_on_when_a_batch_does_not_fit(scorer_or_skip, make_pair, compare):
    scorer_or_skip(["lpips"])
    scorer = Scorer(["lpips"], "cuda:0", required=True)
    image, restored, _ = make_pair(256, 256)
    expected = compare(scorer, image, restored)[1].values
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats(0)["num_ooms"]
    room = torch.cuda.memory_reserved(0) + 400e6  # the first layer of 32 images alone is 537 MB
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info(0)[1], 0)
    try:
        _, *measured = compare(scorer, image, *[restored] * 32)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, 0)
    assert torch.cuda.memory_stats(0)["num_ooms"] > failures
    assert [own.values for own in measured] == [pytest.approx(expected, abs=1e-6)] * 32
