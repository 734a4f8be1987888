import shutil

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import pyvips

import inkmend
from inkmend.baselines.classical import telea
from inkmend.core.errors import BadInput
from inkmend.datasets.images import read_image, read_mask, write_image
from inkmend.engine.external.export import export
from inkmend.engine.options import ExportOptions

pytestmark = pytest.mark.usefixtures("no_views")


def export_and_restore(tmp_path, **data):
    """As a user's model elsewhere might, this spoils the pixels outside the hole and saves another format."""
    export(ExportOptions.checked({**data, "out": tmp_path / "export"}))
    for path in (tmp_path / "export" / "damaged").rglob("*.png"):
        name = path.relative_to(tmp_path / "export" / "damaged")
        hole = read_mask(tmp_path / "export" / "masks" / name)
        write_image(
            tmp_path / "mine" / name.with_suffix(".tif"), telea(read_image(path), hole) * hole[..., None]
        )
    return {
        "reference": tmp_path / "export" / "reference",
        "metrics": "psnr,ssim",
        "out": tmp_path / "scored",
    }


@pytest.mark.parametrize(
    "data",
    [
        {"mask_ratio": "10-20,30-40", "masks": "box,crack", "seed": 3, "limit": 2},
        {"dataset": "synthetic", "limit": 1},
    ],
)
def test_scoring_an_export_equals_running_the_method(paintings, tmp_path, data):
    data = {"dataset": paintings, "size": 48} | data
    scored = inkmend.score(tmp_path / "mine", **export_and_restore(tmp_path, **data))
    run = inkmend.run("telea", **data, metrics="psnr,ssim", out=tmp_path / "run")
    assert scored.record.protocol == run.record.protocol
    pd.testing.assert_frame_equal(scored.summary.drop(columns="method"), run.summary.drop(columns="method"))


def test_plain_folders_are_scored_whole_without_masks(paintings, tmp_path):
    for path in paintings.rglob("*.png"):
        write_image(tmp_path / "a" / "out" / path.relative_to(paintings), read_image(path) ^ 1)
    shutil.copytree(paintings, tmp_path / "b" / "out")
    folders = [tmp_path / "a" / "out", tmp_path / "b" / "out"]
    results = inkmend.score(folders, reference=paintings, metrics="psnr", out=tmp_path / "scored")
    assert results.summary.set_index("method").value.to_dict() == {
        "a/out": pytest.approx(20 * np.log10(255)),
        "b/out": 100,
    }


def test_masks_that_look_inverted_need_their_colour_stated(tmp_path, pictures):
    hole = np.zeros((64, 64), bool)
    hole[16:48, 16:48] = True
    write_image(tmp_path / "originals/a.png", pictures[0])
    write_image(tmp_path / "masks/a.png", ~hole)
    write_image(tmp_path / "mine/a.png", telea(pictures[0], hole) ^ 1)
    options = {"reference": tmp_path / "originals", "masks": tmp_path / "masks", "out": tmp_path / "scored"}
    with pytest.raises(BadInput, match="may be inverted; state which colour is the hole"):
        inkmend.score(tmp_path / "mine", metrics="psnr", **options)
    inkmend.score(tmp_path / "mine", metrics="psnr", hole_colour="black", **options)


def test_missing_and_misfitting_files_are_named(paintings, tmp_path):
    options = export_and_restore(tmp_path, dataset=paintings, size=48)
    (tmp_path / "mine" / "10.tif").unlink()
    with pytest.raises(BadInput, match=r"no restoration for .?10"):
        inkmend.score(tmp_path / "mine", **options)
    write_image(tmp_path / "mine" / "10.png", np.zeros((40, 48, 3), np.uint8))
    with pytest.raises(BadInput, match=r"10\.png is 48x40 but .* is 48x48"):
        inkmend.score(tmp_path / "mine", **options)


def test_an_altered_export_does_not_pass_for_the_original_one(paintings, tmp_path):
    options = export_and_restore(tmp_path, dataset=paintings, size=48)
    write_image(tmp_path / "export" / "masks" / "1.png", np.eye(48, dtype=bool))
    with pytest.raises(BadInput, match=r"not those that export\.json"):
        inkmend.score(tmp_path / "mine", **options)
    with pytest.raises(BadInput, match="different export"):
        export(ExportOptions.checked({"dataset": paintings, "size": 32, "out": tmp_path / "export"}))


def test_an_export_is_completed_but_never_replaces_a_result(paintings, tmp_path):
    options = ExportOptions.checked({"dataset": paintings, "size": 32, "out": paintings / "problems"})
    first, damaged = export(options), options.out / "damaged"
    (damaged / "10.png").unlink()
    assert export(options) == first and (damaged / "10.png").exists()
    write_image(damaged / "1.png", result := read_image(damaged / "1.png") ^ 1)
    with pytest.raises(BadInput, match=r"1\.png holds a different picture"):
        export(options)
    assert np.array_equal(read_image(damaged / "1.png"), result)


def test_lamas_layout_and_results_that_lost_the_profile(tmp_path, pictures):
    """LaMa keeps masks beside the images, and names each result after its mask."""
    shown = pyvips.Image.new_from_array(pictures[0], interpretation="srgb")
    profile = shown.icc_transform("p3", input_profile="srgb").get("icc-profile-data")
    hole = np.indices((64, 64))[0] // 16 == 1
    write_image(tmp_path / "in" / "a_mask001.png", hole)
    PIL.Image.fromarray(pictures[0]).save(tmp_path / "in" / "a.png", icc_profile=profile)
    write_image(tmp_path / "stripped" / "a_mask001.png", filled := telea(pictures[0], hole))
    (tmp_path / "kept").mkdir()
    PIL.Image.fromarray(filled).save(tmp_path / "kept" / "a.png", icc_profile=profile)
    write_image(tmp_path / "converted" / "a.png", read_image(tmp_path / "kept" / "a.png"))
    write_image(tmp_path / "lossy" / "a.jpg", filled)
    folders = [tmp_path / name for name in ("kept", "stripped", "converted", "lossy")]
    options = {"reference": tmp_path / "in", "masks": tmp_path / "in", "metrics": "l1", "out": tmp_path / "r"}
    results = inkmend.score(folders, **options)
    l1 = results.summary.set_index("method").value
    assert l1["kept"] == l1["stripped"] == l1["converted"]
    remarks = {method.name: " ".join(method.remarks) for method in results.record.methods}
    assert "profile" in remarks["stripped"] and "JPEG" in remarks["lossy"] and not remarks["converted"]
    write_image(tmp_path / "bgr" / "a.png", read_image(tmp_path / "kept" / "a.png")[..., ::-1])
    with pytest.raises(BadInput, match="red and blue"):
        inkmend.score(tmp_path / "bgr", **options)
