import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import tifffile

from inkmend.cli.app import main
from inkmend.core.tracks import Track
from inkmend.datasets.classes import UNLABELLED, Class
from inkmend.datasets.images import read_image, read_labels, read_mask, read_profile, write_image
from inkmend.datasets.listing import find_images
from inkmend.datasets.scans import read_scan
from inkmend.edit.regions import drawn
from inkmend.masks.morphology import grown
from inkmend.methods.restorer import LocalRestorer
from inkmend.methods.specs import parse_spec
from inkmend.restore.filling import Filler, ScanMaps

LOSS = 238, 98, 44, 34
AT = 250, 110


def test_a_brush_covers_the_pixels_whose_centres_are_within_its_radius():
    y, x = np.mgrid[:200, :300] + 0.5
    along = np.clip(((x + 20) * 280 + (y - 30) * 120) / (280**2 + 120**2), 0, 1)
    distance = np.hypot(x + 20 - along * 280, y - 30 - along * 120)
    covered = drawn([(-20, 30, 7), (260, 150, 7)], False, (200, 300)).within(np.s_[0:200, 0:300])
    assert covered[distance < 6.99].all() and not covered[distance > 7.01].any()
    assert not drawn([(-50, -50, 7)], False, (200, 300))
    assert drawn([(5, 5, 0)], False, (200, 300))


def test_the_export_is_what_was_shown_and_the_scan_elsewhere(edit, scan, paint_and_loss):
    before = scan.read_bytes()
    page = edit(scan)
    assert np.array_equal(page.picture("original"), read_image(scan))
    page.box(*LOSS)
    page.step("choose", at=AT, alternative=3)
    shown, marks, answer = page.picture(), page.marks(), page.export()

    out = scan.parent / "inkmend-edits"
    files = {role: out / name for role, name in answer["files"].items()}
    assert np.array_equal(read_image(files["restored"]), shown)
    samples, original = tifffile.imread(files["restored"]), tifffile.imread(scan)
    assert samples.dtype == np.uint16 and np.array_equal(samples[~marks], original[~marks])
    assert np.abs(samples[marks] / 256 - paint_and_loss[0][marks]).mean() < 4
    assert read_profile(files["restored"]) == read_profile(scan)
    assert read_scan(files["restored"]).header.resolution == pytest.approx((20, 20))
    layer = read_scan(files["fill"]).samples
    assert np.array_equal(layer[..., 3] > 0, marks) and np.array_equal(layer[marks, :3], samples[marks])
    assert np.array_equal(read_mask(files["mask"]), marks)
    (step,) = json.loads(files["record"].read_text())["steps"]
    assert (step["action"], step["method"], step["details"]["alternative"]) == ("fill", "telea", 4)
    assert step["details"]["pixels"] == marks.sum() and np.abs(np.subtract(step["place"], LOSS)).max() <= 1
    assert scan.read_bytes() == before
    assert list(find_images(scan.parent)) == ["scroll"]


def test_a_coarse_tile_is_the_mean_of_the_fine_one(edit, scan):
    page = edit(scan)
    page.box(*LOSS)
    means = page.picture().reshape(75, 4, 100, 4, 3).mean(axis=(1, 3))
    assert np.abs(page.picture(level=2) - means).max() <= 1.5


@pytest.mark.parametrize("mode", ["L", "RGBA", "CMYK"])
def test_other_kinds_of_scan_keep_their_kind(edit, tmp_path, paint_and_loss, mode):
    PIL.Image.fromarray(paint_and_loss[0][:299, :399]).convert(mode).save(tmp_path / "a.tif")
    page = edit(tmp_path / "a.tif")
    page.box(380, 280, 50, 50)
    restored = tmp_path / "inkmend-edits" / page.export()["files"]["restored"]
    assert PIL.Image.open(restored).mode == mode
    assert np.array_equal(read_image(restored), page.picture()[..., :3])
    assert page.picture(level=3).shape[:2] == (38, 50)


def test_erasing_shrinking_and_removing_bring_the_original_back(edit, scan):
    page = edit(scan)
    page.box(*LOSS)
    first = page.marks()
    page.step("grow", at=AT, pixels=1)
    assert np.array_equal(page.marks(), grown(first, 1))
    page.step("grow", pixels=-1)
    assert np.array_equal(page.marks(), first)
    page.box(230, 90, 30, 60, erase=True)
    assert not page.marks()[:, :259].any() and page.marks().any()
    assert np.array_equal(page.picture()[~page.marks()], page.picture("original")[~page.marks()])
    page.step("remove", at=(270, 110))
    assert np.array_equal(page.picture(), page.picture("original"))


