import numpy as np
import pytest

from inkmend.core.errors import BadInput
from inkmend.datasets.images import write_image
from inkmend.engine.cases import DamagedDataset
from inkmend.engine.options import DataOptions

ROWS = {"a": 8, "b": 14, "c": 18}


def lay_out(root, pictures, form, rows=ROWS):
    """Oblong paintings, whose masks mark the top rows of the centre square and all beside it."""
    for (name, count), picture in zip(rows.items(), pictures, strict=False):
        write_image(root / f"{name}.png", np.hstack([picture, picture]))
        hole = np.indices((64, 64))[0] < count
        write_image(root / form.format(name), np.pad(hole, ((0, 0), (32, 32)), constant_values=True))
    return {"dataset": root, "masks": root / "masks" if "/" in form else root, "size": 64}


def rows_lost(**options):
    source = DamagedDataset(DataOptions.checked(options))
    return {name: source.hole(name, source.cells[0], (64, 64)).sum() / 64 for name in source.names}


@pytest.mark.parametrize("form", ["masks/{}.png", "masks/mask_{}.bmp", "masks/test/{}.png", "{}_mask001.png"])
def test_each_painting_gets_its_own_mask(tmp_path, pictures, form):
    options = lay_out(tmp_path, pictures, form)
    assert rows_lost(**options) == ROWS
    assert rows_lost(**options, mask_ratio="20-30") == {"b": 14, "c": 18}


def test_masks_that_cannot_be_paired_are_refused(tmp_path, pictures):
    options = lay_out(tmp_path, pictures, "{}_mask000.png")
    with pytest.raises(BadInput, match="one bin only"):
        rows_lost(**options, mask_ratio="10-20,20-30")
    write_image(tmp_path / "b_mask001.png", np.eye(64, dtype=bool))
    with pytest.raises(BadInput, match="several masks for 'b'"):
        rows_lost(**options)


@pytest.mark.parametrize("form", ["masks/{}.png", "masks/{}_hole.png", "masks/other/{}.png"])
@pytest.mark.parametrize("absent", ["c", "bc"])
def test_masks_for_some_paintings_are_a_pool_only_on_request(tmp_path, pictures, form, absent):
    options = lay_out(tmp_path, pictures, form)
    for name in absent:
        (tmp_path / form.format(name)).unlink()
    with pytest.raises(BadInput, match=r"has no mask for .*'c'.*\+pool=true"):
        rows_lost(**options)
    options |= {"masks": f"{options['masks']}+pool=true", "hole_colour": "white", "mask_ratio": "50-60"}
    assert rows_lost(**options) == dict.fromkeys("abc", 36)


def test_a_mask_has_the_proportions_of_its_painting_or_of_the_scored_square(tmp_path, pictures):
    options = lay_out(tmp_path, pictures, "masks/{}.png")
    for shape in [(32, 64), (33, 65), (32, 32)]:
        write_image(tmp_path / "masks/a.png", np.indices(shape)[0] < 4)
        assert rows_lost(**options)["a"] == pytest.approx(8, abs=0.3)
    with pytest.raises(BadInput, match=r"a: the painting is 128x64 and its mask .* is 32x32"):
        rows_lost(**options | {"size": "native", "hole_colour": "white"})
    write_image(tmp_path / "masks/a.png", np.indices((32, 40))[0] < 4)
    with pytest.raises(BadInput, match="is 40x32"):
        rows_lost(**options)


def test_paired_masks_beside_a_kind_need_a_bin(tmp_path, pictures):
    options = lay_out(tmp_path, pictures, "masks/{}.png")
    options["masks"] = f"box,{options['masks']}"
    with pytest.raises(BadInput, match="give one --mask-ratio"):
        rows_lost(**options)
    data = DamagedDataset(DataOptions.checked(options | {"mask_ratio": "20-30"}))
    assert data.names == ["b", "c"] and data.hole("c", data.cells[1], (64, 64)).sum() == 18 * 64
    assert "2 of 3 paintings" in data.describe()
    assert "generated as box, and paired by name" in data.describe()


def test_a_larger_numbered_pool_stays_a_pool(tmp_path, pictures, capsys):
    options = lay_out(tmp_path, pictures, "masks/{}.png", {"0": 8, "1": 8})
    write_image(tmp_path / "masks" / "2.png", np.indices((64, 64))[0] < 16)
    assert rows_lost(**options, hole_colour="white") == {"0": 16, "1": 16}
    assert "as a pool" in capsys.readouterr().err
    assert rows_lost(**options | {"masks": f"{options['masks']}+pool=false"}) == {"0": 8, "1": 8}


def test_remarks_name_the_enlarged_paintings(tmp_path, pictures):
    write_image(tmp_path / "large.png", pictures[0])
    write_image(tmp_path / "small.png", pictures[1][:31])
    for size, expected in [(32, 1), (31, 0), ("native", 0)]:
        data = DamagedDataset(DataOptions.checked({"dataset": tmp_path, "size": size}))
        for name in data.names:
            data.painting(name)
        assert len(data.remarks()) == expected
        assert all(
            "Enlarged to 32x32" in line and "1 of 2 paintings ('small')" in line for line in data.remarks()
        )
