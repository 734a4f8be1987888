"""The rows that come with paintings-200: still true, and joined by a user's method."""

import runpy
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from skimage.metrics import peak_signal_noise_ratio

import inkmend
from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.core.system.devices import Machine
from inkmend.datasets.images import read_image
from inkmend.engine.cases import DamagedDataset, load_cases
from inkmend.engine.methods import MethodSettings, build_methods
from inkmend.engine.options import DataOptions
from inkmend.methods.guidance.config import DEFAULT_GUIDANCE
from inkmend.methods.specs import parse_spec, parse_specs
from inkmend.metrics.scorer import Comparison, Scorer
from inkmend.runs.results import Results
from inkmend.suite.catalog import METRICS, SUITES

SUITE = "paintings-200"
STALE = "is stale; run it again and store it with recipes/suite/freeze.py"


@pytest.fixture(scope="module")
def shipped():
    return Results.read(SUITES[SUITE].rows)


@pytest.fixture(scope="module")
def files(shared, tmp_path_factory):
    home = tmp_path_factory.mktemp("suite")
    (home / SUITE).symlink_to(shared / "data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INKMEND_DATA", str(home))
        patch.setattr("pooch.os_cache", lambda name: home / "cache")
        yield


def scores_of(results, method, case):
    key = ["method", "track", "mask_kind", "mask_ratio", "image"]
    rows = results.scores[(results.scores[key] == [*method.key, *case]).all(axis=1)]
    return dict(zip(rows.metric, rows.value, strict=True))


def test_every_method_has_a_row_of_its_present_weights_and_of_the_present_metrics(shipped):
    names = {method.name for method in shipped.record.methods}
    assert names >= {spec.name for spec in parse_specs(["all"])}
    for method in shipped.record.methods:
        assert parse_spec(method.name).weights_hash() == method.weights_sha256, f"{method.name} {STALE}"
        assert method.shipped and not method.seen_in_training
    for info in Scorer(METRICS, "cpu", required=True).describe(METRICS, 200):
        stored = shipped.record.metrics[info.name]
        assert (stored.version, stored.definition) == (info.version, info.definition), f"{info.name} {STALE}"
    assert "latency" not in shipped.record.metrics
    assert (shipped.summary.n == 200).all()


@pytest.mark.usefixtures("files")
def test_every_row_is_what_its_method_gives_today(shipped):
    cases = load_cases(DamagedDataset(DataOptions(suite=SUITE)), "met_80")
    scorer = Scorer(["psnr", "ssim", "hfen"], "cpu", required=True)
    for number, method in enumerate(shipped.record.methods):
        case = cases[number % len(cases)]
        settings = MethodSettings([method.track], DEFAULT_GUIDANCE, 0, 1, Path.cwd())
        [running] = build_methods([parse_spec(method.name)], Machine("cpu"), settings, ExitStack())
        [output] = running.outputs([case])
        [(_, [now])] = scorer.compare([Comparison(case.painting.image, None, [(output.image, case.hole)])])
        stored = scores_of(shipped, method, case.name)
        assert now.values == pytest.approx({key: stored[key] for key in now.values}, rel=1e-3), method.name


@pytest.fixture(scope="module")
def joined(files, tmp_path_factory):
    def grey(image, hole):
        return image

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inkmend.reports.publish.publish", lambda *_: None)
        options = {"metrics": "psnr,latency", "pictures": "", "out": tmp_path_factory.mktemp("joined")}
        return inkmend.run([{"Ours": grey}], suite=SUITE, offline=True, **options)


def test_a_method_joins_the_rows_of_its_track(joined, shipped):
    summary = inkmend.load(joined.folder).summary.dropna(subset="value")
    theirs = summary.query("method != 'Ours'").reset_index(drop=True)
    expected = shipped.summary.query("track == 'inpaint' and metric == 'psnr'").reset_index(drop=True)
    pd.testing.assert_frame_equal(theirs, expected)
    assert set(summary.query("method == 'Ours'").metric) == {"psnr", "latency"}


def test_a_shipped_rows_picture_is_made_when_it_is_wanted(joined, tmp_path):
    pictures = joined.select("telea").pictures("met_80")
    telea = next(method for method in joined.record.methods if method.name == "telea")
    psnr = peak_signal_noise_ratio(pictures.original, pictures.restored["telea"])
    assert psnr == pytest.approx(scores_of(joined, telea, pictures.case)["psnr"])
    figure = tmp_path / "figure.png"
    assert main(["figure", str(joined.folder), "--methods", "Ours,smooth-fill", "--out", str(figure)]) == 0
    assert np.ptp(read_image(figure)) > 0


def test_a_suite_takes_no_other_data():
    with pytest.raises(BadInput, match="leave out --limit"):
        inkmend.run("telea", suite=SUITE, limit=3)
    with pytest.raises(BadInput, match="Did you mean 'paintings-200'"):
        inkmend.run("telea", suite="painting-200")


def test_the_manual_shows_the_shipped_rows():
    root = Path(__file__).parents[2]
    tables = runpy.run_path(str(root / "recipes/suite/table.py"))["tables"]()
    assert tables in (root / "docs/results/leaderboard.md").read_text(encoding="utf-8")
