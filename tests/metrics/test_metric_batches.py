import itertools
import threading
from functools import partial
from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from inkmend.core.errors import BadInput
from inkmend.metrics import dists, network, parallel, perceptual, pixels, trunks
from inkmend.metrics.catalog import METRICS
from inkmend.metrics.family import Original, Output
from inkmend.metrics.scorer import Scorer

NAMES = ["psnr", "lpips", "lpips-hole", "fd-dino", "miou"]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


class Cramped(network.FeatureFamily):
    """Reads an image's first value, and runs out of memory on more than `room` images."""

    def __init__(self, room):
        super().__init__(["fid"], "cpu")
        self.room, self.tries = room, []

    def _features(self, images):
        self.tries.append(len(images))
        if len(images) > self.room:
            raise torch.OutOfMemoryError
        return [{"first": batch[0, 0, 0]} for batch in torch.tensor(np.stack(images))]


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


def test_running_out_of_memory_halves_the_batch_for_good(batching):
    batching()
    family = Cramped(room=3)
    assert read(family, [4] * 9) == list(range(9))
    assert read(family, [4] * 3) == list(range(3))
    assert family.tries == [8, 4, 2, 2, 2, 2, 1, 2, 1]


def test_no_room_for_one_image_is_one_line(batching):
    batching()
    with pytest.raises(BadInput, match=r"too little free memory for fid on one 4x4 image.*--device cpu"):
        read(Cramped(room=0), [4] * 3)


def test_batches_have_one_shape_and_larger_images_make_smaller_ones(batching):
    batching()
    family = Cramped(room=8)
    assert read(family, [512, 4, 512, 4, 512, 4]) == list(range(6))
    assert family.tries == [2, 1, 3]


def test_a_restoration_that_equals_its_original_is_not_read_again(batching):
    batching()
    family, originals = Cramped(room=8), numbered([4] * 3)
    states = [state for state, _ in family.prepare_all(originals)]
    outputs = [Output(state, originals[1].image.copy(), None) for state in states]
    assert [own.features["first"] for own in family.measure_all(outputs)] == [1, 1, 1]
    assert family.tries == [3, 2]


