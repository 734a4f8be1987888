import pytest
import torch
from torch.nn import functional as F

from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.tcsmaf.blocks import MultiScaleAttention, SpatialKernel, predictive_filter
from inkmend.methods.tcsmaf.network import PRESETS, Generator


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def damaged(height=32, width=48):
    return torch.rand(2, 3, height, width), (torch.rand(2, 1, height, width) < 0.3).float()


def test_the_paper_preset_has_the_size_of_its_layer_plan():
    with torch.device("meta"):
        network = Generator(PRESETS["paper"].architecture)
    assert sum(weight.numel() for weight in network.parameters()) == 31_408_134


def test_filtering_equals_a_weighted_sum_of_unfolded_neighbourhoods():
    features, kernels = torch.randn(2, 8, 5, 7), torch.randn(2, 18, 5, 7)
    neighbours = F.unfold(features, 3, padding=1).view(2, 8, 9, 5, 7)
    weights = kernels.view(2, 9, 2, 5, 7)[:, :, torch.arange(8) % 2].transpose(1, 2)
    torch.testing.assert_close(predictive_filter(features, kernels), (neighbours * weights).sum(2))


@pytest.mark.parametrize("coordinates", [True, False])
def test_only_skm_knows_where_it_is(coordinates):
    kernels = SpatialKernel(4, 2, coordinates)(torch.ones(1, 4, 9, 12))[..., 1:-1, 1:-1]
    assert kernels.min() >= 0
    assert (kernels.std((2, 3)).max() > 1e-4) == coordinates


def test_each_msca_branch_reads_its_own_channels():
    attention, features = MultiScaleAttention(16, (3, 5, 7, 9)), torch.randn(1, 16, 12, 12)
    changed = features.clone()
    changed[:, 4:8] += 1
    moved = (attention(changed) - attention(features)).abs().amax((0, 2, 3)) > 0
    assert moved.tolist() == [False] * 4 + [True] * 4 + [False] * 8


def test_the_compact_network_starts_as_the_smooth_fill():
    images, hole = damaged()
    output = Generator(PRESETS["compact"].architecture)(images, hole)
    torch.testing.assert_close(output, smooth_fill(images, hole))


@pytest.mark.parametrize("ablation", [{}, {"coordinates": False}, {"attention_sides": ()}])
def test_every_weight_of_the_papers_design_gets_a_gradient(ablation):
    narrow = {"image_widths": (8, 16, 32, 64), "kernel_widths": (8, 8, 16, 16), "middle_blocks": 1}
    network = Generator(PRESETS["paper"].architecture.model_copy(update=narrow | ablation))
    images, hole = damaged()
    output = network(images, hole)
    assert 0 <= output.min() <= output.max() <= 1
    (output - images).abs().mean().backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []
