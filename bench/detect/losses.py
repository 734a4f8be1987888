"""The detector's proposal of losses."""

import math

import torch

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.core.networks.tensors import image_batch
from inkmend.detect.calibration import calibrate
from inkmend.detect.pyramid import OnProgress, mean_over_sizes
from inkmend.detect.regions import Regions, with_soft_edge
from inkmend.methods.detection.network import Detector, load_network
from inkmend.methods.networks.batching import padded
from inkmend.methods.networks.small_unet import STRIDE


def find_losses(
    image: Image,
    sensitivity: float = 0.5,
    on_progress: OnProgress | None = None,
    network: Detector | None = None,
) -> Hole:
    """With their soft edges. A higher `sensitivity`, between 0 and 1, marks more."""
    return with_soft_edge(image, marked(log_odds(image, on_progress, network), sensitivity))


@torch.inference_mode()
def log_odds(image: Image, on_progress: OnProgress | None = None, network: Detector | None = None) -> Floats:
    """That each pixel is lost. Without a `network`, the shipped one runs on the CPU."""
    detector = network or load_network(torch.device("cpu"))
    device = next(detector.parameters()).device

    def read(tile: Image) -> Floats:
        scores = detector(padded(image_batch([tile], device), STRIDE))
        return scores[0, 0, : tile.shape[0], : tile.shape[1]].cpu().numpy()

    scores = mean_over_sizes(read, image, on_progress)
    calibrate(image, scores)
    return scores


def marked(scores: Floats, sensitivity: float) -> Hole:
    """The regions that are well above a probability of 1 - `sensitivity` somewhere, out to a little below it.

    So a loss is marked whole or not at all.
    """
    threshold = math.log((1 - sensitivity) / sensitivity)
    regions = Regions(scores > threshold - 0.6)
    return regions.chosen(regions.sums(scores > threshold + 1.5) >= 4)
