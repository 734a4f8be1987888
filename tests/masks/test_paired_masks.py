import numpy as np
import pytest

from inkmend.core.errors import BadInput
from inkmend.datasets.images import write_image
from inkmend.engine.damaged import DamagedDataset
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
    (tmp_path / "c_mask000.png").unlink()
    with pytest.raises(BadInput, match="none for 'c'"):
        rows_lost(**options)


def test_a_larger_numbered_pool_stays_a_pool(tmp_path, pictures, capsys):
    options = lay_out(tmp_path, pictures, "masks/{}.png", {"0": 8, "1": 8})
    write_image(tmp_path / "masks" / "2.png", np.indices((64, 64))[0] < 16)
    assert rows_lost(**options, hole_colour="white") == {"0": 16, "1": 16}
    assert "as a pool" in capsys.readouterr().err
