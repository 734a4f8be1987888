"""Places2 (Places365-Standard). Its validation images are the test: every packaging of the set has them."""

import os
from functools import partial
from pathlib import Path

from inkmend.datasets.dataset import Split
from inkmend.datasets.published.listed import Listed, jpeg_in, with_validation
from inkmend.datasets.published.local import require_part

# As the publisher's archives unpack, as torchvision renames them, and in the "easy directory structure".
_TRAINING = ("data_large", "data_large_standard", "data_256", "data_256_standard", "train")
_VALIDATION = ("val_large", "val_256", "val")


def open_split(split: Split) -> Listed:
    folder = require_part("places2", *(_VALIDATION if split == "test" else _TRAINING))
    return Listed("places2", split, with_validation(_names(folder), split), partial(jpeg_in, folder))


def _names(folder: Path) -> list[str]:
    """Plain strings: `find_images` would make and examine 1.8 million paths."""
    names = []
    for home, _, files in os.walk(folder):
        prefix = "".join(f"{part}/" for part in Path(home).relative_to(folder).parts)
        names += [prefix + file[:-4] for file in files if file.endswith(".jpg") and not file.startswith(".")]
    return names
