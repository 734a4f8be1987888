"""The leaderboard's `bench-restore` is the command."""

import numpy as np

from inkmend.cli.app import main
from inkmend.datasets.images import read_image, write_image
from inkmend.datasets.synthetic import paint
from inkmend.methods.interface import Track, make_problem
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec


def test_its_pixels_are_those_that_the_command_writes(tmp_path):
    image, hole = paint(0, 256).image[64:192].copy(), np.zeros((128, 256), bool)
    hole[20:110, 30:120] = hole[40:42, 100:] = hole[80:83, 200:203] = True  # three levels, a crack, a speck
    image[19:111, 29:121] = 255  # which the mask misses by a pixel
    scan, mask, out = (str(tmp_path / name) for name in ("scan.png", "mask.png", "out.png"))
    write_image(scan, image)
    write_image(mask, hole)
    assert main(["restore", scan, "--mask", mask, "--out", out, "--seed", "7", "--device", "cpu"]) == 0
    method = load_restorer(parse_spec("bench-restore"), lambda: "cpu")
    [output] = method.restore([make_problem(Track.INPAINT, image, hole, None, 7)])
    assert np.array_equal(output, read_image(out))
