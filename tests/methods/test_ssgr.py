import numpy as np
import pytest
import torch

from inkmend.methods.ssgr.blocks import SSAN, Fusion, Steering
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.diffusion import CLEAN, Diffusion, sampling_steps
from inkmend.methods.ssgr.network import UNet
from inkmend.methods.ssgr.presets import PRESETS
from inkmend.methods.ssgr.sampler import guidance_passes, sample

PAPER = PRESETS["paper"]
NARROW = PAPER.architecture.model_copy(
    update={"widths": (32, 32), "blocks": 1, "attention_levels": (1,), "steering_width": 8, "sketch_width": 8}
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def sdm(shared):
    """Results of SDM's own code, whose diffusion SSGR takes over."""
    arrays = np.load(shared / "reference/methods/sdm/expected.npz")
    return {name: torch.from_numpy(arrays[name]) for name in arrays if name.startswith("toy_")}


def conditions(count=1, side=16):
    labels, sketch = torch.randint(15, (count, side, side)), torch.rand(count, 1, side, side)
    return Conditions.of(labels, sketch, torch.zeros(count, dtype=torch.long))


def scrambled(network):
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    return network.eval()


def test_the_paper_preset_has_the_size_of_its_layer_plan():
    with torch.device("meta"):
        network = UNet(PAPER.architecture)
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6, 1) == 246.6


def test_noising_and_the_hybrid_loss_match_sdm(sdm):
    diffusion = Diffusion("linear", "noise")
    clean, noise, t, output = sdm["toy_x0"], sdm["toy_noise"], sdm["toy_t"].long(), sdm["toy_output"]
    torch.testing.assert_close(diffusion.noised(clean, noise, t), sdm["toy_xt"])
    error = diffusion.squared_error(output[:, :3], clean, noise, t)
    bound = diffusion.variational_bound(output, clean, sdm["toy_xt"], t)
    torch.testing.assert_close(error.mean((1, 2, 3)), sdm["toy_mse"], rtol=5e-3, atol=0)
    torch.testing.assert_close(bound.mean((1, 2, 3)), sdm["toy_vlb"], rtol=5e-3, atol=0)


def test_both_samplers_steps_match_sdm(sdm):
    diffusion, noisy = Diffusion("linear", "noise"), sdm["toy_xt"]
    prediction, variance = sdm["toy_output"].chunk(2, 1)
    t = sdm["toy_t"].long()
    clean = diffusion.denoised(prediction, noisy, t).clamp(-1, 1)
    stepped = diffusion.ddpm_step(clean, noisy, t, t - 1, variance, sdm["toy_step_noise"])
    torch.testing.assert_close(stepped, sdm["toy_ddpm"], atol=1e-3, rtol=0)
    t = sdm["toy_ddim_t"].long()
    clean = diffusion.denoised(prediction, noisy, t).clamp(-1, 1)
    stepped = diffusion.ddim_step(clean, noisy, t, (t - 20).clamp(min=CLEAN))
    torch.testing.assert_close(stepped, sdm["toy_ddim"], atol=1e-3, rtol=0)


def test_the_velocity_that_has_no_loss_implies_the_clean_image():
    diffusion, t = Diffusion("cosine", "velocity"), torch.tensor([0, 500, 999])
    clean, noise = torch.randn(2, 3, 3, 4, 4)
    velocity = diffusion.noised(noise, -clean, t)
    assert diffusion.squared_error(velocity, clean, noise, t).max() < 1e-10
    torch.testing.assert_close(diffusion.denoised(velocity, diffusion.noised(clean, noise, t), t), clean)


@pytest.mark.parametrize("count", [1, 3, 50, 1000])
def test_sampling_runs_from_pure_noise_to_none(count):
    steps = sampling_steps(count)
    assert (steps[0], steps[-1], len(set(steps))) == (999, CLEAN, count + 1)


def test_equation_11_and_joint_guidance():
    def weights(**changes):
        passes = guidance_passes(conditions(), PAPER.sampling.model_copy(update=changes))
        return {(bool(given.semantic.any()), bool(given.drawn.any())): weight for weight, given in passes}

    assert weights(scale=2, sketch_scale=3) == {(True, False): 2, (False, True): 3, (False, False): -4}
    assert weights(guidance="joint", scale=1.5) == {(True, True): 1.5, (False, False): -0.5}
    assert weights(guidance="joint", scale=1) == {(True, True): 1}


def test_null_conditions_are_zeros_and_uniform_grey():
    null = conditions().without_maps()
    assert not null.semantic.any()
    assert (null.sketch == 0.5).all()
    unknown = Conditions.of(torch.full((1, 4, 4), 255), torch.ones(1, 1, 4, 4), torch.zeros(1))
    assert not unknown.semantic.any()


def test_ssan_starts_as_sdms_norm_and_then_follows_the_sketch():
    block, features, semantic = SSAN(NARROW, 32), torch.randn(1, 32, 16, 16), conditions().semantic
    first, second = (Steering(semantic, torch.randn(1, 16, 16, 16)) for _ in range(2))
    torch.testing.assert_close(block(features, first), block(features, second))
    scrambled(block)
    assert not torch.allclose(block(features, first), block(features, second))


def test_the_attribute_acts_through_attention_even_on_a_null_sketch():
    fusion, sketch = Fusion(NARROW), conditions().without_sketch().sketch
    fused = fusion(sketch, torch.tensor([0]))
    assert not torch.allclose(fused, fusion(sketch, torch.tensor([1])))
    fused.sum().backward()
    assert fusion.query.weight.grad.any()


@pytest.mark.parametrize("sampler", ["ddim", "ddpm"])
def test_the_papers_design_keeps_intact_pixels_and_follows_its_seed(sampler):
    network, given = scrambled(UNet(NARROW)), conditions()
    sampling = PAPER.sampling.model_copy(update={"sampler": sampler, "steps": 3})
    images, hole = torch.rand(1, 3, 16, 16), (torch.rand(1, 1, 16, 16) < 0.3).float()
    first, again, other = (sample(network, sampling, images, hole, given, [seed]) for seed in (1, 1, 2))
    torch.testing.assert_close(first * (1 - hole), images * (1 - hole))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