def test_a_copy_has_the_sources_grain_and_the_rims_tone(edit, scan):
    page = edit(scan)
    page.box(*LOSS)
    assert page.step("choose", at=AT, copied_from=(300, 0))["code"] == "bad-source"
    page.step("choose", at=AT, copied_from=(-200, 100))
    picture = page.picture()[..., 1].astype(float)
    copy, source = picture[100:130, 240:280], picture[200:230, 40:80]
    assert np.corrcoef(np.diff(copy, axis=0).ravel(), np.diff(source, axis=0).ravel())[0, 1] > 0.9
    assert source.mean() - copy.mean() > 20 and abs(copy.mean() - picture[150:180, 240:280].mean()) < 2


def test_guides_are_followed_and_bench_restore_takes_their_files(edit, scan, tmp_path):
    page = edit(scan)
    page.box(*LOSS)
    assert page.box(10, 10, 20, 20, "guide", guide="colour")["code"] == "not-on-loss"
    page.box(244, 102, 12, 12, "guide", guide="colour", colour="#2040c0")
    page.step("guide", guide="line", dabs=[(262, 124, 2), (280, 124, 2)])
    shown = page.picture().astype(int)
    assert np.abs(shown[108, 250] - (0x20, 0x40, 0xC0)).max() < 25
    assert shown[124, 270].mean() < shown[112, 274].mean() - 25

    files = {role: scan.parent / "inkmend-edits" / name for role, name in page.export()["files"].items()}
    given = [word for role in ("mask", "hints", "sketch") for word in (f"--{role}", str(files[role]))]
    assert (
        main(["restore", str(scan), *given, "--method", "telea", "--out", str(tmp_path / "again.tif")]) == 0
    )
    assert np.abs(read_image(tmp_path / "again.tif") - shown)[page.marks()].mean() < 3


def test_a_users_method_that_fails_is_reported_and_can_be_replaced(edit, scan, tmp_path):
    (tmp_path / "own.py").write_text("def broken(image, hole):\n    raise ValueError('no silk')\n")
    page = edit(scan, method=(f"mine={tmp_path}/own.py:broken",))
    page.box(*LOSS, method="mine")
    state = page.settle()
    assert state["failure"]["code"] == "method-failed" and "no silk" in state["failure"]["detail"]
    assert page.export()["code"] == "unfinished"
    page.step("choose", at=AT)
    assert page.settle()["failure"] is None and "files" in page.export()


def test_classes_go_to_ssgr_over_the_maps_that_are_read_from_the_scan(edit, scan, monkeypatch):
    """The networks have tests of their own. Here all is read as sky, and a class is painted as a grey."""

    def all_sky(damage, *_):
        blank = ScanMaps.of_drawing(np.full(damage.hole.shape, 255, np.uint8))
        return replace(blank, semantic=np.full_like(blank.sketch, Class.SKY), undrawn=damage.unknown)

    def paint(problems):
        return [np.dstack([problem.guidance.semantic * np.uint8(20)] * 3) for problem in problems]

    page = edit(scan)
    page.box(*LOSS)
    method = SimpleNamespace(tracks=(Track.GUIDED,), restore=paint)
    filler = Filler(LocalRestorer(parse_spec("ssgr-map"), method.tracks, None, None, method), 512, 0)
    monkeypatch.setattr("inkmend.restore.maps.completed_maps", all_sky)
    monkeypatch.setattr(page.editor.toolbox, "filler", {"ssgr-map": filler}.get)
    page.box(238, 98, 22, 34, "guide", guide="class", label=Class.TREES)
    assert page.picture()[110:120, 245:252].mean() == pytest.approx(20 * Class.TREES, abs=5)
    assert page.picture()[110:120, 268:275].mean() == pytest.approx(20 * Class.SKY, abs=5)
    labels = read_labels(scan.parent / "inkmend-edits" / page.export()["files"]["semantic"])
    assert (labels[115, 250], labels[115, 270]) == (Class.TREES, UNLABELLED)


def test_a_stain_is_cleaned_before_the_loss_in_it_is_filled(edit, tmp_path, paint_and_loss):
    truth = paint_and_loss[0][:160, :160]
    distance = np.hypot(*(np.mgrid[:160, :160] - 80))
    image = (truth * np.exp(-np.clip((24 - distance) / 8, 0, 1)[..., None] * (0.2, 0.35, 0.55))).astype(
        np.uint8
    )
    image[77:83, 77:83] = 250
    write_image(tmp_path / "a.png", image)
    page = edit(tmp_path / "a.png")
    page.box(75, 75, 10, 10)
    page.box(50, 50, 60, 60, layer="stain")
    for part in (distance < 4, (distance > 10) & (distance < 16)):
        assert np.abs(page.picture()[part] - truth[part].astype(int)).mean() < 10
    files = page.export()["files"]
    steps = json.loads((tmp_path / "inkmend-edits" / files["record"]).read_text())["steps"]
    assert [step["action"] for step in steps] == ["clean", "fill"] and {"cleaning", "stains"} <= set(files)

    page.box(50, 50, 60, 60, layer="stain", erase=True)
    assert np.array_equal(page.picture()[~page.marks()], image[~page.marks()])
    assert (
        "stains" not in page.export()["files"] and not (tmp_path / "inkmend-edits" / files["stains"]).exists()
    )


