"""A loss that gives each class its typical brushwork within a short training."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from inkmend.datasets.classes import Class

_VGG_WIDTHS = (64, 128, 256, 512, 512)
_MEMORY = 0.99  # of a class's statistics, from one batch that shows it to the next


def _grams(features: Tensor, labels: Tensor) -> Iterator[tuple[int, float, Tensor]]:
    """Each class that is present, its share of the positions, and the Gram matrix of its features."""
    step = labels.shape[1] // features.shape[2]
    classes = labels[:, step // 2 :: step, step // 2 :: step].flatten()
    rows = features.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, classes.argsort(stable=True))
    for label, part in enumerate(rows.split(classes.bincount().tolist())):
        if len(part):
            yield label, len(part) / len(rows), (part.T @ part).float() / len(part)


class ClassTexture(nn.Module):
    """How far the Gram matrices of each class's VGG features are from their running median in real paintings.

    One real crop's matrices would be a far noisier target: paintings differ more than classes do. A mean
    would give every sky a little of the inscriptions and seals that some skies bear.
    """

    seen: Tensor

    def __init__(self, stages: int) -> None:
        super().__init__()
        self.register_buffer("seen", torch.zeros(stages, len(Class)))
        for stage, width in enumerate(_VGG_WIDTHS[:stages]):
            self.register_buffer(f"typical_{stage}", torch.zeros(len(Class), width, width))

    def forward(self, fake: Sequence[Tensor], real: Sequence[Tensor], labels: Tensor) -> Tensor:
        """`fake` and `real` hold the features of each stage. It learns from `real` before it compares."""
        gaps = []
        for stage, (ours, theirs) in enumerate(zip(fake, real, strict=True)):
            typical, seen = self.get_buffer(f"typical_{stage}"), self.seen[stage]
            for label, share, gram in _grams(theirs.detach(), labels):
                # Weiszfeld's weight, for the geometric median. The floor keeps it from sticking to one crop.
                weight = share / ((gram - typical[label]).norm() + 0.1 * gram.norm())
                seen[label] = _MEMORY * seen[label] + weight
                typical[label].lerp_(gram, weight / seen[label])
            for label, share, gram in _grams(ours, labels):
                gaps.append(share * (gram - typical[label]).norm() / typical[label].norm())
        return torch.stack(gaps).sum() / len(fake)
