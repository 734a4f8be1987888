"""Networks in the shapes that research repositories give them: wrappers, and the trial of conventions."""

import copy
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import image_batch
from inkmend.core.user_files import UserFile
from inkmend.methods.interface import Track, make_problem
from inkmend.methods.networks.frame import smooth_fill
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_specs
from inkmend.methods.user_network import Network

HOLE = np.zeros((32, 32), bool)
HOLE[8:20, 10:20] = True


@pytest.fixture(scope="module")
def problem(pictures):
    return make_problem(Track.INPAINT, pictures[0][:32, :32], HOLE, None, 0)


def load(method):
    return load_restorer(parse_specs([method])[0], lambda: "cpu")


class Around(nn.Module):
    def __init__(self, network, call):
        super().__init__()
        self.network, self.call = network, call

    def forward(self, image, mask):
        return self.call(self.network, image, mask)


def layers():
    steps = [nn.Conv2d(4, 16, 4, 2, 1)] + [nn.Conv2d(16, 16, 3, 1, rate, rate) for rate in (1, 2, 2)]
    hidden = [layer for step in steps for layer in (step, nn.LeakyReLU(0.2))]
    return nn.Sequential(*hidden, nn.Conv2d(16, 3, 1), nn.Upsample(scale_factor=2))


def stacked(network, image, mask):
    return network(torch.cat([image, mask], 1))


def advice(network, problem, **conventions):
    with pytest.raises(BadInput, match="clearly better") as refusal:
        load(Network(network, **conventions)).restore([problem])
    better, present = re.findall(r" (\+\S+)", str(refusal.value))
    return [
        {key.replace(".", "_"): value for key, value in re.findall(r"\+([\w.]+)=([^+]+)", each)}
        for each in (better, present)
    ]


def test_a_network_trained_as_aot_gan_is_gets_its_convention_named_and_can_overrule_it(pictures, problem):
    torch.manual_seed(0)
    network = Around(layers(), lambda *arguments: stacked(*arguments).tanh())
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=400)
    crops = image_batch(pictures, "cpu")[..., :24, :24].repeat(2, 1, 1, 1)
    for _ in range(schedule.total_steps):
        images = (crops * (0.5 + torch.rand(8, 1, 1, 1))).clamp(0, 1) * 2 - 1
        hole = F.interpolate(torch.rand(8, 1, 3, 3), 24).gt(0.7).float()
        optimiser.zero_grad()
        F.l1_loss(network(images * (1 - hole) + hole, hole), images).backward()
        optimiser.step()
        schedule.step()

    better, present = advice(network, problem)
    assert better == {"input_range": "-1..1", "input_fill": "white"}
    assert advice(network, problem, input_fill="white")[0] == {"input_range": "-1..1"}
    for conventions in (better, present):
        load(Network(network, **conventions)).restore([problem])


@pytest.fixture(scope="module")
def shipped():
    return load("pconv").method.network


def one_size(network, image, known):
    assert image.shape[2:] == HOLE.shape
    return network(image, 1 - known)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda network, image, hole: network(image / 255, hole) * 255, {"input_range": "0..255"}),
        (one_size, {"input_mask": "known"}),
        (
            lambda network, image, _: network(image, (image.sum(1, True) == 0).float()),
            {"input_fill": "black"},
        ),
    ],
)
def test_a_shipped_network_in_another_convention_is_found(shipped, call, expected, problem):
    assert advice(Around(shipped, call), problem)[0] == expected


