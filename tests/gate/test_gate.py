import hashlib
import math
import re
import shutil
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from markdown_it import MarkdownIt

import inkmend
from inkmend.cli.app import main
from inkmend.metrics.catalog import METRICS
from inkmend.runs.record import Cell, MethodRecord, MetricRecord, Protocol, RunRecord
from inkmend.runs.results import WHOLE_SET, Results, table_of
from inkmend.runs.statistics import summarise
from inkmend.testing import assert_no_regression

CELL = ("mixed", "20-30")
TYPICAL = {"psnr": 28, "l1": 0.015, "latency": 40, "fid": 50}


def described(name, **changes):
    return MetricRecord.of(METRICS[name], **changes)


class Gate:
    """Writes runs with chosen scores, and checks them through the command line."""

    def __init__(self, folder, capsys):
        self.folder, self.baseline, self.capsys = folder / "run", folder / "baseline.toml", capsys

    def run(
        self, shift=None, *, n=8, methods=("a", "b"), metrics=None, protocol=None, first=None, name="img{}"
    ):
        """`shift` is added to the first method's values, by metric; `first` changes its record."""
        metrics = metrics or {metric: described(metric) for metric in TYPICAL}
        names = [name.format(index) for index in range(n)]
        hashes = [hashlib.sha256(str(index).encode()).hexdigest() for index in range(n)]
        cases = table_of("cases", [(*CELL, i, i, 0.25, h, h) for i, h in zip(names, hashes, strict=True)])
        usual = {"track": "inpaint", "fingerprint": "f", "device": "CPU, 2 threads", "batch_size": 1}
        records = [
            MethodRecord(name=method, **usual | (first or {} if method == methods[0] else {}))
            for method in methods
        ]
        spread = np.random.default_rng(0).normal(1, 0.1, n)
        scores, sets = [], []
        for method in (method for method in records if not method.failure):
            for metric in (metric for metric, info in metrics.items() if not info.unavailable):
                added = (shift or {}).get(metric, 0) if method is records[0] else 0
                if metrics[metric].per_image:
                    values = zip(names, TYPICAL[metric] * spread + added, strict=True)
                    scores += [(*method.key, *CELL, image, 0.25, metric, value) for image, value in values]
                else:
                    sets.append((*method.key, *CELL, metric, WHOLE_SET, TYPICAL[metric] + added))
        fields = {"dataset": "set", "synthetic": False, "images": n, "size": 256, "seed": 0}
        fields |= {"images_sha256": "i", "labels_sha256": None, "groups_sha256": "g", "cells": (cell(),)}
        record = RunRecord(
            finished=True,
            created="2026-01-01T00:00:00+00:00",
            protocol=Protocol(**fields | (protocol or {})),
            protocol_hash="h",
            metrics=metrics,
            methods=records,
            versions={"numpy": "2.0"},
            hardware={},
        )
        scores, sets = table_of("scores", scores), table_of("sets", sets)
        Results(self.folder, record, summarise(record, cases, scores, sets), scores, cases, sets).write()
        return self

    def check(self, *more, folder=None):
        self.capsys.readouterr()
        status = main(
            ["check", str(folder or self.folder), "--baseline", str(self.baseline), *map(str, more)]
        )
        return status, "".join(self.capsys.readouterr())

    def update(self, *more, folder=None):
        status, said = self.check("--update", *more, folder=folder)
        assert status == 0, said
        return said

    def edit(self, old, new):
        text = self.baseline.read_text("utf-8")
        assert old in text
        self.baseline.write_text(text.replace(old, new, 1), "utf-8")


def cell(ratio="20-30", masks="m"):
    return Cell(mask_kind="mixed", mask_ratio=ratio, masks_sha256=masks)


def on(image, amount, n=8):
    return np.where(np.arange(n) == image, amount, 0.0)


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    gate = Gate(tmp_path_factory.mktemp("usual"), None).run()
    assert main(["check", str(gate.folder), "--baseline", str(gate.baseline), "--update"]) == 0
    return gate.baseline.parent


@pytest.fixture
def gate(usual, tmp_path, capsys):
    """A run of the methods a and b, and its baseline."""
    return Gate(shutil.copytree(usual, tmp_path / "gate"), capsys)


