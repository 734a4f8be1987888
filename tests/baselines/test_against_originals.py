"""Each network against the keys, shapes and outputs of its authors' code."""

import runpy

import numpy as np
import pytest
import torch

from inkmend.baselines import aotgan, clade, coordfill, han, misf, oasis, pconv, sdm, spade
from inkmend.baselines.synthesiser import edges
from inkmend.core.networks.backbones import standardise
from inkmend.methods.interface import Problem
from inkmend.methods.networks.card import UserCheckpoint
from inkmend.methods.ssgr import sampler
from inkmend.methods.ssgr.conditions import Conditions


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def sheets(shared):
    return shared / "reference" / "methods"


@pytest.fixture(scope="module")
def fill(sheets):
    fill_state = runpy.run_path(str(sheets / "fill.py"))["fill_state"]

    def filled(network, gain):
        fill_state(network, float(gain))
        return network.eval()

    return filled


@pytest.fixture
def expected(sheets):
    def read(name):
        with np.load(sheets / name / "expected.npz") as arrays:
            return {key: torch.from_numpy(array) for key, array in arrays.items()}

    return read


def assert_close(ours, sheet, key="output", tolerance="tolerance"):
    stride = int(sheet.get("stride", 1))
    torch.testing.assert_close(
        ours[..., ::stride, ::stride], sheet[key], rtol=0, atol=float(sheet[tolerance])
    )


def signed(images):
    return 2 * images - 1


def painted(network, sheet):
    return signed(network(network.condition(sheet["labels"][:1], torch.zeros)))


def sheet_name(module):
    return module.__name__.rpartition(".")[2]


@pytest.mark.parametrize(
    ("module", "fields"),
    [
        *((module, {}) for module in (pconv, aotgan, misf, coordfill, han)),
        *((module, {"width": 8}) for module in (spade, clade, oasis)),
        (sdm, {"width": 64}),
    ],
)
def test_keys_shapes_and_types(sheets, module, fields):
    with torch.device("meta"):
        state = module.Generator(module.Architecture(**fields)).state_dict()
    ours = {
        f"{key}\t{'x'.join(map(str, value.shape)) or 'scalar'}\t{str(value.dtype).removeprefix('torch.')}"
        for key, value in state.items()
    }
    assert ours == set((sheets / sheet_name(module) / "state.tsv").read_text().splitlines()[1:])


@pytest.mark.parametrize(
    ("module", "fields", "parameters"),
    [
        (pconv, {}, 25_779_796),
        (aotgan, {}, 15_200_835),
        (misf, {}, 23_059_493),
        (coordfill, {}, 31_637_010),
        (han, {}, 19_446_475),
        (spade, {"classes": 151}, 96_492_483),
        (clade, {"classes": 151, "positions": True}, 71_427_267 + 108),
        (oasis, {"classes": 151}, 74_314_691),
        (sdm, {}, 652_774_918),
    ],
)
def test_the_default_architecture_has_the_published_size(module, fields, parameters):
    with torch.device("meta"):
        network = module.Generator(module.Architecture(**fields))
    assert UserCheckpoint.of(network).parameters == parameters


def test_pconv(expected, fill):
    sheet, network = expected("pconv"), pconv.Generator(pconv.Architecture())
    inputs = sheet["image"], sheet["mask"]
    assert_close(standardise(fill(network, sheet["gain"])(*inputs)), sheet)
    output = standardise(fill(network, sheet["low_gain"])(*inputs))
    assert_close(output, sheet, "output_low_gain", "low_gain_tolerance")


@pytest.mark.parametrize(("module", "scaled"), [(aotgan, signed), (misf, torch.clone), (coordfill, signed)])
def test_networks_with_one_output(expected, fill, module, scaled):
    sheet = expected(sheet_name(module))
    network = fill(module.Generator(module.Architecture()), sheet["gain"])
    assert_close(scaled(network(sheet["image"], sheet["mask"])), sheet)


def test_han(expected, fill):
    sheet, network = expected("han"), han.Generator(han.Architecture())
    distances = {key: value.clone() for key, value in network.named_buffers()}
    fill(network, sheet["gain"]).to(memory_format=torch.channels_last)
    assert_close(signed(network(sheet["image"], sheet["mask"])), sheet)
    network.load_state_dict(distances, strict=False)
    assert_close(signed(network(sheet["image"], sheet["mask"])), sheet, "output_true_lap")


