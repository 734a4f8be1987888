import random

import pytest

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.datasets.images import read_mask
from inkmend.masks.ratio import RatioBin
from inkmend.masks.sources import open_masks

BIN = RatioBin(20, 30)


def generator(folder, body, head=""):
    folder.mkdir(exist_ok=True)
    (folder / "m.py").write_text(
        f"import random, numpy as np\n{head}\ndef draw(rng, shape, fraction):\n    return {body}\n"
    )
    return f"{folder / 'm.py'}:draw"


@pytest.mark.parametrize(
    "body",
    [
        "rng.random(shape) < fraction",
        "(np.random.rand(1, *shape) < random.random()).astype('float32')",  # as LaMa's does
        "np.uint8(rng.random((*shape, 1)) < fraction) * 255",
    ],
)
def test_masks_follow_from_the_seed_and_lie_in_the_bin(tmp_path, body):
    (source,) = open_masks(generator(tmp_path, body))
    state = random.getstate()
    first, other, reseeded, again = (
        source.hole(image, (20, 30), BIN, seed) for image, seed in [("a", 0), ("b", 0), ("a", 1), ("a", 0)]
    )
    assert first.dtype == bool and first.shape == (20, 30) and 120 <= first.sum() < 180
    assert (first == again).all() and (first != other).any() and (first != reseeded).any()
    assert source.kind == "m.py:draw" and random.getstate() == state


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rng.random(shape) < 0.75", r"no mask with 20-30% .* only [67]\d"),
        ("np.random.default_rng().random(shape) < fraction", "different masks for one seed"),
        ("rng.random(shape)", "other than 0 and 1"),
        ("np.ones((3, 3))", r"shape \(3, 3\)"),
        ("None", "returned None"),
        ("1 / 0", "raised ZeroDivisionError"),
        ("(", "cannot be loaded: SyntaxError"),
    ],
)
def test_a_faulty_generator_is_refused(tmp_path, body, message):
    with pytest.raises(BadInput, match=message):
        open_masks(generator(tmp_path, body))[0].check(BIN, 16)


def test_an_edit_to_a_module_that_it_imports_is_never_served_stale(run, tmp_path, no_views, monkeypatch):
    monkeypatch.chdir(tmp_path)
    masks = generator(tmp_path / "own", "np.indices(shape)[0] < mask_rows.ROWS", "import mask_rows")
    for rows in (14, 16):
        (tmp_path / "own" / "mask_rows.py").write_text(f"ROWS = {rows}\n")
        cases = run(masks=f"box,{masks}", out=None).cases
        assert set(cases[cases.mask_kind == "m.py:draw"].hole_fraction) == {rows / 64}


def test_bench_masks_writes_them_and_their_prints_go_to_stderr(tmp_path, capsys):
    kind = generator(tmp_path, "print('drawn') or np.indices(shape)[1] < 4", "print('drawn')")
    assert main(["masks", "--kind", kind, "--count", "1", "--size", "16", "--out", str(tmp_path / "o")]) == 0
    assert read_mask(tmp_path / "o" / "m-draw-20-30-00000.png")[:, :4].all()
    assert "drawn" not in capsys.readouterr().out
