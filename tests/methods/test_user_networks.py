"""A user's nn.Module: its conventions, its checkpoints and its training."""

import copy
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_model
from torch import nn
from torch.optim.swa_utils import AveragedModel
from torch.utils.data import DataLoader

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.core.user_files import UserFile
from inkmend.datasets.images import write_image
from inkmend.methods.interface import Track, make_problem
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_specs
from inkmend.methods.training.dataset import DamagedPaintings
from inkmend.methods.user_network import Network

pytestmark = pytest.mark.filterwarnings("ignore:.*(torch.jit|weight_norm)", "ignore::torch.jit.TracerWarning")

SOURCE = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width=4, awkward=False):
        super().__init__()
        self.first, self.norm = nn.Conv2d(4, width, 3, padding=1), nn.BatchNorm2d(width)
        self.last = nn.Conv2d(width, 3, 3, padding=1)
        self.register_buffer("large", torch.tensor(1e6 + 1))
        if awkward:
            self.tied, self.last = self.first, nn.utils.weight_norm(self.last)

    def forward(self, image, hole):
        assert (image[hole.expand_as(image) > 0] == 128 / 255).all(), "it can see under the hole"
        maps = self.first(torch.cat([image, hole], 1))
        maps.view(len(maps), -1)
        return self.last(self.norm(maps)).sigmoid()

def build(width):
    return Net(width)