def test_a_changed_method_with_the_same_scores_passes_and_rewrites_the_same_bytes(gate):
    before = gate.baseline.read_bytes()
    changed = {"fingerprint": "new", "device": "GPU", "batch_size": 8}
    gate.run({"latency": 500}, methods=("b", "a"), first=changed)
    assert gate.check() == (0, "Passed: 6 scores checked, and none got worse.\n")
    gate.update()
    assert gate.baseline.read_bytes() == before


@pytest.mark.parametrize(
    ("metric", "worse", "words"),
    [
        ("psnr", -0.1, "fell by 0.1 dB"),
        ("l1", 0.0002, "rose by 0.0002"),
        ("fid", 1, "rose by 1, from 50 to 51"),
    ],
)
def test_tolerances_know_the_direction(gate, metric, worse, words):
    status, said = gate.run({metric: worse}).check()
    assert status == 1
    assert f"{metric} of a (inpaint, mixed 20-30) {words}" in said
    assert gate.run({metric: worse / 10}).check()[0] == 0
    status, said = gate.run({metric: -worse}).check()
    assert status == 0
    assert "1 got better" in said


def test_the_images_that_moved_most_are_named_in_order_under_their_new_names(gate):
    _, said = gate.run({"psnr": on(3, -1) + on(6, -4) + on(1, 2)}, name="renamed{}").check()
    assert re.findall(r"(\w+): worse by ([\d.]+)", said) == [("renamed6", "4"), ("renamed3", "1")]


def test_any_image_of_a_large_set_is_named_with_its_loss(gate):
    gate.run(n=3000, methods=["a"]).update()
    gate.update()
    status, said = gate.run({"psnr": on(1234, -0.5, 3000) - 0.1}, n=3000, methods=["a"]).check()
    assert status == 1
    (image, most), *others = re.findall(r"(\w+): worse by ([\d.]+)", said)
    assert (image, most) == ("img1234", "0.6")
    assert [float(loss) for _, loss in others] == pytest.approx([0.1] * 4, abs=0.002)


@pytest.fixture
def released(tmp_path, capsys):
    """A run and its baseline as 0.4.1 stored them. `some` restores 2 of 8 images exactly, and `every` all."""
    return Gate(shutil.copytree(Path(__file__).with_name("released"), tmp_path / "released"), capsys)


def rewrite(folder, metrics=(), **values):
    """A run's summary as today's release makes it, with other records of `metrics` and scores of methods."""
    run = Results.read(folder)
    record = run.record.model_copy(
        update={"metrics": run.record.metrics | {m: described(m) for m in metrics}}
    )
    for method, change in values.items():
        rows = (run.scores.method == method) & (run.scores.metric == "psnr")
        run.scores.loc[rows, "value"] = change(run.scores.value[rows])
    summary = summarise(record, run.cases, run.scores, run.sets)
    Results(folder, record, summary, run.scores, run.cases, run.sets).write()


def test_a_released_baseline_with_infinite_psnrs_passes_its_own_run_and_fails_a_loss(released):
    assert released.check() == (0, "Passed: 12 scores checked, and none got worse.\n")
    rewrite(released.folder)
    assert released.check() == (0, "Passed: 12 scores checked, and none got worse.\n")
    rewrite(released.folder, some=lambda psnr: psnr.clip(upper=60))
    status, said = released.check()
    assert status == 1
    assert "fell by 10 dB" in said
    assert said.count("worse by 40, from 100 to 60") == 2


def test_a_released_baseline_with_a_kernel_distance_names_the_step_and_hides_no_loss(released):
    rewrite(released.folder, ["kd-dino"], telea=lambda psnr: psnr - 1)
    status, said = released.check()
    assert status == 3
    assert "kd-dino is version 2" in said and "--update" in said
    assert "psnr of telea (inpaint, masks 20-30) fell by 1 dB" in said
    assert "Accepted: psnr of telea" in released.update()
    assert "slots" not in released.baseline.read_text()
    assert released.check()[0] == 0


