"""The script that a user with a GPU would write: a DataLoader, and torchmetrics and `lpips` on batches.

python batched_script.py DEVICE VGG16.safetensors REFERENCE_DIR RESTORED_DIR... > scores.csv
"""

import csv
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import torch
from metric_script import lpips_network
from torch.utils.data import DataLoader
from torchmetrics.functional.image import peak_signal_noise_ratio, structural_similarity_index_measure


def read(rows):
    """Each row holds an original's path and those of its restorations."""
    pixels = np.array([[np.array(PIL.Image.open(path)) for path in row] for row in rows])
    return [row[0].stem for row in rows], torch.from_numpy(pixels)


@torch.no_grad()
def main(device, weights, reference, *folders):
    lpips, table = lpips_network(weights).to(device), csv.writer(sys.stdout)
    table.writerow(["method", "image", "metric", "value"])
    rows = [[path, *(Path(each, path.name) for each in folders)] for path in Path(reference).glob("*.png")]
    for names, pixels in DataLoader(rows, 32, num_workers=4, collate_fn=read, pin_memory=True):
        images, *results = (pixels.to(device, non_blocking=True).permute(1, 0, 4, 2, 3) / 255).unbind()
        for folder, restored in zip(folders, results, strict=True):
            scores = {
                "psnr": peak_signal_noise_ratio(restored, images, 1.0, reduction="none", dim=(1, 2, 3)),
                "ssim": structural_similarity_index_measure(restored, images, data_range=1, reduction="none"),
                "lpips": lpips(images, restored, normalize=True),
            }
            for metric, values in scores.items():
                for name, value in zip(names, values.flatten().tolist(), strict=True):
                    table.writerow([folder, name, metric, value])


if __name__ == "__main__":
    main(*sys.argv[1:])