"""


@pytest.fixture
def net(tmp_path, monkeypatch):
    """Loaded in this process, which is quicker than its own."""
    monkeypatch.chdir(tmp_path)
    for name in ("path", "argv", "dont_write_bytecode"):
        monkeypatch.setattr(sys, name, copy.copy(getattr(sys, name)))
    (tmp_path / "net.py").write_text(SOURCE)
    torch.manual_seed(0)
    yield UserFile(tmp_path / "net.py").get("Net")
    sys.modules.pop("net", None)


@pytest.fixture(scope="module")
def problem(pictures):
    hole = np.zeros((37, 50), bool)
    hole[10:20, 15:30] = True
    return make_problem(Track.INPAINT, pictures[0][:37, :50], hole, None, 0)


def load(method):
    return load_restorer(parse_specs([method])[0], lambda: "cpu")


class Calling(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.forward = forward


def mean_fill(image, hole):
    mean = (image * (1 - hole)).sum((2, 3), keepdim=True) / (1 - hole).sum((2, 3), keepdim=True)
    return torch.lerp(image, mean, hole)


@pytest.mark.parametrize(
    ("forward", "conventions"),
    [
        (mean_fill, {}),
        (lambda image, hole: mean_fill(image, hole).clamp(-1, 1), {"input_range": "0..1"}),
        (lambda image, hole: mean_fill(image.clamp(-1, 1), hole), {"input_range": "-1..1"}),
        (lambda image, hole: mean_fill(image, hole) * 255, {"output_range": "0..255"}),
        (lambda image, known: mean_fill(image, 1 - known), {"input_mask": "known"}),
        (lambda both: mean_fill(both[:, :3], both[:, 3:]), {"input_layout": "stacked"}),
        (lambda both: mean_fill(both[:, 1:], both[:, :1]), {"input_layout": "mask-first"}),
        (
            lambda image: mean_fill(image, (image[:, :1] == 0) * 1.0),
            {"input_layout": "image-only", "input_fill": "black"},
        ),
        (lambda image, hole: (hole, mean_fill(image, hole)), {}),
        (lambda image, hole: {"coarse": image, "fine": mean_fill(image, hole)}, {"output_item": "fine"}),
    ],
)
def test_each_convention_gives_the_same_picture(forward, conventions, problem):
    [output] = load(Network(Calling(forward), input_stride=1, **conventions)).restore([problem])
    mean = problem.damaged[~problem.hole].mean(0).round()
    np.testing.assert_array_equal(output, np.where(problem.hole[..., None], mean, problem.damaged))


@pytest.mark.parametrize(
    ("forward", "conventions", "message"),
    [
        (lambda image, hole: mean_fill(image, hole) * 2 - 1, {}, r"with \+output.range=-1..1 "),
        (lambda image, hole: mean_fill(image, hole) * 255, {}, r"with \+output.range=0..255 "),
        (
            lambda image, hole: mean_fill(image, hole) / 2 + 0.5,
            {"input_range": "-1..1"},
            r"with \+output.range=0..1 ",
        ),
        (lambda image, known: mean_fill(image, 1 - known), {}, r"with \+input.mask=known "),
        (lambda both: both, {}, "input.layout"),
        (lambda image, hole: nn.functional.conv2d(hole, torch.ones(3, 3, 1, 1)), {}, "needs a wrapper"),
        (lambda image, hole: (image, image), {}, "output.item=1"),
        (lambda image, hole: image[..., :48, :48], {}, "input.stride"),
        (lambda image, hole: None, {}, "returned a NoneType"),
        (mean_fill, {"input_range": "0-1"}, "input_range is '0-1'"),
    ],
)
def test_another_convention_is_refused(forward, conventions, message, problem):
    with pytest.raises(BadInput, match=message):
        load(Network(Calling(forward), **conventions)).restore([problem])


def test_a_network_whose_train_returns_nothing_runs_and_its_conventions_are_shown(problem, capsys):
    class Frozen(Calling):
        def train(self, mode=True):
            super().train(mode)

    restorer = load(Frozen(mean_fill))
    assert restorer.restore([problem]) and not restorer.method.network.training
    assert "+input.range=0..1+input.mask=hole+input.fill=grey" in capsys.readouterr().err


def test_a_network_that_mixes_up_its_batch_is_refused_and_one_that_samples_is_not(problem):
    first_mask = load(Calling(lambda image, hole: mean_fill(image, hole[:1])))
    first_mask.restore([problem])
    with pytest.raises(BadInput, match="--batch-size 1"):
        first_mask.restore([problem, problem])
    for generator in (None, torch.Generator().manual_seed(0)):

        def noisy(image, hole, generator=generator):
            return mean_fill(image, hole) + hole * torch.rand(image.shape, generator=generator) / 10

        assert len(load(Calling(noisy)).restore([problem, problem])) == 2


def test_a_callers_module_is_scored_as_it_evaluates_and_left_as_it_was(net, run, no_views):
    model = net(awkward=True)
    before = copy.deepcopy(model.state_dict())
    results = run({"Ours": model, "Parallel": nn.DataParallel(model)}, batch_size=2)
    assert model.training and all(weight.requires_grad for weight in model.parameters())
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)

    @torch.no_grad()
    def by_hand(image, hole):
        inputs = torch.tensor(image).permute(2, 0, 1)[None] / 255, torch.tensor(hole)[None, None].float()
        return model.eval()(inputs[0].contiguous(), inputs[1])[0].permute(1, 2, 0).numpy() * 255

    ours, parallel = (rows.value.tolist() for _, rows in results.scores.groupby("method"))
    assert (
        ours
        == parallel
        == pytest.approx(run(by_hand).scores.query("method == 'by_hand'").value.tolist(), abs=1e-3)
    )


def prefixed(prefix, model):
    return model.state_dict(prefix=prefix)


SAVERS = {
    "bare.pt": lambda model: model.state_dict(),
    "parallel.pth": lambda model: {"epoch": 3, "model": prefixed("module.", model), "loss": torch.ones(1)},
    "compiled.pkl": lambda model: {"nets": {"G": prefixed("_orig_mod.", model)}},
    "lightning.ckpt": lambda model: {
        "state_dict": prefixed("net.", model) | prefixed("critic.", nn.Linear(1, 1))
    },
    "twice.pt": lambda model: {"last": model.state_dict(), "best": model.state_dict()},
}


@pytest.mark.parametrize("name", [*SAVERS, "tied.safetensors", "traced.pt"])
def test_checkpoints_as_people_save_them(net, name):
    model = net(6, awkward=name != "traced.pt")
    model.norm.running_mean.normal_()
    if name in SAVERS:
        torch.save(SAVERS[name](model), name)
    elif name == "traced.pt":
        torch.jit.trace(model.eval(), (torch.zeros(1, 3, 8, 8), torch.zeros(1, 1, 8, 8))).save(name)
    else:
        save_model(model, name)
    loaded = load(f"net.py:Net@{name}+width=6+awkward={name != 'traced.pt'}").method.network
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_what_does_not_fit_is_refused(net):
    last, average = net(), net()
    torch.save({"model": last.state_dict(), "ema": AveragedModel(average).state_dict()}, "two.pt")
    torch.save(last.state_dict() | {"spare": torch.ones(1)}, "more.pt")
    torch.save(dict(list(last.state_dict().items())[:-1]), "less.pt")
    torch.save({"model": nn.Linear(1, 1)}, "whole.pt")
    for text, message in {
        "Net": "untrained network is never scored",
        "build+width=4": "untrained network is never scored",
        "Net@two.pt": r"'model' and 'ema'.*\+checkpoint.key=ema",
        "Net@two.pt+checkpoint.key=G": "only under: model, ema",
        "Net@two.pt+width=5": r"has the shape \[4, 4, 3, 3\], not \[5",
        "Net@two.pt+depth=5": "unexpected keyword argument 'depth'",
        "Net@two.pt+width=wide": "cannot build",
        "Net@two.pt+input.rang=0..1": "Did you mean 'input.range'",
        "build@two.pt": "missing a required argument: 'width'",
        "Net@more.pt": "no place for 'spare'",
        "Net@less.pt": "lacks 'last.bias'",
        "Net@whole.pt": "is not a checkpoint of Net",
        "Net@net.py": "not a PyTorch checkpoint|Python objects",
    }.items():
        with pytest.raises(BadInput, match=message):
            load(f"net.py:{text}")
    chosen = load("net.py:build@two.pt+width=4+checkpoint.key=ema").method.network
    torch.testing.assert_close(chosen.state_dict(), average.state_dict())


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, pictures):
    folder = tmp_path_factory.mktemp("paintings")
    for index, split in enumerate(["train", "train", "train", "val"]):
        write_image(folder / split / f"{index}.png", pictures[index])
    return folder


@pytest.fixture
def train(net, dataset):
    batches = 'phases.*.batches={"count":2,"side":32}'
    common = ["--dataset", str(dataset), "--device", "cpu", "--set", batches, "--set", "vgg_stages=2"]
    return lambda words: main(["train", *words.split(), *common])


def test_a_training_resumes_and_its_folder_runs_without_its_options(train, problem, monkeypatch, capsys):
    command = "net.py:Net+width=8+awkward=true --steps 2 --out"
    assert train("net.py:Net+width=wide --out parts") == 2
    assert train(f"{command} whole") == 0
    with monkeypatch.context() as patch:
        patch.setattr("inkmend.methods.training.loop.save_checkpoint", Mock(side_effect=KeyboardInterrupt))
        assert train(f"{command} parts") == 130
    assert train(f"{command} parts") == 0
    assert "Resuming from step 1" in capsys.readouterr().err
    saved = load_file("parts/Net.safetensors")
    torch.testing.assert_close(saved, load_file("whole/Net.safetensors"), rtol=0, atol=0)
    assert saved["large"] == 1e6 + 1

    restorer = load("net.py:Net@parts")
    assert restorer.card.command.startswith("bench train net.py:Net+width=8+awkward=true --dataset")
    assert restorer.restore([problem])[0].shape == problem.damaged.shape
    assert train("net.py:Net+width=4 --out parts") == 2
    assert train("net.py:Net --init parts --steps 1 --out more") == 0
    assert read_card(Path("more/Net.safetensors"), "Net").earlier == restorer.card.stages


def test_a_few_steps_from_a_bare_checkpoint_leave_its_output_alone(net, train, problem):
    model = net(8)
    model.norm.running_var.fill_(0.1)
    torch.save({"state_dict": model.state_dict()}, "w.pt")
    assert train("net.py:Net+width=8 --init w.pt --steps 1 --out tuned") == 0
    before, after = load("net.py:Net@w.pt+width=8"), load("net.py:Net@tuned")
    assert np.abs(before.restore([problem])[0].astype(int) - after.restore([problem])[0]).max() <= 1
    assert after.card.budget.startswith("unknown (the user's checkpoint), then 1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("net.py:Net@net.py", "its weights with --init"),
        ("net.py:Nett", "defines no"),
        ("net.py:Net+input.fill=black", "raised AssertionError: it can see"),
        ("net.py:Net --init tcsmaf", "holds weights for tcsmaf, not Net"),
        ("net.py:Net --preset paper", "Choose from: compact, gpu"),
    ],
)
def test_a_training_that_cannot_start_says_why(train, capsys, words, message):
    assert train(f"{words} --out own") == 2
    assert message in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.filterwarnings("ignore:.*(worker processes|fork)")
@pytest.mark.parametrize("workers", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}])
def test_masks_are_new_in_every_worker_and_epoch_and_follow_the_seed(dataset, workers):
    data = DamagedPaintings(dataset, size=32, masks="stroke,box", mask_ratio="20-30")

    def two_epochs():
        torch.manual_seed(0)
        loader = DataLoader(data, **workers)
        return [torch.cat(each) for each in zip(*loader, *loader, strict=True)]

    damaged, hole, original = two_epochs()
    assert len(hole.unique(dim=0)) == len(hole) == 6
    assert all(0.2 <= each.mean() < 0.3 for each in hole)
    assert torch.equal(damaged, torch.where(hole > 0, 128 / 255, original))
    assert torch.equal(hole, two_epochs()[1])
    torch.testing.assert_close(data.validation(), data.validation(), rtol=0, atol=0)
