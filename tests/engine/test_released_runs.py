"""A run as release 0.1.0 stored it, less its pictures and views."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import inkmend
from inkmend.cli.app import main
from inkmend.reports.results import Results

GATE = Path(__file__).parents[2] / ".ci" / "gate"
STORED = Path(__file__).with_name("released") / "run-1"


def test_it_opens_whole(tmp_path):
    assert main(["report", str(STORED), "--out", str(tmp_path / "report")]) == 0
    for file in ("scores.csv", "summary.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "report" / file), pd.read_csv(STORED / file))


def test_it_takes_another_method_and_keeps_its_rows(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    data = {"dataset": GATE / "paintings", "masks": GATE / "masks", "size": 160, "limit": 3}
    scores = inkmend.run("navier-stokes", metrics="psnr,ssim", out=folder, **data).scores
    assert set(scores.method) == {"telea", "navier-stokes"}
    kept = scores[scores.method == "telea"].value.tolist()
    assert kept == pytest.approx(Results.read(STORED).scores.value.tolist())