def test_the_thin_brush_marks_the_crack_under_it_and_can_be_revised(edit, tmp_path, paint_and_loss):
    image = paint_and_loss[0].copy()
    image[150:152] = 245
    write_image(tmp_path / "a.png", image)
    page = edit(tmp_path / "a.png")
    stroke = {"id": "one", "dabs": [(100, 150, 30), (200, 150, 30)], "width": 5, "strength": 0.5}
    page.step("thin", tone="light", **stroke)
    marks = page.marks()
    assert marks[150:152, 75:225].all() and marks.sum() == marks[147:155, 69:231].sum()
    assert page.step("thin", tone="dark", **stroke)["nothing"]
    assert np.array_equal(page.picture(), image)


def test_proposals_change_nothing_until_they_are_accepted(edit, tmp_path, pictures):
    image = np.asarray(PIL.Image.fromarray(pictures[1]).resize((192, 192), PIL.Image.BICUBIC)).copy()
    centres = [(40, 40), (140, 60), (90, 150)]
    for x, y in centres:
        image[np.hypot(*(np.mgrid[:192, :192] - np.array([y, x])[:, None, None])) < 8] = 252
    write_image(tmp_path / "a.png", image)
    page, search = edit(tmp_path / "a.png"), {"view": (0, 0, 192, 192), "sensitivity": 0.5}
    assert page.step("similar", **search)["code"] == "no-marks"
    page.step("find", **search)
    assert all(page.marks(8)[y, x] for x, y in centres) and np.array_equal(page.picture(), image)
    count = len(page.get("proposals").json())
    page.step("decide", at=centres[0], accept=True)
    page.step("decide", at=centres[1], accept=False)
    assert [page.marks()[y, x] for x, y in centres] == [True, False, False]
    assert len(page.get("proposals").json()) == count - 2
    page.step("similar", **search)
    assert all(page.marks()[y, x] for x, y in centres) and page.marks().mean() < 0.1


def test_clicks_are_placed_in_their_window_which_is_read_once(edit, scan, monkeypatch):
    """The network has tests of its own. Here each click selects or spares a square."""
    windows = []

    class Squares:
        def embed(self, image):
            windows.append(image)
            return self

        def select(self, clicks):
            hole = np.zeros(windows[-1].shape[:2], bool)
            for x, y, adds in clicks:
                hole[int(y) : int(y) + 5, int(x) : int(x) + 5] = adds
            return hole

    page, view = edit(scan), (100, 20, 280, 260)
    monkeypatch.setattr(page.editor.toolbox, "selector", Squares)
    page.step("click", id="one", view=view, clicks=[(250, 110, True)])
    page.step("click", id="one", view=view, clicks=[(250, 110, True), (252, 110, False)])
    assert np.argwhere(page.marks())[[0, -1]].tolist() == [[110, 250], [114, 251]]
    assert len(windows) == 1 and np.array_equal(windows[0], read_image(scan)[20:280, 100:380])
    assert page.step("click", view=view, clicks=[(250, 110, True), (5, 5, True)])["code"] == "click-too-far"


def test_an_evened_join_is_recorded_at_its_place_and_can_be_kept(edit, tmp_path):
    image = np.random.default_rng(0).normal(180, 2, (200, 500, 1)) * (1, 0.9, 0.7)
    image[:, 380:] *= 0.88
    write_image(tmp_path / "a.png", image.astype(np.uint8))
    page = edit(tmp_path / "a.png")

    def step_and_joins():
        red = page.picture()[..., 0]
        steps = json.loads((tmp_path / "inkmend-edits" / page.export()["files"]["record"]).read_text())[
            "steps"
        ]
        return red[:, 374:378].mean() - red[:, 382:386].mean(), [
            step for step in steps if step["action"] != "clean"
        ]

    page.box(350, 0, 60, 200, layer="stain")
    step, (join,) = step_and_joins()
    assert abs(step) < 5 and np.abs(np.array(join["details"]["line"])[:, 0] - 380).max() <= 2
    page.step("choose", layer="stain", at=(380, 100), even_joins=False)
    assert not step_and_joins()[1]
