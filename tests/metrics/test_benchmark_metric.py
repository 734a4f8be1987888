import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
from torchmetrics import MetricCollection

import inkmend
from inkmend.core.errors import BadInput
from inkmend.datasets.images import write_image
from inkmend.metrics.torchmetric import BenchmarkMetric

NAMES = ["psnr", "ssim-hole", "kd-dino", "miou"]


def batches(cases):
    original, restored, hole = (torch.from_numpy(np.stack(side)) for side in zip(*cases, strict=True))
    return restored.permute(0, 3, 1, 2), original.permute(0, 3, 1, 2), hole[:, None]


def test_a_loop_gets_the_values_of_a_run(make_pair, scorer_or_skip, tmp_path, no_views):
    scorer_or_skip(NAMES)
    cases = [make_pair(32, 32, seed) for seed in range(2)]
    for index, (image, restored, hole) in enumerate(cases):
        for folder, pixels in {"a": image, "b": restored, "m": hole.astype(np.uint8) * 255}.items():
            write_image(tmp_path / folder / f"{index}.png", pixels)
    folders = {"reference": tmp_path / "a", "masks": tmp_path / "m", "out": tmp_path / "run"}
    summary = inkmend.score(tmp_path / "b", metrics=NAMES, device="cpu", **folders).summary

    metric = copy.deepcopy(BenchmarkMetric(NAMES))
    for case in cases:
        restored, original, hole = batches([case])
        raw = torch.where(hole, (restored + 0.3) / 255, 7).requires_grad_()  # unrounded, and not composited
        metric.update(raw, original / 255, hole.float())
    values = {name: float(value) for name, value in metric.compute().items()}
    assert values == pytest.approx(dict(zip(summary.metric, summary.value, strict=True)), rel=1e-12)
    assert not metric.state_dict() and not list(metric.parameters())


def test_it_behaves_as_torchmetrics_own_do(make_pair, score):
    cases = [make_pair(16, 16, seed) for seed in range(3)]
    each = [score(["psnr", "l1"], *case) for case in cases]
    both = MetricCollection({name: BenchmarkMetric(name) for name in ("psnr", "l1")})
    assert (both["psnr"].higher_is_better, both["l1"].higher_is_better) == (True, False)
    both.update(*batches(cases[:2]))
    assert both(*batches(cases[2:])) == pytest.approx(each[2])
    assert both.compute() == pytest.approx({name: np.mean([of[name] for of in each]) for name in each[0]})
    both.reset()
    original = batches(cases)[1]
    assert both(original, original) == {"psnr": 100, "l1": 0}
    both.update(*batches(cases[:1]))
    assert both.compute()["psnr"] == pytest.approx((3 * 100 + each[0]["psnr"]) / 4)


def test_casting_the_model_that_holds_it_leaves_its_scores(make_pair):
    model = torch.nn.ModuleList([metric := BenchmarkMetric("ssim"), cast := BenchmarkMetric("ssim")])
    for each in model:
        each.update(*batches([make_pair(16, 16)]))
    cast.to(torch.float16)
    assert cast.compute() == metric.compute()


TWO_PROCESSES = """
import os, sys, torch
from inkmend.metrics.torchmetric import BenchmarkMetric
metric = BenchmarkMetric("l1")
rank = 1 if os.fork() else 0  # a second import would double the test's time
torch.distributed.init_process_group("gloo", init_method=sys.argv[1], rank=rank, world_size=2)
values = []
for counts in ([1, 0], [0, 2], [1, 3]):
    metric.reset()
    for _ in range(counts[rank]):
        metric.update(torch.full((1, 3, 4, 4), 0.2 + 0.4 * rank), torch.zeros(1, 3, 4, 4))
    values.append(round(float(metric.compute()), 6))
torch.distributed.destroy_process_group()
os.write(1, f"{values};".encode())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and names Linux's loopback interface")
def test_processes_agree_though_one_has_no_batch(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    command = [sys.executable, "-c", TWO_PROCESSES, (tmp_path / "meeting").as_uri()]
    assert subprocess.check_output(command, text=True, timeout=300) == "[0.2, 0.6, 0.5];" * 2


def test_an_output_that_overshoots_a_little_is_clipped_and_one_on_another_range_is_refused(make_pair):
    restored, original, hole = batches([make_pair(32, 32)])
    restored, original = restored / 255 * 1.3 - 0.15, original / 255
    restored[0, 0, 0, -1] = 9
    assert restored[hole.expand_as(restored)].min() < -0.1
    metric = BenchmarkMetric("psnr")
    assert metric(restored, original, hole) == metric(restored.clamp(0, 1), original, hole)
    for other in (2 * original - 1, 255 * original, (original - 0.45) / 0.225):
        with pytest.raises(BadInput, match=r"restored runs from .* scale it to 0\.\.1"):
            metric.update(other, original, hole)


GREY = torch.full((1, 3, 16, 16), 0.5)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("psnr", (GREY, -GREY), "give floats on 0..1"),
        ("psnr", (GREY, GREY * 255), "give floats on 0..1"),
        ("psnr", (GREY, GREY.byte()), "floats or uint8 for both"),
        ("psnr", (GREY[0], GREY[0]), "N x 3 x H x W"),
        ("psnr", (GREY, GREY, GREY[:, :1]), "other than 0 and 1"),
        ("psnr", (GREY, GREY, GREY > 0), "hole is"),
        ("psnr-hole", (GREY, GREY), "needs the hole"),
        ("flops", (), "while a method runs"),
    ],
)
def test_what_would_get_a_wrong_score_is_refused(name, arguments, words):
    with pytest.raises(BadInput, match=words):
        BenchmarkMetric(name).update(*arguments)