def test_the_pools_of_a_released_baseline_are_not_taken_for_images(released):
    released.edit("slots = 100", "slots = 4")
    released.edit(
        "[27.6, 28.974, 26.518, 23.342, 27.848, 23.443, 27.247, 27.489]", "[27.6, 28.974, 26.518, 23.342]"
    )
    rewrite(released.folder, telea=lambda psnr: psnr - 10)
    assert re.findall(r"worse by ([\d.]+)", released.check()[1]) == ["10", "10"]


NO_FID = {name: described(name) for name in ("psnr", "l1")}
LOST_FID = NO_FID | {"fid": described("fid", unavailable="no weights.")}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"methods": ["a"]}, "each of psnr, l1, fid of b (inpaint, mixed 20-30) is missing"),
        ({"first": {"track": "guided"}}, "does not have this method in this track"),
        ({"first": {"failure": "it raised"}}, "the method failed: it raised"),
        ({"methods": ["c", "a", "b"], "first": {"failure": "it raised"}}, "of c (inpaint"),
        ({"metrics": NO_FID}, "does not have this metric"),
        ({"metrics": LOST_FID}, "was not computed: no weights"),
        ({"shift": {"fid": math.nan}}, "fid of a (inpaint, mixed 20-30) is NaN"),
        ({"shift": {"psnr": on(2, math.nan) + 5}}, "NaN or absent on 1 of 8 images: 'img2'"),
        ({"shift": {"psnr": math.nan}, "methods": ["c", "a", "b"]}, "on 8 of 8 images"),
        ({"shift": {"l1": on(2, math.inf)}}, "l1 of a (inpaint, mixed 20-30) rose by inf"),
    ],
)
def test_what_is_missing_or_undefined_never_passes(gate, change, words):
    gate.edit("psnr = 0.02", "psnr = 1000")
    status, said = gate.run(**change).check()
    assert status == 1
    assert words in said


def test_exact_restorations_pass_only_while_they_stay_exact(gate):
    assert gate.run({"psnr": on(2, math.inf)}).check()[0] == 0
    gate.edit("psnr = 0.02", 'psnr = "1%"')
    gate.run({"psnr": math.inf}).update()
    assert gate.check()[0] == 0
    assert gate.run({"psnr": 60}).check()[0] == 1


def test_a_new_method_passes_with_a_note(gate):
    status, said = gate.run(methods=["a", "b", "c"]).check()
    assert status == 0
    assert "not compared: psnr, l1, fid of c" in said


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"n": 7}, "number of images is 7 in the run and 8"),
        ({"protocol": {"size": "native"}}, "size is native in the run and 256"),
        ({"protocol": {"seed": 1}}, "seed is 1 in the run and 0"),
        ({"protocol": {"images_sha256": "x"}}, "pixels differ"),
        ({"protocol": {"labels_sha256": "x"}}, "label maps differ"),
        ({"protocol": {"groups_sha256": "x"}}, "grouped"),
        ({"protocol": {"cells": (cell(masks="x"),)}}, "masks of mixed 20-30 differ"),
        ({"metrics": {"psnr": described("psnr", version=9)}}, "psnr is version 9"),
        ({"metrics": {"psnr": described("psnr", definition="on luma")}}, '"on luma"'),
    ],
)
def test_another_protocol_is_not_comparable(gate, tmp_path, change, words):
    status, said = gate.run(**change).check("--junit", tmp_path / "out.xml")
    assert status == 3
    assert words in said
    assert words in ElementTree.parse(tmp_path / "out.xml").find(".//error").text
    assert words in gate.update()
    assert gate.check()[0] == 0


def test_other_damage_is_not_comparable_and_a_renamed_data_set_is(gate):
    assert gate.run(protocol={"dataset": "moved"}).check()[0] == 0
    gate.edit('mask_ratio = "20-30"', 'mask_ratio = "30-40"')
    status, said = gate.check()
    assert status == 3
    assert "damage is mixed 20-30 in the run and mixed 30-40" in said


