import pytest
import torch
from torch import nn
from torchvision.models import ResNet18_Weights, resnet18
from torchvision.ops import DeformConv2d

from inkmend.core.system.cost import count

MODES = [torch.no_grad, torch.inference_mode, torch.enable_grad]


def test_resnet_has_the_counts_that_torchvision_publishes():
    published, network = ResNet18_Weights.IMAGENET1K_V1.meta, resnet18().eval()
    with torch.inference_mode():
        counts = count(lambda: network(torch.zeros(1, 3, 224, 224)))
    assert counts["params"] == published["num_params"] / 1e6
    assert counts["flops"] / 2 == pytest.approx(published["_ops"], abs=5e-4)  # theirs are multiply-adds


@pytest.mark.parametrize("mode", MODES)
def test_attention_is_counted_though_torch_would_fuse_it(mode):
    tokens, width, hidden = 10, 16, 24
    layer = nn.TransformerEncoderLayer(width, 2, hidden, batch_first=True).eval()
    with mode():
        flops = count(lambda: layer(torch.ones(1, tokens, width)))["flops"]
    multiply_adds = 4 * tokens * width**2 + 2 * tokens**2 * width + 2 * tokens * width * hidden
    assert flops * 1e9 == pytest.approx(2 * multiply_adds)
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("form", [lambda net: net, lambda net: net.forward, torch.jit.script])
def test_a_network_that_runs_twice_has_its_parameters_once(form):
    network = form(nn.Sequential(nn.Conv2d(3, 3, 1), nn.Upsample(scale_factor=1.0, mode="bilinear")))
    counts = count(lambda: network(network(torch.ones(1, 3, 4, 5))))
    assert counts == pytest.approx({"params": 12e-6, "flops": 2 * 2 * 9 * 20e-9})


def test_what_cannot_be_counted_is_left_out():
    assert count(lambda: torch.ones(3).sum()) == {}
    plain, deformed, image = nn.Conv2d(1, 2, 1), DeformConv2d(1, 1, 1), torch.ones(1, 1, 4, 4)
    assert count(lambda: deformed(image, plain(image))) == {"params": 6e-6}