def test_an_honest_network_passes_cheaply_and_in_silence(shipped, problem, capsys):
    sides = []

    def call(network, image, hole):
        sides.append(image.shape[2])
        return network(image, hole)

    restorer = load(Around(shipped, call))
    np.testing.assert_array_equal(restorer.restore([problem]), restorer.restore([problem]))
    assert sum(side**2 for side in sides) < 2 * 256**2
    assert "badly" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "call",
    [
        stacked,
        lambda network, image, hole: image + stacked(network, image, hole).tanh(),
        lambda network, image, hole: smooth_fill(image, hole) + stacked(network, image, hole),
        lambda network, image, hole: smooth_fill(image, hole) + stacked(network, image, hole).tanh(),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_random_weights_are_never_stopped_nor_changed(call, seed, problem):
    torch.manual_seed(seed)
    network = Around(layers(), call)
    restorer = load(network)
    restorer.restore([problem])
    torch.testing.assert_close(restorer.method.network.state_dict(), network.state_dict(), rtol=0, atol=0)


GENERATOR = """
import torch
from .common import layer

class Generator(torch.nn.Module):
    def __init__(self, args):
        super().__init__()
        self.first, self.last = layer(5, args.widths.first), layer(args["widths"]["first"], 3)

    def forward(self, stacked, mask):
        return self.last(self.first(stacked)).sigmoid()
"""
WRAPPER = """
import torch
from model.networks import Generator

class Wrapper(torch.nn.Module):
    def __init__(self, frozen=True, **options):
        super().__init__()
        self.G, self.edges = Generator(**options), torch.nn.Conv2d(1, 1, 1).requires_grad_(not frozen)
        self.register_buffer("mean", torch.ones(1))

    def forward(self, image, hole): ...
"""
ARGS = '+args={"widths": {"first": 4, "last": 3}}'


@pytest.fixture
def generator(tmp_path, monkeypatch):
    """Its repository is the working directory, and its checkpoint is w.pt."""
    monkeypatch.chdir(tmp_path)
    for name in ("path", "argv", "dont_write_bytecode"):
        monkeypatch.setattr(sys, name, copy.copy(getattr(sys, name)))
    Path("model").mkdir()
    Path("model/common.py").write_text("from torch import nn\nlayer = lambda *ends: nn.Conv2d(*ends, 1)")
    Path("model/networks.py").write_text(GENERATOR)
    Path("wrapper.py").write_text(WRAPPER)

    class Settings(dict):
        __getattr__ = dict.get

    network = UserFile(Path("model/networks.py")).get("Generator")(Settings(widths=Settings(first=4)))
    torch.save({"generator": network.state_dict(), "critic": nn.Linear(1, 1).state_dict()}, "w.pt")
    yield network
    for name in ("wrapper", "model", "model.common", "model.networks"):
        sys.modules.pop(name, None)


def test_the_wrapper_that_a_shape_error_shows_takes_the_checkpoint_as_it_is(generator, problem):
    with pytest.raises(BadInput, match="5 channels") as refusal:
        load(f"model/networks.py:Generator@w.pt{ARGS}").restore([problem])
    [shown] = pickle.loads(pickle.dumps(refusal.value)).__notes__
    Path("wrapper.py").write_text(shown.replace("image * (1 - hole)", "torch.cat([image, hole, hole], 1)"))
    [output] = load(f"wrapper.py:Wrapper@w.pt{ARGS}").restore([problem])
    inputs = torch.tensor(np.dstack([problem.damaged / 255, HOLE, HOLE])).float().permute(2, 0, 1)
    np.testing.assert_allclose(output, 255 * generator(inputs, None).detach().permute(1, 2, 0), atol=0.51)


def test_a_wrapper_keeps_its_constants_and_no_trainable_part_goes_without_weights(generator, capsys):
    state = generator.state_dict()
    torch.save({"G": state, "D": nn.Linear(1, 1).state_dict()}, "namesake.pt")
    for text in ("w.pt", "namesake.pt+checkpoint.key=G"):
        torch.testing.assert_close(
            load(f"wrapper.py:Wrapper@{text}{ARGS}").method.network.G.state_dict(), state
        )
        assert "into Wrapper.G, and not into 'mean', 'edges'" in capsys.readouterr().err
    for text, message in {"namesake.pt": r"add \+checkpoint.key=G", "w.pt+frozen=false": "lacks"}.items():
        with pytest.raises(BadInput, match=message):
            load(f"wrapper.py:Wrapper@{text}{ARGS}")
