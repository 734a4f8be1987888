import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from skimage.metrics import peak_signal_noise_ratio

from inkmend.core.errors import BadInput
from inkmend.core.outputs import claimed
from inkmend.core.system.latency import usage_of
from inkmend.datasets.images import read_image, write_image
from inkmend.masks.kinds import generate
from inkmend.masks.ratio import RatioBin
from inkmend.runs.results import Results

pytestmark = pytest.mark.usefixtures("no_views")


def values(results, method, metric="psnr"):
    rows = results.scores.query("method == @method and metric == @metric")
    return dict(zip(rows.image, rows.value, strict=True))


def black(image, hole):
    return np.zeros_like(image)


def test_scores_equal_a_script_that_a_user_would_write(run, paintings):
    results, expected = run(masks="crack"), {}
    for name in results.cases.image:
        image = read_image(paintings / f"{name}.png")
        hole = generate("crack", RatioBin(20, 30), (64, 64), 0, name)
        damaged = np.where(hole[..., None], np.uint8(128), image)
        expected[name] = peak_signal_noise_ratio(
            image, cv2.inpaint(damaged, hole.astype(np.uint8), 3, cv2.INPAINT_TELEA)
        )
    assert values(results, "telea") == pytest.approx(expected)
    assert results.summary.query("metric == 'psnr'").value.item() == pytest.approx(
        np.mean([*expected.values()])
    )


def test_the_folder_has_the_documented_columns_and_reads_back_whole(run):
    results = run(mask_ratio="10-20,30-40", masks="box,stroke")
    headers = {
        name: (results.folder / f"{name}.csv").read_text("utf-8").split("\n")[0]
        for name in ("summary", "scores")
    }
    assert headers == {
        "summary": "method,track,mask_kind,mask_ratio,metric,value,ci_low,ci_high,n",
        "scores": "method,track,mask_kind,mask_ratio,image,hole_fraction,metric,value",
    }
    assert (len(results.summary), len(results.scores)) == (8, 32)
    again = Results.read(results.folder)
    assert again.record == results.record
    pd.testing.assert_frame_equal(again.scores, results.scores)


def test_a_method_sees_nothing_under_the_hole_and_cannot_spoil_the_rest(run):
    seen = []

    def spy(image, hole):
        seen.append((np.unique(image[hole]).tolist(), image.base))
        return np.zeros_like(image)

    def black_hole(image, hole):
        return image * ~hole[..., None]

    results = run([spy, black_hole])
    assert all(under == [128] and base is None for under, base in seen)
    assert values(results, "spy") == values(results, "black_hole")


def test_scores_do_not_depend_on_batching_limit_or_company(run, tmp_path):
    whole = values(run(), "telea")
    part = values(run([black, "telea"], batch_size=2, limit=3, out=tmp_path / "other"), "telea")
    assert len(part) == 3
    assert part.items() <= whole.items()


def raises(image, hole):
    raise ValueError("two\nlines")


def overwrites(image, hole):
    image[hole] = 0
    return image


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (raises, "raised ValueError: two lines"),
        (overwrites, "wrote into its input"),
        (lambda image, hole: np.full(image.shape, np.nan), "NaN"),
        (lambda image, hole: image[1:], r"shape (63, 64, 3)"),
        (lambda image, hole: image / 255, "levels on 0..255"),
        (lambda image, hole: image * 2.0, "levels on 0..255"),
        (lambda image, hole: None, "NoneType"),
    ],
)
def test_a_broken_method_is_named_and_the_others_stand(run, tmp_path, function, reason):
    results = run([function, "telea"])
    [failed] = results.failures
    assert failed.failure.startswith("on 1 it ")
    assert reason in failed.failure
    assert results.summary.query("method == @failed.name").value.isna().all()
    assert values(results, "telea") == values(run(out=tmp_path / "alone"), "telea")


def test_a_late_failure_leaves_no_mean_over_fewer_images(run, pictures):
    def fussy(image, hole):
        if np.array_equal(image[~hole], pictures[2][~hole]):
            raise RuntimeError("not this one")
        return image

    results = run([fussy])
    assert "on NA it raised" in results.failures[0].failure
    assert results.scores.empty
    assert results.summary.value.isna().all()


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"seed": 1}, "seed"),
        ({"mask_ratio": "30-40"}, "damage"),
        ({"limit": 2}, "images"),
        ({"metrics": "l1"}, "metrics"),
    ],
)
def test_a_run_is_never_overwritten_by_a_different_one(run, change, difference):
    folder = run().folder
    before = {path: path.read_bytes() for path in folder.glob("*.csv")}
    with pytest.raises(BadInput, match=f"different run.*{difference}"):
        run(**change)
    assert {path: path.read_bytes() for path in before} == before


