"""Finding a network's weights in the files that trainers and tools write."""

import pytest
import torch
from torch import nn

from inkmend.core.errors import BadInput
from inkmend.methods.networks.state_dicts import find_state, load_strictly

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


class Net(nn.Module):
    def __init__(self, mean=0.5):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 2, 1), nn.BatchNorm2d(2))
        self.layers[1].running_mean.normal_()
        self.register_buffer("mean", torch.full((1,), mean), persistent=False)
        self.gain = torch.ones(1)

    def forward(self, image):
        return self.layers(self.gain * (image - self.mean))


class Settings(dict):
    """Like yacs's CfgNode and Munch."""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "weights.pt"


def loaded(file, key=""):
    network = Net()
    load_strictly(network, file, "Net", find_state(file, network, key))
    return network.state_dict()


def assert_same(state, expected):
    torch.testing.assert_close(state, expected, rtol=0, atol=0)


@pytest.mark.parametrize("protocol", [2, 4])
def test_settings_of_any_class_and_any_protocol(file, protocol):
    state = Net().state_dict()
    torch.save(Settings(model=state, config=Settings(rate=0.1)), file, pickle_protocol=protocol)
    assert_same(loaded(file), state)


def test_the_counters_of_thop_are_passed_over(file):
    state = Net().state_dict()
    torch.save(state | {"total_ops": torch.zeros(1), "layers.0.total_params": torch.zeros(1)}, file)
    assert_same(loaded(file), state)


def test_torchscript_may_hold_constants_if_they_are_the_networks_own(file):
    network = Net()
    torch.jit.script(network).save(file)
    assert_same(loaded(file), network.state_dict())
    torch.jit.script(Net(mean=0.4)).save(file)
    with pytest.raises(BadInput, match="no place for 'mean'"):
        loaded(file)


def test_a_whole_file_in_a_format_that_is_not_read_is_not_called_cut_off(tmp_path, file):
    torch.export.save(torch.export.export(nn.Linear(1, 1), (torch.ones(1),)), tmp_path / "net.pt2")
    with pytest.raises(BadInput, match=r"\.pt2 of torch\.export, save its tensors"):
        loaded(tmp_path / "net.pt2")
    torch.save(Net().state_dict(), file, pickle_protocol=4, _use_new_zipfile_serialization=False)
    with pytest.raises(BadInput, match="protocol 4"):
        loaded(file)


@pytest.mark.parametrize("key", ["ema.shadow_params", "model_ema"])
def test_averaged_weights_are_offered_as_a_choice(file, key):
    raw, average = Net().state_dict(), dict(Net().named_parameters())
    if key == "model_ema":  # latent diffusion's LitEma, around a wrapper
        saved = {f"model_ema.unet{name.replace('.', '')}": value for name, value in average.items()}
    else:
        saved = {"ema": {"decay": 0.9, "shadow_params": list(average.values())}}
    torch.save({"model": {"unet": raw}} | saved, file)
    with pytest.raises(BadInput, match=f"checkpoint.key={key}$"):
        loaded(file)
    assert_same(loaded(file, key), raw | average)
    assert_same(loaded(file, "model"), raw)


def test_averages_that_do_not_fit_are_mentioned(file, capsys):
    state = Net().state_dict()
    torch.save({"model": state, "ema": {"shadow_params": [torch.ones(1)]}}, file)
    assert_same(loaded(file), state)
    assert "averaged weights" in capsys.readouterr().err
