"""The stains track, from the command to the tables."""

import numpy as np
import pandas as pd
import pytest
from skimage.metrics import peak_signal_noise_ratio

import inkmend
from inkmend.baselines.classical import telea
from inkmend.cli.app import main
from inkmend.core.errors import BadInput, NotComparable
from inkmend.datasets.images import read_image, read_mask, write_image
from inkmend.engine.options import RunOptions
from inkmend.methods.interface import Guidance, erase
from inkmend.methods.specs import parse_specs
from inkmend.reports.html.page import page
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.reports.templating import uri
from inkmend.runs.merging import merge

pytestmark = pytest.mark.usefixtures("no_views")


def keep(image, region):
    return image.copy()


class Watcher:
    def __init__(self, *tracks):
        self.problems, self.tracks, self.__name__ = [], tracks, tracks[0]

    def restore(self, problems):
        self.problems += problems
        return [problem.damaged for problem in problems]


def picture(results, what, image="1", kind="mixed"):
    return read_image(results.picture_file((kind, "20-30", image), what))


def psnr(results):
    return results.scores.query("metric == 'psnr'").pivot_table("value", ["mask_kind", "image"], "method")


def test_each_row_is_what_its_name_says(run, pictures, real_stains):
    results = run(
        [keep, "telea", "wiener"], track="stains", masks=["foxing", real_stains], metrics="psnr,latency"
    )
    scores = psnr(results)
    assert set(scores) == {"(untouched)", "keep", "telea (repainting)", "wiener"}
    assert scores["keep"].equals(scores["(untouched)"]) and (scores["wiener"] > scores["keep"]).all()
    for kind in ("foxing", "blots"):
        stained, region = (
            picture(results, "stained", kind=kind),
            picture(results, "hole", kind=kind)[..., 0] > 0,
        )
        np.testing.assert_array_equal(stained[~region], pictures[0][~region])
        expected = [
            peak_signal_noise_ratio(pictures[0], each)
            for each in (stained, telea(erase(pictures[0], region), region))
        ]
        assert scores.loc[(kind, "1"), ["(untouched)", "telea (repainting)"]].tolist() == pytest.approx(
            expected
        )
    assert "(untouched)" not in set(results.scores.query("metric == 'latency'").method)
    text = results.table().markdown()
    assert "given the stained picture and the region" in text and "given the region erased" in text


def test_no_method_and_no_map_is_given_anything_of_the_original(run, paintings, pictures, monkeypatch):
    class Guide:
        def __init__(self, device, config):
            self.device = device

        def read(self, image, labels):
            assert labels is None
            return Guidance(image[..., 0], image[..., 1] / 255, np.zeros(1))

    monkeypatch.setattr("inkmend.methods.guidance.guide.Guide", Guide)
    write_image(paintings.parent / "set/images/1.png", pictures[0])
    write_image(paintings.parent / "set/labels/1.png", np.ones((64, 64), np.uint8))
    watchers = Watcher("stains", "inpaint"), Watcher("inpaint"), Watcher("guided", "inpaint")
    results = run(watchers, track="stains", masks="tide,mould", dataset=paintings.parent / "set")
    assert results.record.protocol.labels_sha256
    assert {"inpaint (repainting)", "guided (guided repainting)"} < set(results.scores.method)
    for place, kind in ((-2, "tide"), (-1, "mould")):
        stained = picture(results, "stained", kind=kind)
        cleaning, blind, guided = (watcher.problems[place] for watcher in watchers)
        np.testing.assert_array_equal(cleaning.damaged, stained)
        assert cleaning.guidance is blind.guidance is None and cleaning.damaged.base is None
        assert (blind.damaged[blind.hole] == 128).all() and (guided.damaged[guided.hole] == 128).all()
        np.testing.assert_array_equal(guided.guidance.semantic, stained[..., 0])


def test_figures_and_the_page_show_the_stained_picture_as_the_input(run):
    results = run("telea", track="stains", limit=1)
    shown = results.select("telea").pictures(results.cases.image[0])
    np.testing.assert_array_equal(shown.damaged, shown.read("stained"))
    assert uri("image/png", shown.file("stained").read_bytes()) in page(results, leaderboards_of(results), [])


def test_a_run_is_repeated_from_its_file_and_gated(run, real_stains, tmp_path):
    first = run("telea,wiener", track="stains", masks=["tide", real_stains])
    assert main(["run", "--config", str(first.folder / "run.toml"), "--out", str(tmp_path / "again")]) == 0
    pd.testing.assert_frame_equal(inkmend.load(tmp_path / "again").scores, first.scores)
    baseline = ["--baseline", str(tmp_path / "baseline.toml")]
    assert main(["check", str(first.folder), *baseline, "--update"]) == 0
    assert main(["check", str(tmp_path / "again"), *baseline]) == 0
    holes = run(out=tmp_path / "holes")
    assert main(["check", str(holes.folder), *baseline]) == 3
    with pytest.raises(NotComparable, match="the first is of stains, and the second of holes"):
        merge([first, holes])


def test_results_made_elsewhere_get_the_scores_of_a_run(run, paintings, tmp_path):
    from inkmend.baselines.wiener import clean

    export = tmp_path / "export"
    command = [
        "export",
        "--track",
        "stains",
        "--dataset",
        str(paintings),
        "--size",
        "64",
        "--out",
        str(export),
    ]
    assert main(command) == 0
    for file in (export / "damaged").rglob("*.png"):
        name = file.relative_to(export / "damaged")
        write_image(tmp_path / "mine" / name, clean(read_image(file), read_mask(export / "masks" / name)))
    options = {"reference": export / "reference", "metrics": "psnr,l1", "out": tmp_path / "scored"}
    scored = inkmend.score(tmp_path / "mine", **options)
    assert not scored.record.methods[-1].remarks
    scores = psnr(merge([run("wiener", track="stains"), scored]))
    assert set(scores) == {"(untouched)", "mine", "wiener"} and scores["mine"].equals(scores["wiener"])

    with pytest.raises(BadInput, match="from an export of stains"):
        inkmend.score(tmp_path / "mine", **options, track="inpaint")
    with pytest.raises(BadInput, match="needs the stained pictures"):
        inkmend.score(tmp_path / "mine", **options | {"reference": paintings}, track="stains")
    write_image(export / "damaged/1.png", read_image(export / "reference/1.png"))
    with pytest.raises(BadInput, match="stains are not those"):
        inkmend.score(tmp_path / "mine", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": "stains,inpaint"}, "a run of its own"),
        ({"suite": "paintings-200"}, "no stains track"),
        ({"real_damage": True}, "leave out --real-damage"),
        ({"hole_colour": "black"}, "leave out --hole-colour"),
    ],
)
def test_what_the_track_does_not_take(options, message):
    with pytest.raises(BadInput, match=message):
        RunOptions.checked({"methods": "wiener", "track": "stains"} | options)


def test_methods_that_clean_stay_out_of_the_other_tracks(run):
    holes, stains = ({spec.name for spec in parse_specs(["all"], each)} for each in (False, True))
    assert stains - holes == {"cleaner", "wiener"}
    with pytest.raises(BadInput, match="wiener has no inpaint track, only: stains"):
        run("wiener")
