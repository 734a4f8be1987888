"""Damaged paintings as a PyTorch data set, for a training loop of one's own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from inkmend.core.errors import BadInput
from inkmend.core.networks.tensors import image_batch, plane_batch
from inkmend.core.references import split_list
from inkmend.core.seeds import rng_for
from inkmend.datasets.images import resize_image
from inkmend.masks.kinds import KINDS, check, generate
from inkmend.masks.ratio import RatioBin
from inkmend.methods.interface import ERASED
from inkmend.methods.training.corpus import read_corpus
from inkmend.methods.training.crops import Crops
from inkmend.methods.training.plan import SCORED_SIDE, Batches

Sample = tuple[Tensor, Tensor, Tensor]  # damaged, hole, original

_SIZES = range(16, 385)  # paintings are held at a short side of at most 384


class DamagedPaintings(Dataset[Sample]):
    """A data set's training paintings, each with a new crop and mask whenever it is read.

    They are drawn with PyTorch's generator, which a DataLoader seeds anew for each worker and epoch.
    A folder without splits gets no test part here; a training's split.json gives that training's paintings.
    """

    def __init__(
        self,
        dataset: str | Path,
        size: int = SCORED_SIDE,
        masks: str | Sequence[str] = tuple(KINDS),
        mask_ratio: str = "10-60",
    ) -> None:
        if not isinstance(size, int) or size not in _SIZES:
            raise BadInput(f"size is {size!r}; give a side from {_SIZES[0]} to {_SIZES[-1]} pixels")
        self._size, self._ratio = size, RatioBin.parse(mask_ratio)
        self._kinds = split_list(masks) if isinstance(masks, str) else list(masks)
        for kind in self._kinds or [""]:
            check(kind, self._ratio, (size, size))
        corpus = read_corpus(str(dataset), 0)
        self._crops = Crops([painting.image for painting in corpus.paintings], None)
        self._held_out = corpus.validation

    def __len__(self) -> int:
        return len(self._crops.images)

    def __getitem__(self, index: int) -> Sample:
        source = range(len(self))[index]
        rng = rng_for("sample", source, int(torch.randint(2**62, (), device="cpu")))
        window = self._crops.any_window(rng, SCORED_SIDE, source)
        images, _ = self._crops.cut([window], Batches(count=1, side=self._size), rng, torch.device("cpu"))
        return self._damaged(images[0], rng)

    def validation(self) -> list[Sample]:
        """The paintings that `bench train` validates on, with the same masks at every call."""
        return [
            self._damaged(
                image_batch([resize_image(painting.image, self._size, self._size)], "cpu")[0],
                rng_for("validation", name),
            )
            for name, painting in self._held_out.items()
        ]

    def _damaged(self, original: Tensor, rng: np.random.Generator) -> Sample:
        kind, seed = self._kinds[rng.integers(len(self._kinds))], int(rng.integers(2**62))
        mask = generate(kind, self._ratio, (self._size, self._size), seed, "training")
        hole, original = plane_batch([mask], "cpu")[0], original.contiguous()
        return original.masked_fill(hole > 0, ERASED / 255), hole, original
