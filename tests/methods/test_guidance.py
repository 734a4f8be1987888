import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from inkmend.core.errors import BadInput
from inkmend.datasets.synthetic import SyntheticDataset
from inkmend.methods.guidance.attributes import cluster_styles, nearest_cluster
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.guidance.segmenter import load_segmenter
from inkmend.methods.guidance.sketch import xdog
from inkmend.methods.networks.frame import Frame, smooth_fill


def test_algorithm_1_finds_planted_styles():
    rng = np.random.default_rng(0)
    styles = np.repeat(np.arange(4), 20)
    features = (3 * rng.normal(size=(4, 128))[styles] + rng.normal(size=(80, 128))).astype(np.float32)
    clusters = cluster_styles(features, seed=0)
    assert list(clusters.silhouettes) == list(range(2, 11))
    found = nearest_cluster(torch.from_numpy(features), torch.from_numpy(clusters.centres)).tolist()
    assert len(clusters.centres) == len(set(found)) == len(set(zip(styles, found, strict=True))) == 4


def test_a_fixed_number_of_styles_keeps_the_whole_curve():
    features = np.random.default_rng(0).normal(size=(6, 8)).astype(np.float32)
    clusters = cluster_styles(features, seed=0, count=4)
    assert len(clusters.centres) == 4 and list(clusters.silhouettes) == [2, 3, 4, 5]
    with pytest.raises(BadInput, match="6 clusters need more than 6"):
        cluster_styles(features, seed=0, count=6)


@pytest.mark.parametrize(
    ("sketcher", "message"),
    [
        ("xdgo", "Did you mean 'xdog'"),
        ("xdog@a", "no weights to replace"),
        ("depth-sensitive@a", "not exist"),
    ],
)
def test_a_bad_choice_of_extractor_is_explained(sketcher, message):
    with pytest.raises(BadInput, match=message):
        GuidanceConfig.parse(sketcher, None)


def test_readers_are_known_by_content_and_not_by_path(tmp_path):
    def identity(name, content):
        (tmp_path / name).write_bytes(content)
        return GuidanceConfig.parse("xdog", tmp_path / name).identity()

    assert GuidanceConfig.parse("XDoG", None).identity() is None
    assert identity("a", b"one") == identity("b", b"one") != identity("a", b"two")


def test_two_paintings_make_one_style():
    assert cluster_styles(np.eye(2, 8, dtype=np.float32), seed=0).centres.shape == (1, 8)


def test_xdog_equals_its_formula_in_scipy():
    grey = np.random.default_rng(0).random((2, 20, 30))
    line, surround = (
        gaussian_filter(grey, sigma, mode="nearest", radius=6, axes=(1, 2)) for sigma in (0.6, 2)
    )
    expected = 1 - np.tanh(8 * np.maximum((surround - line) / (surround + 0.3) - 0.004, 0))
    sketch = xdog(torch.from_numpy(grey).float()[:, None].expand(-1, 3, -1, -1))
    np.testing.assert_allclose(sketch[:, 0], expected, atol=1e-4)


def test_the_segmenter_reads_paintings_that_it_did_not_train_on():
    dataset, segmenter = SyntheticDataset("val"), load_segmenter(torch.device("cpu"))
    paintings = [dataset.load(name, 256) for name in dataset.names[:6]]
    assert np.mean([segmenter.segment(each.image) == each.labels for each in paintings]) > 0.8


@pytest.mark.parametrize("shape", [(40, 170), (170, 40)])
def test_the_segmenter_reads_a_scroll(shape):
    labels = load_segmenter(torch.device("cpu")).segment(np.full((*shape, 3), 200, np.uint8))
    assert labels.shape == shape
    assert labels.max() < 15


def test_the_smooth_fill_keeps_known_pixels_and_follows_a_gradient():
    ramp = torch.linspace(0.2, 0.8, 61).expand(1, 3, 45, 61)
    hole = torch.zeros(1, 1, 45, 61)
    hole[..., 10:35, 15:45] = 1
    fill = smooth_fill(ramp, hole)
    assert torch.equal(fill * (1 - hole), ramp * (1 - hole))
    assert (fill - ramp).abs().max() < 0.04


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_the_frame_is_invertible_and_blind_to_the_hole(share):
    torch.manual_seed(0)
    images, hole = torch.rand(2, 3, 32, 48), (torch.rand(2, 1, 32, 48) < share).float()
    frame = Frame.around(images, hole)
    torch.testing.assert_close(frame.decode(frame.encode(images)), images)
    assert torch.equal(frame.context, Frame.around(images * (1 - hole), hole).context)