def test_latency_is_checked_on_request_and_on_like_hardware(gate):
    assert gate.check("--latency")[0] == 2
    gate.update("--latency")
    gate.update()
    assert gate.run({"latency": 4}).check("--latency")[0] == 0
    assert gate.run({"latency": 20}).check()[0] == 0
    status, said = gate.check("--latency")
    assert status == 1
    assert "rose by 20 ms" in said
    for unlike in ({"device": "CPU, 1 thread"}, {"batch_size": 4}):
        assert gate.run(first=unlike).check("--latency")[0] == 3
        assert gate.check()[0] == 0


def test_update_keeps_edited_tolerances_and_says_what_it_accepts(gate):
    gate.edit("psnr = 0.02 # may fall by this", "# our sampler is noisy\npsnr = 0.5 # 山水")
    gate.edit('l1 = "0.25%"', "l1 = 0")
    gate.edit('fid = "0.5%" # may rise by this\n', "")
    assert gate.run({"psnr": -0.4}).check()[0] == 0
    said = gate.run({"psnr": -1}, methods=["a"]).update()
    assert "Accepted: psnr of a (inpaint, mixed 20-30) fell by 1 dB" in said
    assert "No longer checked: psnr, l1, fid of b" in said
    text = gate.baseline.read_text("utf-8")
    assert "# our sampler is noisy\npsnr = 0.5 # 山水" in text
    assert tomllib.loads(text)["tolerances"] == {"psnr": 0.5, "l1": 0, "fid": "0.5%"}
    assert gate.check()[0] == 0


@pytest.mark.parametrize("written", ["", "tolerances = {psnr = 0.5}\n", "tolerances.psnr = 0.5\n"])
def test_update_takes_tolerances_in_any_toml_form(gate, written):
    text = gate.baseline.read_text()
    gate.baseline.write_text(f"format = 1\n{written}{text[text.index('[scores') :]}", newline="\r\n")
    gate.update()
    tolerances = tomllib.loads(gate.baseline.read_text())["tolerances"]
    assert tolerances == {"psnr": 0.5 if written else 0.02, "l1": "0.25%", "fid": "0.5%"}


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"first": {"failure": "it raised"}}, 1),
        ({"shift": {"l1": on(0, math.nan)}}, 2),
        ({"metrics": LOST_FID}, 2),
    ],
)
def test_update_refuses_a_broken_run(gate, change, status):
    before = gate.baseline.read_bytes()
    assert gate.run(**change).check("--update")[0] == status
    assert gate.baseline.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("psnr = 0.02", "pnsr = 0.02", "'pnsr'. Did you mean 'psnr'?"),
        ("\n[tolerances]", "\n[tolerance]", "'tolerance'. Did you mean 'tolerances'?"),
        ("\n[tolerances]", "", "goes under [tolerances]"),
        ("{value", "{valeu", "psnr.valeu'. Did you mean 'value'?"),
        ("l1 = {value", "L2 = {value", "unknown metric 'L2'"),
        ("value = 50.0", "value = nan", "fid.value is nan"),
        ("seed = 0", "", "protocol.seed is missing"),
        ("format = 1", "format = 2", "format 2"),
        ("format = 1", "", "not a baseline"),
        ("format = 1", "<<<<<<< HEAD", "line 2"),
        *(
            ("psnr = 0.02", f"psnr = {bad}", "tolerances.psnr is")
            for bad in ("-0.1", "nan", "inf", "true", '"0.1 dB"', '"-1%"', '"0,5%"', "[1]")
        ),
    ],
)
def test_a_mistake_in_the_file_is_named_and_nothing_is_overwritten(gate, old, new, words):
    gate.edit(old, new)
    edited = gate.baseline.read_bytes()
    for more in ([], ["--update"]):
        status, said = gate.check(*more)
        assert (status, said.count("\n")) == (2, 1)
        assert words in said
    assert gate.baseline.read_bytes() == edited


def test_outputs_are_written_in_place_and_again_but_never_over_an_input(gate, tmp_path):
    (summary := tmp_path / "summary.md").touch()
    (link := tmp_path / "link.xml").hardlink_to(gate.baseline)
    with summary.open(encoding="utf-8") as held:
        for _ in range(2):
            assert gate.check("--markdown", summary, "--junit", gate.folder / "check.xml")[0] == 0
        assert held.read().count("Passed") == 1
    for path in (gate.baseline, link, gate.folder / "run.json", gate.folder / "scores.csv"):
        before = path.read_bytes()
        assert gate.check("--junit", path)[0] == 2
        assert path.read_bytes() == before


