import cv2
import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from inkmend.cli.app import main
from inkmend.methods.detection.examples import ExampleSource, jpeg
from inkmend.methods.detection.sampling import Sampler, blur

CPU = torch.device("cpu")


def test_each_image_gets_its_own_gaussian_blur():
    images, sigmas = torch.rand(2, 3, 20, 24, generator=torch.manual_seed(0)), (0.6, 1.5)
    blurred = blur(images, torch.tensor(sigmas).view(2, 1, 1, 1))
    for image, sigma, result in zip(images, sigmas, blurred, strict=True):
        expected = gaussian_filter(image.numpy(), sigma, mode="nearest", radius=4, axes=(1, 2))
        np.testing.assert_allclose(result, expected, atol=1e-5)


def test_imitated_jpeg_is_as_lossy_as_a_real_encoder(pictures):
    torch.manual_seed(0)
    grey = pictures[0][..., 1]
    images = torch.from_numpy(grey / np.float32(255)).expand(32, 3, -1, -1)
    errors = 255 * (jpeg(Sampler(32, 64, CPU), images) - images).std((1, 2, 3))
    least, most = (
        np.std(
            cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0) - 1.0 * grey
        )
        for quality in (99, 35)
    )
    assert least < errors.min() < errors.max() / 2 < most / 2


def test_the_truth_lies_where_the_painting_changed():
    torch.manual_seed(0)
    source = ExampleSource([np.full((64, 64, 3), 150, np.uint8)], 4, CPU)
    images, hole, weight, _ = source.draw(16, 64, plain=True)
    change = (images - 150 / 255).abs().amax(1, keepdim=True)
    assert change[hole * weight == 1].median() > 0.1
    assert change[hole == 0].median() < 0.001


def test_plants_are_sound_paint_that_weighs_as_ink():
    torch.manual_seed(0)
    source = ExampleSource([np.full((64, 64, 3), 200, np.uint8)], 4, CPU)
    images, hole, _, ink = (part[20:28] for part in source.draw(32, 96))
    assert (ink > 0.9).float().mean() > 0.02 and not (hole * ink).any()
    tone = images.mean(1, keepdim=True)
    assert tone[ink > 0.9].mean() < 0.7 * tone[ink + hole == 0].mean()


def test_detect_takes_the_weights_that_train_writes(paintings, tmp_path):
    small = [f"--set={change}" for change in ("widths=[8,8,8,8]", "side=32", "crops=2", "masks=4")]
    out = tmp_path / "mine"
    assert main(["train", "detector", f"--dataset={paintings}", f"--out={out}", "--steps=2", *small]) == 0
    weights = f"--weights={out / 'detector.safetensors'}"
    assert main(["detect", str(paintings / "1.png"), f"--out={tmp_path / 'mask.png'}", weights]) == 0
