"""A run as release 0.1.0 stored it, less its pictures and views."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import inkmend
from inkmend.cli.app import main
from inkmend.runs.record import RunRecord
from inkmend.runs.results import Results

GATE = Path(__file__).parents[2] / ".ci" / "gate"
STORED = Path(__file__).with_name("released") / "run-1"


def test_it_opens_whole(tmp_path):
    assert main(["report", str(STORED), "--out", str(tmp_path / "report")]) == 0
    for file in ("scores.csv", "summary.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "report" / file), pd.read_csv(STORED / file))


def test_its_protocol_has_the_hash_that_was_stored():
    record = Results.read(STORED).record
    assert record.protocol.digest() == record.protocol_hash


def test_its_metrics_get_the_properties_that_it_did_not_store():
    fields = json.loads((STORED / "run.json").read_text(encoding="utf-8"))
    fields["metrics"] |= dict.fromkeys(["fid", "is", "latency"], fields["metrics"]["ssim"])
    psnr, fid, score, latency = map(RunRecord(**fields).metrics.get, ["psnr", "fid", "is", "latency"])
    assert (psnr.unit, psnr.tolerance, psnr.interval) == ("dB", 0.02, "mean")
    assert (fid.bounds, fid.needs_equal_n, fid.interval) == ((0, None), True, "jackknife")
    assert (score.interval, latency.interval) == ("none", "median")


@pytest.mark.usefixtures("no_views")
def test_it_takes_another_method_and_keeps_its_rows(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    data = {"dataset": GATE / "paintings", "masks": GATE / "masks", "size": 160, "limit": 3}
    scores = inkmend.run("navier-stokes", metrics="psnr,ssim", out=folder, **data).scores
    assert set(scores.method) == {"telea", "navier-stokes"}
    kept = scores[scores.method == "telea"].value.tolist()
    assert kept == pytest.approx(Results.read(STORED).scores.value.tolist())
    again = inkmend.run("telea", metrics="psnr,ssim", out=folder, **data).scores
    assert again[again.method == "telea"].value.tolist() == pytest.approx(kept)