def test_a_baseline_that_is_absent_or_empty_is_bad_input(gate):
    text = gate.baseline.read_text()
    gate.baseline.write_text(re.sub(r"\w+ = \{value.*\n", "", text))
    assert "nothing would be checked" in gate.check()[1]
    gate.baseline.unlink()
    status, said = gate.check()
    assert status == 2
    assert "--update" in said


@pytest.mark.parametrize(
    "name", ["a_b & <i>%", "=1+1", "山水", 'x.py:f "q" \\ |*[l](u)* `c` ]]>', "a\x1b[2J\nb"]
)
def test_odd_names_stay_text(gate, tmp_path, name):
    odd = {"methods": [name], "name": name + "{}"}
    gate.run(**odd).update()
    assert list(tomllib.loads(gate.baseline.read_text("utf-8"))["scores"]) == [name]
    xml, markdown = tmp_path / "out" / "junit.xml", tmp_path / "summary.md"
    status, said = gate.run({"psnr": on(5, -3)}, **odd).check("--junit", xml, "--markdown", markdown)
    shown = name.replace("\x1b", "?").replace("\n", " ")
    assert status == 1
    assert f"{shown}5: worse by 3" in said

    suite = ElementTree.parse(xml).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite)) == ("4", "1", 4)
    assert suite.find("*[failure]").attrib == {"classname": f"{shown} (inpaint, mixed 20-30)", "name": "psnr"}

    page = ElementTree.fromstring(
        f"<p>{MarkdownIt().enable('table').render(markdown.read_text('utf-8'))}</p>"
    )
    cells = ["".join(cell.itertext()) for cell in page.find(".//tbody/tr")]
    assert cells[:4] + cells[-3:] == [shown, "inpaint", "mixed 20-30", "psnr", "-0.375", "0.02", "failed"]
    assert page.find(".//li//li").text.startswith(f"{shown}5: worse by 3")


def test_the_assertion_fails_with_the_same_words(gate):
    assert_no_regression(str(gate.folder), str(gate.baseline))
    with pytest.raises(AssertionError, match=r"psnr of a .* fell by 0\.1 dB"):
        assert_no_regression(Results.read(gate.run({"psnr": -0.1}).folder), gate.baseline)
    with pytest.raises(AssertionError, match="seed is 1"):
        assert_no_regression(gate.run(protocol={"seed": 1}).folder, gate.baseline)


def test_the_defaults_absorb_rounding_and_catch_a_tenth_of_a_decibel(gate, tmp_path, paintings, no_views):
    def run(name, spoil, **options):
        def mine(image, hole):
            filled = cv2.inpaint(image, hole.astype(np.uint8), 3, cv2.INPAINT_TELEA)
            return spoil(filled.astype(float), hole).round().clip(0, 255).astype(np.uint8)

        metrics = "psnr,ssim,l1,edge-ssim,hfen,psnr-hole,ssim-hole"
        return inkmend.run(
            [mine], dataset=str(paintings), size=64, metrics=metrics, out=tmp_path / name, **options
        )

    def rounded_otherwise(filled, hole):
        ys, xs = np.nonzero(hole)
        filled[ys[::100], xs[::100], 1] += 1
        return filled

    def noisy(filled, hole):
        return filled + np.random.default_rng(0).normal(0, 2.3, filled.shape)

    first = run("first", lambda filled, hole: filled)
    gate.update(folder=first.folder)
    rounded = run("rounded", rounded_otherwise, batch_size=3)
    assert not rounded.summary["value"].equals(first.summary["value"])
    assert_no_regression(rounded, gate.baseline)
    worse = run("worse", noisy)
    assert 0.05 < first.summary["value"][0] - worse.summary["value"][0] < 0.15
    with pytest.raises(AssertionError, match=r"psnr of mine .* fell by"):
        assert_no_regression(worse, gate.baseline)
