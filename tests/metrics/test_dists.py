import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torchmetrics.functional.image import dists as library

from inkmend.core.networks.backbones import vgg16
from inkmend.core.networks.tensors import image_batch
from inkmend.metrics import tiles


@pytest.fixture(scope="module")
def expected(scorer_or_skip):
    """torchmetrics' own network, handed the trunk that it would download. On flat paper it needs float64."""
    scorer_or_skip(["dists"])
    trunk = SimpleNamespace(features=copy.deepcopy(vgg16(torch.device("cpu"))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(library, "vgg16", lambda **_: trunk)
        network = library.DISTSNetwork().double().requires_grad_(False)
    return lambda *pair: pytest.approx(
        float(network(*(image_batch([x], "cpu").double() for x in pair))), abs=2e-6
    )


@pytest.mark.parametrize("calibration", ["I08"], indirect=True)
def test_the_published_score(calibration, expected, score):
    """From results_official.csv in IQA-PyTorch."""
    assert score(["dists"], *calibration[:2])["dists"] == pytest.approx(0.02867, abs=5e-6)


@pytest.mark.parametrize("sparse", [True, False], ids=["cpu", "the route of a gpu"])
def test_equal_to_torchmetrics_whole_and_in_tiles(
    sparse, expected, scorer_or_skip, make_pair, compare, monkeypatch
):
    scorer = scorer_or_skip(["dists"])
    scorer._families[0]._sparse = sparse
    image, restored, _ = make_pair(7, 275)
    value = expected(image, restored)
    _, changed, same = compare(scorer, image, restored, image)
    assert (changed.values["dists"], same.values["dists"]) == (value, 0)
    monkeypatch.setattr(tiles, "_WHOLE_PIXELS", 0)
    monkeypatch.setattr(tiles, "_TILE", 144)
    assert compare(scorer, image, restored)[1].values["dists"] == value


def test_one_speck_on_bare_paper(expected, score):
    paper = np.full((37, 30, 3), 240, np.uint8)
    restored = paper.copy()
    restored[20, 13] = 230
    assert score(["dists"], paper, restored)["dists"] == expected(paper, restored)
