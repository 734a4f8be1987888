"""Masks as people make them: too tight, drawn in LabelMe, painted on a copy of the scan, or only outlined."""

import base64
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import polygon2mask

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.datasets.images import read_image, read_mask, write_image
from inkmend.datasets.scans import read_scan
from inkmend.restore.markings import MaskOptions, read_markings
from inkmend.restore.rim import untrusted

SHAPE = (96, 128)
SCAN = cv2.resize(np.random.default_rng(0).integers(90, 200, (12, 16, 3), dtype=np.uint8), SHAPE[::-1])
DISC = cv2.circle(np.zeros(SHAPE, np.uint8), (60, 45), 25, 1, -1) > 0
RING = DISC & ~ndimage.binary_erosion(DISC, iterations=3)
CIRCLE = {"points": [[60, 45], [85, 45]], "shape_type": "circle"}
CORNERS = [[20, 10], [90, 25], [70, 80], [15, 60]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("scan.png", SCAN)


def hole_of(name, pixels=None, **options):
    if pixels is not None:
        write_image(name, pixels)
    return read_markings(Path(name), read_scan(Path("scan.png")), MaskOptions(**options)).hole


def restored(scan, hole, *options):
    write_image("a.png", scan)
    write_image("m.png", hole)
    assert (
        main(["restore", "a.png", "--mask=m.png", "--out=b.png", "--method=telea", "--overwrite", *options])
        == 0
    )
    return read_image("b.png").astype(int)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def stencil(hole):
    return base64.b64encode(cv2.imencode(".png", hole.view(np.uint8))[1]).decode()


def labelme(*shapes, name="a.json", encoding="utf-8", **fields):
    shapes = [{"label": "缺失", "shape_type": "polygon", "group_id": None} | shape for shape in shapes]
    document = {"version": "5.5.0", "shapes": shapes, "imageHeight": 96, "imageWidth": 128, "imageData": None}
    Path(name).write_text(json.dumps(document | fields, ensure_ascii=False), encoding=encoding)
    return name


def test_damage_just_outside_the_mask_neither_floods_the_fill_nor_is_repainted():
    flat = np.full((*SHAPE, 3), 100, np.uint8)
    damaged, tight = (
        np.where(DISC[..., None], np.uint8(255), flat),
        ndimage.binary_erosion(DISC, np.ones((3, 3))),
    )
    result = restored(damaged, tight)
    assert np.abs(result[tight] - 100).max() <= 8 and np.array_equal(result[~tight], damaged[~tight])
    assert restored(damaged, tight, "--rim=0")[tight].min() > 200
    assert np.abs(restored(damaged, tight, "--grow=2") - 100).max() <= 8


def test_specks_beside_a_fine_stroke_do_not_hide_it_from_the_fill():
    painting, specks = np.full((*SHAPE, 3), 170, np.uint8), np.zeros(SHAPE, bool)
    painting[40:42] = 40
    specks[39:41, 10:120:5] = specks[42:44, 12:120:5] = True
    write_image("a.png", np.where(specks[..., None], np.uint8(230), painting))
    assert np.array_equal(untrusted(read_scan(Path("a.png")), specks, 1), specks)


@pytest.mark.parametrize("soft", [False, True])
def test_the_rim_of_a_wide_loss_is_ignored_only_if_it_is_tinted(soft):
    painting = np.random.default_rng(0).integers(90, 110, (*SHAPE, 3), np.uint8)
    rim = ndimage.binary_dilation(DISC) & ~DISC
    painting[rim] += np.uint8(8 * soft)
    write_image("a.png", painting)
    assert untrusted(read_scan(Path("a.png")), DISC, 1)[rim].mean() == pytest.approx(int(soft), abs=0.05)


def test_the_halo_of_a_speck_does_not_tint_its_fill():
    painting, speck = np.full((*SHAPE, 3), 100, np.uint8), np.zeros(SHAPE, bool)
    painting[39:44, 39:44], speck[40:43, 40:43] = 230, True
    assert np.abs(restored(painting, speck)[speck] - 100).max() <= 8


def test_growing_is_round():
    dot = np.zeros(SHAPE, bool)
    dot[45, 60] = True
    restored(SCAN, dot, "--grow=25")
    assert overlap(read_mask("b.fill.png"), DISC) > 0.94


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"points": CORNERS}, polygon2mask(SHAPE, np.fliplr(CORNERS))),
        ({"points": CORNERS, "shape_type": None}, polygon2mask(SHAPE, np.fliplr(CORNERS))),
        ({"points": [[60, 45], [75, 65]], "shape_type": "circle"}, DISC),
        ({"points": [[140.2, 95], [0, 50]], "shape_type": "rectangle"}, np.indices(SHAPE)[0] >= 50),
        ({"points": [[0, 20], [128, 20]], "shape_type": "line"}, abs(np.indices(SHAPE)[0] - 20.5) < 5),
        (
            {
                "points": [[30, 10], [127, 95]],
                "shape_type": "mask",
                "mask": stencil(DISC[10:, 30:]),
            },
            DISC,
        ),
    ],
)
def test_labelme_shapes(shape, expected):
    assert overlap(hole_of(labelme(shape, encoding="utf-8-sig")), expected) > 0.94


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_labels_are_judged_over_a_whole_folder(encoding, capsys):
    for name, label in ("a", "缺失"), ("b", "印章"):
        write_image(f"scans/{name}.png", SCAN)
        labelme(CIRCLE | {"label": label}, name=f"scans/{name}.json", encoding=encoding)
    command = ["restore", "scans", "--mask=scans", "--out=done", "--method=telea"]
    assert main(command) == main([*command, "--labels=印章儿"]) == 2
    errors = capsys.readouterr().err
    assert "name those that are losses" in errors and "Did you mean '印章'" in errors
    assert main([*command, "--labels=缺失"]) == 0
    assert overlap(read_mask("done/a.fill.png"), DISC) > 0.94
    assert np.array_equal(read_image("done/b.png"), SCAN)


