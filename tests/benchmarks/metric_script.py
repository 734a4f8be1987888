"""The script that a user would write with the usual libraries, which the metrics are timed against.

python metric_script.py VGG16.safetensors REFERENCE_DIR RESTORED_DIR... > scores.csv
"""

import csv
import sys
from pathlib import Path

import numpy as np
import PIL.Image
from scipy import ndimage
from skimage.filters import sobel
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

WANG = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
RADII = np.square(np.mgrid[-7:8, -7:8]).sum(axis=0)
BELL = np.exp(-RADII / (2 * 1.5**2))
LOG = BELL / BELL.sum() * (RADII - 2 * 1.5**2) / 1.5**4
LOG -= LOG.mean()


def classical(image, restored):
    luma, other = (x @ np.array([0.299, 0.587, 0.114]) / 255 for x in (image, restored))
    error, detail = (np.linalg.norm(ndimage.convolve(x, LOG)) for x in (other - luma, luma))
    return {
        "psnr": peak_signal_noise_ratio(image, restored),
        "ssim": structural_similarity(image, restored, channel_axis=2, data_range=255, **WANG),
        "edge-ssim": structural_similarity(sobel(luma), sobel(other), data_range=1, **WANG),
        "hfen": error / detail,
    }


def lpips_network(weights):
    """On the same VGG file as ours, and in the layout that is fastest on a CPU."""
    import lpips
    import torch
    from safetensors.torch import load_file

    metric = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False)
    state = load_file(weights)
    metric.net.load_state_dict(
        {key: state[f"features.{key.split('.', 1)[1]}"] for key in metric.net.state_dict()}
    )
    return metric.to(memory_format=torch.channels_last)


def load_lpips(weights):
    import torch

    metric = lpips_network(weights)

    @torch.no_grad()
    def distance(*pair):
        return metric(*(torch.from_numpy(x[None]).permute(0, 3, 1, 2) / 127.5 - 1 for x in pair)).item()

    return distance


def main(weights, reference, *folders):
    distance = load_lpips(weights)
    table = csv.writer(sys.stdout)
    table.writerow(["method", "image", "metric", "value"])
    for path in sorted(Path(reference).glob("*.png")):
        image = np.array(PIL.Image.open(path))
        for folder in folders:
            restored = np.array(PIL.Image.open(Path(folder, path.name)))
            values = classical(image, restored) | {"lpips": distance(image, restored)}
            table.writerows([folder, path.stem, name, value] for name, value in values.items())


if __name__ == "__main__":
    main(*sys.argv[1:])
