import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torchmetrics.classification import MulticlassJaccardIndex

from inkmend.core.errors import BadInput, WeightsUnavailable
from inkmend.metrics.scorer import Comparison, Scorer
from inkmend.metrics.sets import set_value


def read_red(image):
    return image[..., 0] // 22  # never one of the last three classes


def install(monkeypatch, load):
    monkeypatch.setitem(
        sys.modules, "inkmend.methods.guidance.segmenter", SimpleNamespace(load_segmenter=load)
    )


@pytest.fixture
def scorer(monkeypatch, scorer_or_skip):
    install(
        monkeypatch,
        lambda device: SimpleNamespace(
            segment_all=lambda images: [torch.tensor(read_red(x)) for x in images]
        ),
    )
    return scorer_or_skip(["miou"])


def miou(scorer, cases):
    comparisons = [Comparison(image, labels, [(restored, None)]) for image, labels, restored in cases]
    counts = [measured.features["confusion"] for _, [measured] in scorer.compare(comparisons)]
    return set_value("miou", {}, {"confusion": np.stack(counts)}, 0)


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("labelled", [True, False])
def test_equal_to_torchmetrics(count, labelled, scorer, make_pair):
    jaccard = MulticlassJaccardIndex(15, ignore_index=255)
    cases = []
    for seed in range(count):
        image, restored, _ = make_pair(20 + seed, 30, seed)
        truth = read_red(image)
        if labelled:
            truth[:3], truth[-2:] = 255, 14
        jaccard.update(torch.from_numpy(read_red(restored)).long(), torch.from_numpy(truth).long())
        cases.append((image, truth if labelled else None, restored))
    assert miou(scorer, cases) == pytest.approx(float(jaccard.compute()), abs=1e-6)


def test_rows_are_the_true_classes(scorer, compare):
    image = np.full((2, 3, 3), 22, np.uint8)
    counts = compare(scorer, image, image, labels=np.full((2, 3), 14, np.uint8))[1].features["confusion"]
    assert counts.shape == (15, 15)
    assert counts[14, 1] == counts.sum() == 6


def test_perfect_and_undefined_scores(scorer, make_pair):
    image = make_pair(16, 16)[0]
    assert miou(scorer, [(image, None, image)]) == 1
    assert math.isnan(miou(scorer, [(image, np.full((16, 16), 255, np.uint8), image)]))


def test_an_unknown_class_id_is_refused(scorer, make_pair, compare):
    with pytest.raises(BadInput, match="holds the id 15"):
        compare(scorer, make_pair(16, 16)[0], labels=np.full((16, 16), 15, np.uint8))


def test_without_its_weights_miou_is_left_out(monkeypatch):
    def fetch(part):
        raise WeightsUnavailable("no segmenter")

    monkeypatch.setattr("inkmend.metrics.scorer.fetch", fetch)
    scorer = Scorer(["miou", "psnr"], "cpu", required=False)
    assert (scorer.names, scorer.unavailable) == (["psnr"], {"miou": "no segmenter"})