@pytest.mark.parametrize(("label", "chosen"), [("_background_", []), ("seal", ["缺失"])])
def test_a_later_shape_that_is_no_loss_is_an_island_of_paint(label, chosen):
    everything = {"points": [[0, 0], [127, 95]], "shape_type": "rectangle"}
    assert overlap(~hole_of(labelme(everything, CIRCLE | {"label": label}), labels=chosen), DISC) > 0.94


def test_a_line_strip_has_no_notch_at_a_bend():
    hole = hole_of(labelme({"points": [[20, 80], [60, 20], [100, 80]], "shape_type": "linestrip"}))
    assert hole[17:24, 58:63].all()


def test_a_bend_of_any_angle_is_covered_and_no_wider_than_its_line():
    rng, (rows, columns) = np.random.default_rng(0), np.indices(SHAPE)
    from_bend = np.hypot(columns - 60, rows - 45)
    for first, last in rng.uniform((0, 0), (127, 95), (200, 2, 2)).tolist():
        points = [first, [60, 45], last]
        hole = hole_of(labelme({"points": points, "shape_type": "linestrip"}))
        middle = cv2.polylines(np.zeros(SHAPE, np.uint8), [np.int32(points)], False, 1)
        assert hole[from_bend < 4].all()
        assert ndimage.distance_transform_edt(middle == 0)[hole].max() < 7


@pytest.mark.parametrize(
    ("shape", "fields", "message"),
    [
        ({"points": CORNERS}, {"imageWidth": 64}, "drawn on an image of 64x96"),
        ({"points": CORNERS, "label": "裂纹"}, {"encoding": "utf-16"}, "neither UTF-8 nor GBK"),
        ({"points": CORNERS[:1]}, {}, "only one point"),
        ({"points": []}, {}, "not a LabelMe file"),
        (CIRCLE | {"shape_type": "star"}, {}, "not known"),
        (CIRCLE | {"points": [[-9e6, 0], [10, 10]]}, {}, "far outside"),
        (CIRCLE | {"shape_type": "mask", "mask": stencil(np.ones((1, 999), bool))}, {}, "far larger"),
        ({"points": CORNERS[:2], "shape_type": "mask"}, {}, "mask that cannot be drawn"),
    ],
)
def test_bad_labelme_files(shape, fields, message):
    with pytest.raises(BadInput, match=message):
        hole_of(labelme(shape, **fields))