def test_other_files_and_other_processes_are_left_alone(run, paintings, tmp_path):
    with pytest.raises(BadInput, match="holds other files"):
        run(out=paintings)
    with claimed(tmp_path / "run", "run.json"), pytest.raises(BadInput, match="another process"):
        run()


def test_adding_a_method_keeps_the_earlier_ones(run):
    first = run()
    second = run([black])
    assert [method.name for method in second.record.methods] == ["telea", "black"]
    assert values(second, "telea") == values(first, "telea")


def test_a_cut_off_image_is_named_before_any_work(run, paintings, tmp_path):
    (paintings / "10.png").write_bytes((paintings / "10.png").read_bytes()[:3000])
    with pytest.raises(BadInput, match=r"10\.png"):
        run([raises])
    assert not (tmp_path / "run").exists()


def test_native_size_takes_paintings_of_any_shape(run, paintings, pictures):
    write_image(paintings / "odd.png", pictures[0][:37, :53])
    assert len(values(run(size="native", batch_size=4), "telea")) == 5


def test_latency_is_the_time_of_the_call_without_the_warm_up(run, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def slow_at_first(image, hole):
        clock[0] += 0.02 if clock[0] else 5
        return image

    results = run([slow_at_first], metrics="latency")
    assert list(values(results, "slow_at_first", "latency").values()) == pytest.approx([20] * 4)
    assert "thread" in results.record.methods[0].device


def test_peak_memory_sees_what_a_call_has_freed_again():
    def call():
        held = np.ones(100_000_000, np.uint8)
        time.sleep(0.2)
        return held.sum()

    assert usage_of(call)[1].peak_memory_mb == pytest.approx(100, abs=15)


@pytest.fixture
def no_style(monkeypatch):
    """ResNet-50 is slow to load, and has tests of its own."""
    monkeypatch.setattr("inkmend.methods.guidance.guide.resnet50", lambda device: None)
    monkeypatch.setattr("inkmend.methods.guidance.guide.style_features", lambda batch: batch[:, 0, 0])


@pytest.mark.usefixtures("no_style")
def test_each_track_hands_over_what_it_should(run):
    class Spy:
        tracks = ("inpaint", "guided", "synthesis")

        def __init__(self):
            self.seen = set()

        def restore(self, problems):
            self.seen |= {(bool(each.hole.all()), each.guidance is not None) for each in problems}
            return [each.damaged for each in problems]

    spy = Spy()
    results = run([spy, "telea"], track="guided,synthesis", limit=2)
    assert spy.seen == {(False, True), (True, True)}
    assert [method.key for method in results.record.methods] == [
        ("Spy", "guided"),
        ("Spy", "synthesis"),
        ("telea", "inpaint"),
    ]
    with pytest.raises(BadInput, match="telea has no synthesis track"):
        run(track="synthesis")


def test_a_package_can_register_a_method(run, tmp_path, monkeypatch):
    from inkmend.methods.registry import entries

    info = tmp_path / "site" / "ours-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: ours\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[inkmend.methods]\nour-fill = our_module:fill\n")
    (info.parent / "our_module.py").write_text("def fill(image, hole):\n    return image * 0\n")
    monkeypatch.syspath_prepend(info.parent)
    entries.cache_clear()
    try:
        results = run(["OurFill", black])
    finally:
        entries.cache_clear()
    assert values(results, "our-fill") == values(results, "black")