def scores(scorer, make_pair, side):
    """Of two originals, one with labels, and three restorations, one of them perfect."""
    (image, restored, hole), (other, mended, _) = (make_pair(side, side, seed) for seed in range(2))
    first, second = scorer.prepare_all([(image, None), (other, other[..., 0] // 32)])
    return scorer.measure_all([(second, mended, hole), (first, image, hole), (first, restored, hole)])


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


@pytest.mark.parametrize(
    ("threads", "side", "at_once", "each"),
    [(1, 256, 1, 1), (2, 256, 2, 1), (12, 16, 6, 2), (4, 512, 2, 2), (4, 1024, 1, 4)],
)
def test_images_share_pytorchs_threads_and_give_them_back(set_threads, threads, side, at_once, each):
    set_threads(threads)
    together = threading.Barrier(at_once, timeout=30)

    def call():
        together.wait()
        return torch.get_num_threads()

    assert parallel.in_parallel([call] * at_once, [side**2] * at_once) == [each] * at_once
    assert (parallel.images_at_once(side**2), torch.get_num_threads()) == (at_once, threads)


def test_images_in_parallel_score_as_on_one_thread_to_the_last_bit(scorer_or_skip, make_pair, set_threads):
    set_threads(1)
    expected = scores(scorer_or_skip(["psnr", "lpips"]), make_pair, 16)
    set_threads(3)
    precision = torch.backends.mkldnn.matmul.fp32_precision
    assert scores(scorer_or_skip(["psnr", "lpips"]), make_pair, 16) == expected
    assert torch.backends.mkldnn.matmul.fp32_precision == precision


def test_beside_a_gpu_the_metrics_without_a_network_run_meanwhile(scorer_or_skip, make_pair, monkeypatch):
    scorer = scorer_or_skip(["psnr", "lpips", "hfen"])
    expected = scores(scorer, make_pair, 16)
    meeting = threading.Barrier(2, timeout=10)

    def meet_once(owner, name):
        inner, calls = getattr(owner, name), itertools.count()
        monkeypatch.setattr(owner, name, lambda *given: (next(calls) or meeting.wait(), inner(*given))[1])

    meet_once(pixels.PixelErrors, "measure_all")
    meet_once(perceptual.VggLpips, "measure_all")
    scorer.device = "cuda:0"  # its networks stay where they were loaded
    assert [each.values for each in scores(scorer, make_pair, 16)] == [
        pytest.approx(each.values, abs=1e-6) for each in expected
    ]


class Transfers(TorchDispatchMode):
    """Notes the copies that would make the processor wait for a GPU."""

    def __init__(self):
        super().__init__()
        self.blocking = []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **(keywords := keywords or {}))
        if operation is torch.ops.aten._to_copy.default and result.device != arguments[0].device:
            self.blocking += [] if keywords.get("non_blocking") else [result.shape]
        return result


@pytest.mark.parametrize("name", ["lpips-hole", "dists", "fd-dino", "is-tv", "miou"])
def test_a_network_queues_its_work_without_waiting_for_the_device(
    name, scorer_or_skip, make_pair, monkeypatch
):
    """PyTorch's meta device holds no values, so reading one back from it is an error."""
    scorer_or_skip([name])
    monkeypatch.setitem(network._BATCH_SIZES, "meta", 32)
    monkeypatch.setitem(dists._VALUES_AT_ONCE, "meta", 1 << 23)
    monkeypatch.setattr(network, "full_precision", lambda device: torch.no_grad())
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    family = resolve_name(METRICS[name].family)([name], "meta")
    image, restored, hole = make_pair(32, 32)
    with Transfers() as transfers:
        [(prepared, _)] = family.prepare_all([Original(image, None)])
        [pending] = family.measure_all([Output(prepared, restored, hole)])
    assert transfers.blocking == []
    with pytest.raises(NotImplementedError, match="meta tensor"):
        pending()


def test_results_that_are_read_last_are_the_same(scorer_or_skip, make_pair, monkeypatch):
    expected = scores(scorer := scorer_or_skip([*NAMES, "dists"]), make_pair, 16)
    features = scorer.prepare(image := make_pair(16, 16)[0], None).features
    monkeypatch.setattr(network.NetworkFamily, "_pending", lambda _, *call: partial(*call))
    assert_same(scores(scorer, make_pair, 16), expected)
    np.testing.assert_equal(scorer.prepare(image, None).features, features)


def test_the_device_is_asked_for_once_and_at_the_first_image(scorer_or_skip, make_pair):
    scorer_or_skip(["miou"])
    calls = []
    scorer = Scorer(["miou", "fd-dino"], lambda: calls.append(1) or "cpu", required=True)
    assert scorer.prepare_all([]) == scorer.measure_all([]) == calls == []
    image = make_pair(16, 16)[0]
    scorer.measure(scorer.prepare(image, None), image, None)
    assert calls == [1]


@needs_cuda
def test_cuda_gives_the_cpus_scores_though_the_caller_allows_tf32(scorer_or_skip, make_pair, monkeypatch):
    expected = scores(scorer_or_skip(names := [*NAMES, "dists"]), make_pair, 256)
    for operation in (torch.backends.cudnn.conv, torch.backends.cuda.matmul):
        monkeypatch.setattr(operation, "fp32_precision", "tf32")
    with torch.autocast("cuda"):
        assert_same(scores(Scorer(names, "cuda:0", required=True), make_pair, 256), expected)


@needs_cuda
def test_cuda_carries_on_when_a_batch_does_not_fit(scorer_or_skip, make_pair):
    scorer_or_skip(["lpips"])
    scorer = Scorer(["lpips"], "cuda:0", required=True)
    image, restored, _ = make_pair(256, 256)
    output = (scorer.prepare(image, None), restored, None)
    expected = scorer.measure(*output).values
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats(0)["num_ooms"]
    room = torch.cuda.memory_reserved(0) + 400e6  # the first layer of 32 images alone is 537 MB
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info(0)[1], 0)
    try:
        measured = scorer.measure_all([output] * 32)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, 0)
    assert torch.cuda.memory_stats(0)["num_ooms"] > failures
    assert [own.values for own in measured] == [pytest.approx(expected, abs=1e-6)] * 32
