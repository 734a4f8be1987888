import dataclasses
import shutil

import pandas as pd
import pytest

from inkmend.cli.app import main
from inkmend.core.errors import BadInput, NotComparable
from inkmend.reports.leaderboard import leaderboards_of
from inkmend.reports.publish import report
from inkmend.reports.tables.terminal import render
from inkmend.runs import gallery
from inkmend.runs.merging import merge, store
from inkmend.runs.results import Results, picture_path

MINE = [("mine", 2, {"device": None})]


def with_metric(run, name, **fields):
    metrics = run.record.metrics | {name: run.record.metrics[name].model_copy(update=fields)}
    return dataclasses.replace(run, record=run.record.model_copy(update={"metrics": metrics}))


def test_merging_by_content_equals_one_run(make_run, tmp_path):
    options = {"metrics": ["psnr", "fid"], "images": 24, "holes": "same", "side": 8}
    ours = make_run(tmp_path / "ours", **options)
    theirs = make_run(
        tmp_path / "theirs",
        MINE,
        cells=[("masks", "all")],
        name=lambda i: f"p{23 - i:02d}",
        dataset="reference",
        size="native",
        **options,
    )
    together = make_run(tmp_path / "together", [("good", 1), ("poor", 0), *MINE], **options)
    store(merge([theirs, ours], tmp_path / "out"))
    merged = Results.read(tmp_path / "out")
    pd.testing.assert_frame_equal(merged.summary, together.summary)
    assert merged.record.protocol == ours.record.protocol
    mine = merged.record.methods[-1]
    copied = picture_path(merged.folder, "box", "20-30", "p03", mine)
    assert copied.read_bytes() == picture_path(theirs.folder, "masks", "all", "p20", mine).read_bytes()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"images": 11}, "number of images is 12 in the first and 11 in the second"),
        ({"images": [*range(11), 99]}, "1 of 12 have other pixels, such as 'p99'"),
        ({"images": range(50, 62), "size": 512}, "size 256 and the second at size 512"),
        ({"holes": "other", "seed": 1}, r"masks for box 20-30 differ on 12 of 12 .*seeds 0 and 1"),
        ({"cells": [("box", "30-40")]}, r"masks differ \(box 20-30 against box 30-40\)"),
        ({"group": lambda i: str(i // 2)}, "12 and 6 groups"),
        ({"labels_sha256": "f" * 64}, "label maps differ"),
    ],
)
def test_differences_are_named(make_run, tmp_path, change, named):
    ours = make_run(tmp_path / "a", metrics=["psnr", "miou"])
    theirs = make_run(tmp_path / "b", MINE, ["psnr", "miou"], **change)
    with pytest.raises(NotComparable, match=named):
        merge([ours, theirs])


@pytest.mark.parametrize("track", ["guided", "synthesis"])
def test_methods_given_different_label_maps_are_not_merged(make_run, tmp_path, track):
    runs = [make_run(tmp_path / "unguided", metrics=["psnr"])]
    for name in "ab":
        runs.append(make_run(tmp_path / name, [(name, 1, {"track": track})], ["psnr"], labels_sha256=name))
    with pytest.raises(NotComparable, match="label maps differ"):
        merge(runs)
    assert merge(runs[:2]).record.protocol.labels_sha256 == "a"


@pytest.mark.parametrize("change", [{"version": 99}, {"definition": "another"}])
def test_another_definition_is_refused(make_run, tmp_path, change):
    theirs = with_metric(make_run(tmp_path / "b", MINE), "psnr", **change)
    with pytest.raises(NotComparable, match="metric psnr"):
        merge([make_run(tmp_path / "a"), theirs])


def test_other_metrics_tracks_and_cells_are_welcome(make_run, tmp_path):
    runs = [
        make_run(tmp_path / "a", side=8),
        make_run(tmp_path / "b", [("good", 1)], cells=[("crack", "30-40")], side=8),
        make_run(tmp_path / "c", [("led", 9, {"track": "guided"})], ["psnr", "miou"], labels_sha256="f" * 64),
    ]
    merged = store(merge(runs, tmp_path / "out"))
    assert len(merged.summary) == 3 * 2 * 4
    assert (merged.summary.n > 0).sum() == 6 + 3 + 2
    assert merged.record.protocol.labels_sha256 == "f" * 64
    assert render(merged).count("Damage:") == 3
    assert all(picture_path(merged.folder, *c, "original").is_file() for c in gallery.sample(merged.cases))


def names(run):
    return [method.name for method in run.record.methods]


def test_a_name_with_other_outputs_on_the_same_masks_stays_two_methods(make_run, tmp_path, capsys):
    first, again = make_run(tmp_path / "v1"), make_run(tmp_path / "copy")
    changed = make_run(tmp_path / "v2", [("good", 3, {"fingerprint": "new"})])
    assert merge([first, again, changed]).scores.method.value_counts().to_dict() == dict.fromkeys(
        ["good [v1]", "poor", "good [v2]"], 36
    )
    assert "'good [v1]' and 'good [v2]'" in capsys.readouterr().err


@pytest.fixture
def ours_on(make_run, tmp_path):
    """A user's method on one kind of mask. Its fingerprint is of its outputs, and so is the run's own."""

    def run(folder, kind, gain=1, **facts):
        facts = {"fingerprint": folder, "file": "net.py", "weights_sha256": "w"} | facts
        return make_run(tmp_path / folder, [("Ours", gain, facts)], cells=[(kind, "all")], side=8)

    return run


def test_one_method_on_several_mask_sources_is_one_row(ours_on, tmp_path, capsys):
    boxes, cracks = ours_on("a", "box"), ours_on("b", "crack", remarks=["Its edges are soft."])
    merged = store(merge([boxes, cracks], tmp_path / "out"))
    assert "taken to be one method" in capsys.readouterr().err
    assert merged.summary.value.tolist() == [*boxes.summary.value, *cracks.summary.value]
    assert merged.record.methods[0].remarks == ("Its edges are soft.",)
    assert len(list(merged.folder.glob("pictures/*/Ours*.png"))) == 24
    assert names(merged) == names(merge([merged, cracks, boxes])) == ["Ours"]


@pytest.mark.parametrize(
    "other", [{"weights_sha256": "v"}, {"file": "new.py"}, {"stands_for": "net.py:N+k=3"}]
)
def test_methods_that_are_known_to_differ_stay_apart_on_other_masks(ours_on, other):
    assert names(merge([ours_on("a", "box"), ours_on("b", "crack", **other)])) == ["Ours [a]", "Ours [b]"]


def test_a_method_of_another_release_or_of_two_versions_is_not_guessed_at(ours_on):
    old, new = ours_on("old", "box", file=None), ours_on("new", "crack", file=None)
    new = dataclasses.replace(new, record=new.record.model_copy(update={"versions": {"inkmend": "1"}}))
    assert len(names(merge([old, new]))) == 2
    assert len(names(merge([ours_on("a", "box"), ours_on("b", "crack", 3), ours_on("c", "box", 3)]))) == 3


def test_latency_from_other_hardware_is_neither_ranked_nor_mixed(make_run, tmp_path, capsys):
    methods = [("good", 1, {"device": "GPU"}), ("fast", 9, {"device": "GPU"})]
    other = make_run(tmp_path / "b", methods, cells=[("box", "20-30"), ("box", "30-40")])
    merged = merge([make_run(tmp_path / "a"), other])
    assert set(merged.scores.query("metric == 'latency' and method == 'good'").mask_ratio) == {"20-30"}
    assert "left out" in capsys.readouterr().err
    assert "not ranked where the methods were timed on different hardware" in render(merged)


def test_latencies_of_different_runs_are_ranked_only_where_each_timed_all(make_run, tmp_path):
    def ranked(*runs):
        return [bool(each.rankings["latency"].marks) for each in leaderboards_of(merge(runs))]

    boxes, cracks = make_run(tmp_path / "a"), make_run(tmp_path / "b", cells=[("crack", "20-30")])
    assert ranked(boxes, cracks) == [True, True]
    assert ranked(boxes, make_run(tmp_path / "c", [("fast", 9)])) == [False]
    assert ranked(boxes, make_run(tmp_path / "d", [("good", 1)])) == [True]


def test_one_method_in_common_is_enough(make_run, tmp_path):
    cracks = make_run(tmp_path / "b", [("good", 1), *MINE], cells=[("crack", "20-30")])
    assert names(merge([make_run(tmp_path / "a"), cracks])) == ["good", "poor", "mine"]


def test_a_failure_gives_way_to_scores(make_run, tmp_path):
    failed = make_run(tmp_path / "a", [("good", 0, {"failure": "raised", "fingerprint": "old"})])
    merged = merge([failed, make_run(tmp_path / "b")])
    assert not merged.failures
    assert (merged.summary.n == 12).all()


def test_no_other_run_is_overwritten(make_run, tmp_path):
    a, b, c = (make_run(tmp_path / name, [(name, 0)]).folder for name in "abc")
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    for folders, out in (([a, b], a), ([a, b], c), ([a], c), ([a, b], tmp_path)):
        with pytest.raises(BadInput, match="--out"):
            report(folders, out)
    assert before == {path: path.read_bytes() for path in before}


def test_the_command(make_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, images in (("a", 4), ("b", 4), ("c", 5)):
        make_run(tmp_path / name, [(name, 0)], ["latency"], images)
    assert main(["report", "a", "c"]) == 3
    assert main(["report", "a", "nowhere"]) == 2
    assert not (tmp_path / "runs").exists()
    assert main(["report", "a", "b"]) == main(["report", "a", "b"]) == 0
    assert "Latency" in capsys.readouterr().out
    (merged,) = (tmp_path / "runs").iterdir()
    page = (merged / "report.html").read_bytes()
    for source in ("a", "b"):
        shutil.rmtree(source)
    (merged / "report.html").unlink()
    assert main(["report", str(merged)]) == 0
    assert (merged / "report.html").read_bytes() == page


def test_a_file_edited_between_runs_on_other_masks_gives_two_rows(run, no_views, tmp_path):
    file = tmp_path / "mine.py"

    def run_with(level, masks, folder):
        file.write_text(f"def fill(image, hole):\n    return image * 0 + {level}\n")
        return run(f"Ours={file}:fill", masks=masks, out=tmp_path / folder)

    boxes = run_with(9, "box", "a")
    assert names(merge([boxes, run_with(9, "crack", "b")])) == ["Ours"]
    assert names(merge([boxes, run_with(200, "crack", "c")])) == ["Ours [a]", "Ours [c]"]
