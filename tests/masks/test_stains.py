"""Stains: their regions are exact and hold all of them, and they look like what they are called."""

import numpy as np
import pytest
from PIL import Image

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.datasets.images import read_image, read_mask, write_image
from inkmend.masks.kinds import STAIN_KINDS
from inkmend.masks.ratio import RatioBin
from inkmend.masks.stain_sources import GeneratedStains, StainFolder, open_stains
from inkmend.masks.stains import absorbance_of, stained

USUAL = RatioBin(20, 30)


def stain(kind, shape=(256, 256), ratio=USUAL, seed=0, image="a"):
    return GeneratedStains(kind).stain(image, shape, ratio, seed)


@pytest.mark.parametrize("kind", [*STAIN_KINDS, "real"])
@pytest.mark.parametrize(
    ("shape", "low"), [((256, 256), 20), ((37, 301), 0), ((16, 16), 89), ((300, 260), 55)]
)
def test_the_region_lies_in_a_bin_of_one_percent_and_holds_all_of_the_stain(kind, shape, low, real_stains):
    source = StainFolder(real_stains) if kind == "real" else GeneratedStains(kind)
    absorbance, region = source.stain("a", shape, RatioBin(low, low + 1), 0)
    assert region.any() and low * region.size <= 100 * region.sum() < (low + 1) * region.size
    assert absorbance.shape == (*shape, 3) and np.isfinite(absorbance).all()
    assert absorbance[region].any() and not absorbance[~region].any()


@pytest.mark.parametrize("kind", STAIN_KINDS)
def test_a_stain_fills_most_of_its_region_and_strokes_show_through_it(kind):
    absorbance, region = stain(kind)
    paper, ink = (stained(np.full((256, 256, 3), level, np.uint8), absorbance) for level in (200, 50))
    assert (paper != 200).any(axis=2)[region].mean() > 0.6
    assert np.quantile((paper.astype(int) - ink)[region], 0.01) > 25


def test_a_stain_follows_from_the_seed_and_the_painting_and_is_the_same_at_any_size():
    first = stain("mixed")
    np.testing.assert_array_equal(first.absorbance, stain("mixed").absorbance)
    for other in (stain("mixed", seed=1), stain("mixed", image="b")):
        assert (other.region == first.region).mean() < 0.8
    assert (stain("mixed", (512, 512)).region[::2, ::2] == first.region).mean() > 0.95


def test_foxing_and_tide_lines_are_brown_and_only_a_crease_has_a_lit_side():
    for kind in ("foxing", "tide"):
        red, green, blue = stain(kind).absorbance.sum((0, 1))
        assert 0 < red < green < blue
    assert {
        kind for kind in ("foxing", "mould", "tide", "crease") if stain(kind).absorbance.min() < -0.02
    } == {"crease"}


def test_a_real_stain_is_read_by_the_law_of_beer_and_lambert():
    picture = np.full((40, 40, 3), (240, 220, 200), np.uint8)
    picture[15:25, 15:25] = 120, 55, 25  # a half, a quarter and an eighth of the light
    absorbance = absorbance_of(picture)
    np.testing.assert_allclose(absorbance[20, 20], np.log([2, 4, 8]), rtol=1e-5)
    assert not absorbance[:15].any()
    assert stained(np.full((40, 40, 3), 80, np.uint8), absorbance)[20, 20].tolist() == [40, 20, 10]


def test_a_folder_takes_large_photographs_and_says_which_show_no_stain(real_stains, tmp_path, capsys):
    Image.open(real_stains / "0.png").resize((1200, 900)).save(tmp_path / "large.jpg")
    write_image(tmp_path / "blank.png", np.full((30, 30, 3), 230, np.uint8))
    [folder] = open_stains(str(tmp_path))
    assert "1 real one" in folder.describe() and "'blank'" in capsys.readouterr().err
    assert USUAL.contains(folder.stain("a", (64, 64), USUAL, 0).region)


@pytest.mark.parametrize(
    ("ground", "spot", "message"),
    [(0, 255, "is a mask"), (255, 0, "is a mask"), (230, 230, "shows no stain")],
)
def test_masks_and_blank_paper_are_not_taken_for_stains(ground, spot, message, tmp_path):
    picture = np.full((40, 40, 3), ground, np.uint8)
    picture[10:20, 10:20] = spot
    write_image(tmp_path / "a.png", picture)
    with pytest.raises(BadInput, match=message):
        open_stains(str(tmp_path))


def test_the_commands_list_and_write_stains(tmp_path, capsys):
    assert main(["list", "stains"]) == 0 and "tide" in capsys.readouterr().out
    command = ["masks", "--kind", "tide", "--count", "1", "--size", "64", "--out", str(tmp_path)]
    assert main(command) == 2 and "add --track stains" in capsys.readouterr().err
    assert main([*command, "--track", "stains"]) == 0
    picture, region = (
        read_image(tmp_path / "stains/tide-20-30-00000.png"),
        read_mask(tmp_path / "masks/tide-20-30-00000.png"),
    )
    assert USUAL.contains(region) and np.ptp(picture[~region]) == 0 < np.ptp(picture[region])
