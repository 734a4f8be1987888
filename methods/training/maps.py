"""The maps of the training paintings: slow to read, and the same for every network that takes them."""

import numpy as np

from inkmend.core.arrays import Floats, Labels
from inkmend.core.outputs import atomic
from inkmend.core.progress import tracked
from inkmend.methods.guidance.guide import Guide
from inkmend.methods.training.recipe import Setting

MAPS_FILE = "maps.npz"


def read_maps(setting: Setting) -> tuple[list[Labels], Floats]:
    """Each painting's semantic map and style features, kept on disk for resuming."""
    path, paintings = setting.folder / MAPS_FILE, setting.corpus.paintings
    if not path.exists():
        guide = Guide(setting.device, setting.guidance)
        maps = [guide.read(each.image, each.labels) for each in tracked(paintings, "Reading maps")]
        with atomic(path) as partial:
            styles = np.stack([each.style for each in maps])
            np.savez_compressed(partial, *(each.semantic for each in maps), styles=styles)
    with np.load(path) as saved:
        return [saved[f"arr_{index}"] for index in range(len(paintings))], saved["styles"]