@pytest.mark.parametrize("name", ["copy.png", "copy.jpg"])
@pytest.mark.parametrize(("colour", "opacity"), [((255, 0, 0), 1), ((0, 0, 0), 1), ((0, 255, 0), 0.6)])
@pytest.mark.parametrize("marks", [DISC, RING], ids=["painted", "outlined"])
def test_a_marked_copy(name, colour, opacity, marks):
    share = opacity * marks[..., None]
    assert overlap(hole_of(name, (share * colour + (1 - share) * SCAN).astype(np.uint8)), DISC) > 0.97


@pytest.mark.parametrize("ground", [0, 255], ids=["rubbing", "line drawing"])
def test_a_copy_of_a_black_and_white_scan_is_not_read_as_a_mask(ground):
    scan = np.full((*SHAPE, 3), ground, np.uint8)
    scan[:, ::9] = 255 - ground
    write_image("scan.png", scan)
    for name in ("copy.png", "copy.jpg"):
        assert overlap(hole_of(name, np.where(DISC[..., None], np.uint8([255, 0, 0]), scan)), DISC) > 0.97
    assert np.array_equal(hole_of("mask.png", DISC), DISC)
    with pytest.raises(BadInput, match="could be a copy of it or a mask"):
        hole_of("white.png", np.where(DISC[..., None], np.uint8(255), scan))
    assert np.array_equal(hole_of("white.png", hole_colour="white"), DISC | (scan[..., 0] > 0))


@pytest.mark.parametrize(
    ("ground", "mark", "other"),
    [(SCAN, (255, 0, 0), (0, 0, 255)), (np.zeros((*SHAPE, 4), np.uint8), (255, 0, 0, 255), (255, 0, 0, 102))],
    ids=["second colour", "faint stroke"],
)
def test_a_mark_unlike_the_others_is_never_dropped_in_silence(ground, mark, other):
    picture = ground.copy()
    picture[DISC], picture[80:90, 110:120] = mark, other
    write_image("marks.png", picture)
    hole, remark = read_markings(Path("marks.png"), read_scan(Path("scan.png")), MaskOptions())
    assert hole[80:90, 110:120].all() or "(100 pixels, from x=110, y=80)" in remark


@pytest.mark.parametrize(
    "hole",
    [np.indices(SHAPE)[0] % 20 < 8, np.pad(np.zeros((90, 122), bool), 3, constant_values=True), DISC],
    ids=["bands over 42%", "worn edges", "disc"],
)
def test_a_mask_is_taken_and_its_inverse_is_questioned(hole):
    assert np.array_equal(hole_of("mask.png", hole, outlines="keep"), hole)
    with pytest.raises(BadInput, match="may be inverted"):
        hole_of("mask.png", ~hole)


def test_a_dark_mask_is_no_copy_of_a_scan_on_a_black_backdrop():
    write_image("scan.png", SCAN * (np.indices(SHAPE)[1] < 64)[..., None])
    assert np.array_equal(hole_of("mask.png", DISC[..., None] * np.array([0, 100, 0], np.uint8)), DISC)


def test_white_paint_on_a_white_loss_is_seen_but_other_white_is_not():
    scan = np.where(ndimage.binary_erosion(DISC)[..., None], np.uint8(255), SCAN)
    scan[:9, :9] = 255
    write_image("scan.png", scan)
    assert np.array_equal(
        hole_of("copy.png", np.where(DISC[..., None], np.uint8(255), scan), outlines="keep"), DISC
    )


@pytest.mark.parametrize(
    ("copy", "message"),
    [(SCAN, "nothing marked"), (np.where(DISC[..., None], SCAN // 145 * 255, SCAN), "more than one colour")],
)
def test_a_copy_without_clear_marks_is_refused(copy, message):
    with pytest.raises(BadInput, match=message):
        hole_of("copy.png", copy)


def test_an_outline_in_a_mask_is_filled_on_request_and_a_mesh_of_cracks_is_not_taken_for_one():
    with pytest.raises(BadInput, match="1 closed outline and little else"):
        hole_of("ring.png", RING)
    assert np.array_equal(hole_of("ring.png", outlines="fill"), DISC)
    assert np.array_equal(hole_of("ring.png", outlines="keep"), RING)
    mesh = (np.indices(SHAPE) % 30 == 4).any(axis=0)
    assert np.array_equal(hole_of("mesh.png", mesh), mesh)