@pytest.mark.parametrize(
    ("key", "fields"), [("output", {}), ("output_variant", {"edges": 1, "doublings": 6})]
)
def test_spade(expected, fill, key, fields):
    sheet = expected("spade")
    network = fill(spade.Generator(spade.Architecture(width=8, **fields)), sheet["gain"])
    assert_close(painted(network, sheet), sheet, key)


@pytest.mark.parametrize(
    ("key", "fields"),
    [
        ("output", {}),
        ("output_shifted", {}),
        ("output_variant", {"edges": 1, "positions": 1, "doublings": 6}),
    ],
)
def test_clade(expected, fill, key, fields):
    sheet, shifted = expected("clade"), key != "output"
    network = clade.Generator(clade.Architecture(width=8, **fields))
    for name, table in fill(network, sheet["gain_shifted" if shifted else "gain"]).named_parameters():
        if shifted and name.endswith("class_specified_affine.weight"):
            table += 1
    assert_close(painted(network, sheet), sheet, key)


def test_edges_and_offsets(expected):
    sheet = expected("clade")
    labels = sheet["labels"][0].numpy()
    np.testing.assert_array_equal(edges(sheet["labels"][:1])[0], sheet["edges"][0].numpy())
    np.testing.assert_allclose(clade.offsets(labels), sheet["offsets"][0].numpy(), atol=1e-5)


def test_oasis(expected, fill):
    sheet = expected("oasis")
    network = fill(oasis.Generator(oasis.Architecture(width=8)), sheet["gain"])
    condition = network.condition(
        sheet["labels"][:1], lambda shape: sheet["noise"][0, : shape[1]].view(1, -1, 1, 1).expand(shape)
    )
    assert_close(signed(network(condition)), sheet)


def test_sdm(expected, fill, monkeypatch):
    sheet = expected("sdm")
    network = fill(sdm.Generator(sdm.Architecture(width=64)), sheet["gain"])
    noisy, hole = sheet["x"], torch.ones_like(sheet["x"][:, :1])
    conditions = Conditions.of(sheet["labels"].long(), hole, torch.zeros(1))
    assert_close(network(noisy, sheet["t"], network.steer(conditions)), sheet)
    assert_close(network(noisy, sheet["t"], network.steer(conditions.without_maps())), sheet, "output_null")

    # The sampler itself, made to start from the sheet's noisy image and to take its one step.
    monkeypatch.setattr(sampler, "sampling_steps", lambda count: [440, 420])
    monkeypatch.setattr(torch, "randn", lambda shape, generator: noisy[0])
    sampling = sdm.Options(sampler="ddim").sampling
    stepped = sampler.sample(network, sampling, torch.zeros_like(noisy), hole, conditions, [0])
    assert_close(signed(stepped), sheet, "guided_ddim", "step_tolerance")


def test_lama_through_a_file_in_its_authors_layout(expected, fill, load, tmp_path):
    pytest.importorskip("spandrel")
    from inkmend.baselines import lama

    sheet, network = expected("lama"), lama.Generator()
    fill(network, sheet["gain"])
    state = network.state_dict(prefix="generator.") | {
        "discriminator.model0.0.weight": torch.zeros(64, 3, 4, 4)
    }
    torch.save({"epoch": 39, "state_dict": state}, tmp_path / "best.ckpt")
    restorer = load(f"lama@{tmp_path / 'best.ckpt'}")
    (tmp_path / "best.ckpt").unlink()
    assert restorer.card.parameters == 50_975_875
    assert_close(restorer.method.network(sheet["image"], sheet["mask"]), sheet)

    image = np.random.default_rng(0).integers(0, 256, (5, 27, 3), np.uint8)
    hole = np.broadcast_to(np.arange(27) > 20, (5, 27))
    first, second = restorer.restore(
        [Problem(seen, hole, None, 0) for seen in (image, image * ~hole[..., None])]
    )
    np.testing.assert_array_equal(first, second)
