import copy

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from inkmend.datasets.synthetic import paint
from inkmend.methods.ssgr.denoising import repainted
from inkmend.methods.tcsmaf.network import PRESETS, Generator
from inkmend.methods.training.crops import Crops, Square
from inkmend.methods.training.graphs import graphed
from inkmend.methods.training.optimiser import Muon, Optimiser, orthogonalise
from inkmend.methods.training.plan import Batches, changed

CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = [torch.device("cpu"), pytest.param(torch.device("cuda", 0), marks=CUDA, id="cuda")]


@pytest.mark.parametrize("device", DEVICES)
def test_crops_are_opencvs(device):
    painting, windows = paint(0, 64), [Square(0, 3, 5, 41), Square(0, 0, 0, 64), Square(0, 9, 2, 24)] * 2
    crops = Crops([painting.image], [painting.labels])
    images, labels = crops.cut(windows, Batches(count=6, side=24), np.random.default_rng(0), device)
    mirrored = np.random.default_rng(0).random(6) < 0.5
    assert 0 < mirrored.sum() < 6
    for window, image, ids, flip in zip(windows, images.cpu(), labels.cpu(), mirrored, strict=True):
        order = np.s_[:, :: -1 if flip else 1]
        expected = cv2.resize(painting.image[window.box], (24, 24), interpolation=cv2.INTER_AREA)[order]
        np.testing.assert_allclose(255 * image.permute(1, 2, 0), expected, atol=0.6)
        nearest = cv2.resize(painting.labels[window.box], (24, 24), interpolation=cv2.INTER_NEAREST_EXACT)
        assert np.mean(ids.numpy() == nearest[order]) > 0.97


def test_a_repainted_hole_has_the_donors_class_and_the_hosts_tone():
    images, labels = (
        [np.full(shape, value, np.uint8) for value in (2, 13)] for shape in ((64, 64, 3), (64, 64))
    )
    crops, plan, rng = Crops(images, labels), Batches(count=40, side=16), np.random.default_rng(0)
    batch = repainted(crops.draw(plan, rng, torch.device("cpu")), 40, crops, plan, rng)
    hosts, middles = batch.labels[:, 0, 0], batch.labels[:, 8, 8]
    assert 4 <= (hosts != middles).sum() <= 16  # half are moved, and half of those to the other painting
    torch.testing.assert_close(255 * batch.images[:, 0, 8, 8], hosts.float(), atol=0.01, rtol=0)


def test_orthogonalising_nears_the_polar_factor():
    matrices = torch.randn(2, 16, 48, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrices) - left @ right, 2).max() < 0.35


@pytest.mark.parametrize("device", DEVICES)
def test_muon_moves_convolutions_as_pytorchs_moves_their_matrices(device):
    torch.manual_seed(0)
    shapes = [(16, 4, 3, 3), (48, 8, 1, 1), (16, 4, 3, 3), (12, 5, 3, 3)]
    ours = [
        torch.randn(s, device=device).to(memory_format=torch.channels_last).requires_grad_() for s in shapes
    ]
    starts = [weight.detach().flatten(1).clone() for weight in ours]
    theirs = [start.clone().requires_grad_() for start in starts]
    optimisers = (
        Muon(ours, torch.tensor(0.1, device=device), 0.9, 0.05),
        torch.optim.Muon(theirs, 0.1, 0.05, 0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for weight, matrix in zip(ours, theirs, strict=True):
            weight.grad = torch.randn_like(weight)
            matrix.grad = weight.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    for weight, matrix, start in zip(ours, theirs, starts, strict=True):
        assert (weight.flatten(1) - matrix).norm() < 0.05 * (
            matrix - start
        ).norm()  # PyTorch's is in bfloat16


def test_an_ablations_variants_start_alike_in_the_layers_that_they_share():
    states = []
    for changes in ({}, {"architecture.attention_sides": []}):
        torch.manual_seed(5)
        states.append(Generator(changed(PRESETS["ablation"], changes).architecture).state_dict())
    shared = [key for key in states[0] if not key.startswith("attention.")]
    assert states[0]["decoders.0.0.weight"].any()
    torch.testing.assert_close(*({key: state[key] for key in shared} for state in states), rtol=0, atol=0)


@CUDA
def test_replayed_cuda_steps_equal_ordinary_ones():
    device, first = torch.device("cuda", 0), nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 8))

    def trained(wrap):
        network = copy.deepcopy(first).to(device)
        optimiser = Optimiser(network, PRESETS["compact"].optimisation)

        def learn(weight, inputs):
            optimiser.step(loss := weight * network(inputs + torch.randn_like(inputs)).square().mean())
            return {"loss": loss.detach()}

        learn = wrap(learn, device)
        for step in range(12):
            torch.manual_seed(step)
            optimiser.schedule(step / 12)
            learn(1 + step // 6, torch.randn(4, 16, device=device))
        return network.state_dict()

    torch.testing.assert_close(trained(graphed), trained(lambda learn, device: learn))