def test_a_default_metric_without_weights_is_empty_and_a_named_one_is_an_error(run, monkeypatch, tmp_path):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "empty")
    monkeypatch.delenv("INKMEND_WEIGHTS", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("inkmend.engine.run.DEFAULT_METRICS", ("psnr", "fid"))
    results = run(metrics=None, offline=True)
    assert results.summary.set_index("metric").value.isna().to_dict() == {
        "psnr": False,
        "fid": True,
        "fid-tv": True,
    }
    assert (
        "INKMEND_WEIGHTS"
        in json.loads((results.folder / "run.json").read_text())["metrics"]["fid"]["unavailable"]
    )
    with pytest.raises(BadInput, match="cannot compute fid"):
        run(metrics="fid", offline=True, out=tmp_path / "named")


def test_a_failed_method_that_is_no_longer_named_is_forgotten(run):
    assert run([raises, "telea"]).failures
    assert [method.name for method in run().record.methods] == ["telea"]


@pytest.mark.parametrize(("size", "largest"), [(64, 4), ("native", 2)])
def test_the_recorded_batch_is_one_that_was_run(run, paintings, pictures, size, largest):
    write_image(paintings / "NA.png", np.hstack(pictures[:2]))
    assert run(size=size, batch_size=32).record.methods[0].batch_size == largest


@pytest.mark.parametrize(
    ("where", "track", "task"),
    [
        ("inkmend.metrics.scorer.Scorer.measure_all", "inpaint", "computing the metrics"),
        ("inkmend.methods.guidance.guide.Guide.read", "guided", "reading the maps of 1"),
    ],
)
@pytest.mark.usefixtures("no_style")
def test_a_gpu_too_small_for_metrics_or_guidance_gets_one_line(run, monkeypatch, where, track, task):
    import torch

    class Guided:
        tracks = (track,)

        def restore(self, problems):
            return [each.damaged for each in problems]

    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(where, exhausted)
    with pytest.raises(BadInput, match=f"out of memory while {task}; lower --size"):
        run([Guided], track=track)


def test_a_method_on_another_card_or_library_is_recorded_there(run, monkeypatch):
    import torch

    peaks, waited = [5e6, 5e6], set()
    for name, stand_in in {
        "is_initialized": lambda: True,
        "device_count": lambda: 3,
        "memory_reserved": lambda card: card < 2,
        "memory_allocated": lambda card: 5e6,
        "max_memory_allocated": peaks.__getitem__,
        "reset_peak_memory_stats": lambda card: peaks.__setitem__(card, 5e6),
        "get_device_name": "card {}".format,
        "synchronize": waited.add,
        **dict.fromkeys(("get_rng_state_all", "set_rng_state_all", "manual_seed_all"), lambda *_: None),
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)

    def second_card(image, hole):
        torch.backends.cudnn.benchmark, peaks[1] = True, 12e6
        return image

    def onnx(image, hole):
        return image

    onnx.device_name = "NVIDIA L4"
    on_card, declared, telea = run([second_card, onnx, "telea"]).record.methods
    assert (on_card.device, on_card.peak_memory_mb, waited) == ("card 1", 7, {0, 1})
    assert on_card.precision == "convolutions in TF32, matrix products in float32, cudnn.benchmark on"
    assert (declared.device, declared.peak_memory_mb) == ("NVIDIA L4", None)
    assert "thread" in telea.device


def test_the_callers_state_reaches_only_its_own_method_and_is_left_as_found(run, tmp_path, monkeypatch):
    import torch

    def state():
        switches = torch.get_default_dtype(), torch.is_grad_enabled(), torch.get_num_threads()
        precision = torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32
        return *switches, *precision, torch.backends.cudnn.benchmark, Path.cwd()

    def draws():
        return random.random(), np.random.rand(), torch.rand(1).item()  # noqa: NPY002

    seen = {}

    def meddler(image, hole):
        draws()
        torch.set_default_dtype(torch.float16), torch.set_grad_enabled(True), torch.set_num_threads(3)
        torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
        torch.set_float32_matmul_precision("high"), os.chdir(tmp_path.parent)
        return image

    def rival(image, hole):
        seen["rival"] = state()
        return image

    def built_in(image, hole):
        seen["built-in"] = torch.get_default_dtype()
        return image

    monkeypatch.setattr("inkmend.baselines.classical.telea", built_in)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad():
            random.seed(1), np.random.seed(1), torch.manual_seed(1)  # noqa: NPY002
            before, expected = state(), draws()
            random.seed(1), np.random.seed(1), torch.manual_seed(1)  # noqa: NPY002
            assert not run([meddler, rival, "telea"]).failures
            assert (state(), draws()) == (before, expected)
    finally:
        torch.set_default_dtype(torch.float32)
    assert seen == {"rival": before, "built-in": torch.float32}


def test_the_first_call_of_a_process_draws_no_random_number(tmp_path):
    script = (
        "import random, inkmend; random.seed(1); before = random.getstate()\n"
        "try: inkmend.run('telea', dataset='nowhere')\n"
        "except Exception: assert random.getstate() == before"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
